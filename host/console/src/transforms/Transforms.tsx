/** All modules. */

import { Code, Plus } from "lucide-preact";
import { useRead } from "../api";
import { Loaded } from "../parts/Failure";
import { Empty } from "../parts/notices";
import { Page } from "../parts/Page";
import { Table } from "../parts/Table";
import { go, link } from "../route";
import { useMe } from "../session";
import type { Module } from "../types";
import { KINDS } from "./draft";
import { VERSION_COLUMNS } from "./Module";
import { Upload } from "./Upload";

export function Transforms() {
  const modules = useRead<Module[]>("modules");
  const actions = useMe().operates && (
    <>
      {Object.entries(KINDS).map(([kind, words]) => (
        <a class="button" href={link("new-transform", kind)}>
          <Plus size={15} /> {words}
        </a>
      ))}
      <Upload onDone={({ name }) => go("transforms", name)} />
    </>
  );
  const name = {
    name: "Module",
    cell: ({ name }: Module) => <a href={link("transforms", name)}>{name}</a>,
  };
  return (
    <Page
      title="Transforms"
      about="Each turns messages into Cypher, in a sandbox that reaches nothing."
      actions={actions}
    >
      <Loaded from={modules}>
        {(rows) =>
          rows.length ? (
            <div class="card stack">
              <Table label="Modules" rows={rows} columns={[name, ...VERSION_COLUMNS]} />
            </div>
          ) : (
            <Empty icon={Code} title="No modules yet">
              Write Python or JavaScript here, or upload a .wasm file. A Cypher template needs no
              module: it is kept in its stream.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
