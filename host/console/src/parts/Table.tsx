/** Rows a page at a time, so that their number does not slow the screen. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { number } from "../format";
import { Button } from "./controls";

const PAGE = 100;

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
  const [{ label, rows, columns, id }, [wanted, setStart]] = [props, useState(0)];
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
        <div class="row end">
          <span class="quiet">
            {number(start + 1)} to {number(end)} of {number(rows.length)}
          </span>
          <Button disabled={start === 0} onClick={() => setStart(start - PAGE)}>
            Previous
          </Button>
          <Button disabled={end === rows.length} onClick={() => setStart(end)}>
            Next
          </Button>
        </div>
      )}
    </>
  );
}
