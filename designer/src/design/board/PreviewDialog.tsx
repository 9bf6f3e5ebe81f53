import { useCallback, useState } from "react";
import { request } from "../../api/client";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { Table } from "../../ui/Table";
import { withEdgeKey, withValue } from "../job/changes";
import { mainPort } from "../job/graph";
import type { TypedField } from "../job/types";
import { useDesign } from "../state/design";
import { useAnswer } from "../state/useAnswer";
import { asObject, asText, freeName, type Json, type JsonObject } from "../text/json";

interface Preview {
  fields: TypedField[];
  rows: Json[][];
  hasMore: boolean;
  error: string | null;
  /** A record that fits the rows, if none is declared. */
  record: JsonObject | null;
  /** Those that the reader needs a value for. */
  parameters: string[];
}

const columnOf = ({ name, type }: TypedField, index: number) => ({
  title: `${name} · ${type}`,
  numeric: /^(integer|long|number|decimal)/.test(type),
  cell: (row: Json[]) => (row[index] === null ? <i className="muted">null</i> : asText(row[index])),
});

export function PreviewDialog({ component, onClose }: { component: string; onClose: () => void }) {
  const { draft, graph, edit } = useDesign();
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [parameters, setParameters] = useState(typed);
  const ask = useCallback(
    () => request<Preview>("POST", "/api/design/preview", { ...draft, component, parameters }),
    [draft, component, parameters],
  );
  const answer = useAnswer(ask);
  const [needed, error] = [answer.data?.parameters ?? [], answer.error];
  const isAsking = needed.some((name) => !(name in parameters));
  const data = answer.isCurrent && !isAsking ? answer.data : undefined;
  const read = () => setParameters(Object.fromEntries(needed.map((name) => [name, typed[name] ?? ""])));
  const port = mainPort(graph.components.get(component)?.type, "outputs");
  const leaving = graph.edges.filter(({ source, output }) => source === component && output === port);
  const declare = () => {
    edit((job) => {
      const name = freeName("Record", asObject(job.records));
      const declared = withValue(job, ["records", name], data?.record);
      return leaving.reduce((result, edge) => withEdgeKey(result, edge, "record", name), declared);
    });
    onClose();
  };
  const buttons = data?.record && (
    <>
      <span className="grow muted">The types are guessed from the first rows. Review them under Records.</span>
      <Button onClick={declare}>Declare a record</Button>
    </>
  );
  return (
    <Dialog title={`First rows of ${component}`} size="wide" onClose={onClose} onSubmit={read} buttons={buttons}>
      {needed.length > 0 && (
        <div className="row filters">
          {needed.map((name) => (
            <Field key={name} label={name}>
              <input
                value={typed[name] ?? ""}
                onChange={({ target }) => setTyped({ ...typed, [name]: target.value })}
              />
            </Field>
          ))}
          <Button type="submit" kind="primary">
            Read
          </Button>
        </div>
      )}
      {isAsking && (
        <p className="muted">The reader uses parameters that have no default. Give values to try it with.</p>
      )}
      <ErrorNotice error={error} />
      {data?.error && <Notice tone="danger">{data.error}</Notice>}
      {!data && !error && !isAsking && <div className="empty">Reading…</div>}
      {data && (data.rows.length > 0 || !data.error) && (
        <Table
          columns={data.fields.map(columnOf)}
          rows={data.rows}
          rowKey={(_, index) => index}
          empty="It reads no rows."
        />
      )}
      {data?.hasMore && <p className="muted">There are more than these {data.rows.length}.</p>}
    </Dialog>
  );
}
