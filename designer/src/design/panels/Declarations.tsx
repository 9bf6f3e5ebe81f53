import { Plus, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { Button, IconButton } from "../../ui/Button";
import { Description } from "../forms/labels";
import { NameInput } from "../forms/NameInput";
import { recordRenaming, withValue } from "../job/changes";
import { useDesign } from "../state/design";
import { asObject, freeName } from "../text/json";
import { DeclarationTable } from "./DeclarationTable";

function Sheet({ about, children }: { about: string; children: ReactNode }) {
  return (
    <div className="sheet stack">
      <Description text={about} />
      {children}
    </div>
  );
}

function Parameters() {
  return (
    <Sheet about={"Values that a caller may give. A setting or a mapping uses one as `${NAME}`."}>
      <DeclarationTable
        path={["parameters"]}
        noun="parameter"
        columns={useDesign().catalogue.declarations.parameter}
        short={["default", ""]}
      />
    </Sheet>
  );
}

function Dictionary() {
  return (
    <Sheet about="A run's typed variables. A mapping reads and writes one as `dictionary.name`.">
      <DeclarationTable
        path={["dictionary"]}
        noun="entry"
        columns={useDesign().catalogue.declarations.entry}
        short={["type", "string"]}
      />
    </Sheet>
  );
}

function Records() {
  const { job, catalogue, edit, rename, isReadOnly } = useDesign();
  const names = Object.keys(asObject(job.records));
  const put = (name: string, fields?: object) => edit((old) => withValue(old, ["records", name], fields));
  return (
    <Sheet about="The fields of files and tables. Select an edge on the canvas to give it a record.">
      {names.map((name) => (
        <section key={name} className="field" aria-label={name}>
          <fieldset className="row record-name" disabled={isReadOnly}>
            <NameInput
              label="Record name"
              name={name}
              taken={names}
              onRename={(wanted) => rename(recordRenaming(name, wanted))}
            />
            <IconButton label={`Remove ${name}`} icon={Trash2} onClick={() => put(name)} />
          </fieldset>
          <DeclarationTable
            path={["records", name]}
            noun="field"
            columns={catalogue.declarations.field}
            short={["type", "string"]}
          />
        </section>
      ))}
      <Button
        className="adder"
        icon={Plus}
        disabled={isReadOnly}
        onClick={() => put(freeName("Record", asObject(job.records)), { field: "string" })}
      >
        Add record
      </Button>
    </Sheet>
  );
}

function Connections() {
  return (
    <Sheet
      about={"Databases and servers, which components name in `connection`. Write a password as `${secret:NAME}`."}
    >
      <DeclarationTable
        path={["connections"]}
        noun="connection"
        columns={[{ name: "url", schema: { type: "string" } }]}
        short={["url", ""]}
        others="options"
      />
    </Sheet>
  );
}

export const SHEETS = { Parameters, Dictionary, Records, Connections };
