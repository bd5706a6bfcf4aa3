/** Rows a page at a time, so that their number does not slow the screen. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { number } from "../format";
import { Button } from "./controls";

export const PAGE = 100;

export interface Column<Row> {
  name: string;
  cell: (row: Row) => ComponentChildren;
  /** `extra` is left out on a narrow screen. */
  look?: "number" | "actions" | "extra" | "number extra";
}

export function Table<Row>(props: {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  /** Keeps a row's focus and its open dialog with it when rows move. */
  id?: (row: Row) => string;
}) {
  const { label, rows, columns, id } = props;
  const [wanted, setStart] = useState(0);
  const start = wanted < rows.length ? wanted : 0;
  const end = Math.min(start + PAGE, rows.length);
  return (
    <>
      <div class="scroll" tabIndex={0} role="group" aria-label={label}>
        <table>
          <thead>
            <tr>
              {columns.map(({ name, look }) => (
                <th class={look}>
                  <span>{name}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(start, end).map((row) => (
              <tr key={id?.(row)}>
                {columns.map(({ cell, look }) => (
                  <td class={look}>{cell(row)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > PAGE && (
        <Pager
          from={start}
          count={end - start}
          of={rows.length}
          hasMore={end < rows.length}
          onMove={setStart}
        />
      )}
    </>
  );
}

/** `from` counts from 0. */
export function Pager(props: {
  from: number;
  count: number;
  of?: number;
  hasMore: boolean;
  onMove: (from: number) => void;
}) {
  const { from, count, of, hasMore, onMove } = props;
  return (
    <div class="row end">
      <span class="quiet">
        {count > 0 && `${number(from + 1)} to ${number(from + count)}`}
        {count > 0 && of !== undefined && ` of ${number(of)}`}
      </span>
      <Button repeats disabled={from === 0} onClick={() => onMove(from - PAGE)}>
        Previous
      </Button>
      <Button repeats disabled={!hasMore} onClick={() => onMove(from + PAGE)}>
        Next
      </Button>
    </div>
  );
}
