import { Button } from "../../ui/Button";
import { Field } from "../../ui/Field";
import { Table } from "../../ui/Table";
import { withEdgeKey, withValue } from "../job/changes";
import { recordOn } from "../job/drawing";
import type { Edge } from "../job/graph";
import type { TypedField } from "../job/types";
import { useDesign } from "../state/design";
import { freeName } from "../text/json";
import { ProblemNotes } from "./ProblemNotes";

const COLUMNS = [
  { title: "Field", cell: (field: TypedField) => field.name },
  { title: "Type", cell: (field: TypedField) => <span className="muted">{field.type}</span> },
];

export function EdgeForm({ edge }: { edge: Edge }) {
  const { recordNames, checked, problems, edit, isReadOnly } = useDesign();
  const fields = recordOn(edge, checked)?.fields;
  const names = new Set([...recordNames, ...(edge.record ? [edge.record] : [])]);
  const declare = () => {
    const name = freeName("Record", Object.fromEntries(recordNames.map((each) => [each, {}])));
    const record = Object.fromEntries(fields?.map((field) => [field.name, field.type]) ?? []);
    edit((old) => withEdgeKey(withValue(old, ["records", name], record), edge, "record", name));
  };
  return (
    <>
      <h2>{edge.output === "error" ? "Error edge" : "Edge"}</h2>
      <p className="field-hint">
        From{" "}
        <code>
          {edge.source}:{edge.output}
        </code>{" "}
        to{" "}
        <code>
          {edge.target}:{edge.input}
        </code>
      </p>
      <ProblemNotes problems={problems.filter((each) => each.edge === edge.index)} />
      <fieldset className="settings stack" disabled={isReadOnly}>
        <Field label="Record" hint="With a declared record, tokens are converted to it by field name.">
          <select
            value={edge.record ?? ""}
            onChange={({ target }) => edit((old) => withEdgeKey(old, edge, "record", target.value || undefined))}
          >
            <option value="">Inferred</option>
            {[...names].map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        </Field>
        {!edge.record && !!fields?.length && <Button onClick={declare}>Declare these fields as a record</Button>}
      </fieldset>
      <Table
        columns={COLUMNS}
        rows={fields ?? []}
        rowKey={(field) => field.name}
        empty={fields ? "Its tokens have no fields." : "Its fields are not known yet."}
      />
    </>
  );
}
