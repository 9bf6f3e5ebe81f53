import { useCallback } from "react";
import { request } from "../../api/client";
import { Dialog } from "../../ui/Dialog";
import { ErrorNotice, Notice } from "../../ui/Notice";
import { Table } from "../../ui/Table";
import type { TypedField } from "../job/types";
import { useDesign } from "../state/design";
import { useAnswer } from "../state/useAnswer";
import { asText, type Json } from "../text/json";

interface Preview {
  fields: TypedField[];
  rows: Json[][];
  hasMore: boolean;
  error: string | null;
}

const columnOf = ({ name, type }: TypedField, index: number) => ({
  title: `${name} · ${type}`,
  numeric: /^(integer|long|number|decimal)/.test(type),
  cell: (row: Json[]) => (row[index] === null ? <i className="muted">null</i> : asText(row[index])),
});

export function PreviewDialog({ component, onClose }: { component: string; onClose: () => void }) {
  const { file, text } = useDesign();
  const ask = useCallback(
    () => request<Preview>("POST", "/api/design/preview", { path: file.path, text, component }),
    [file, text, component],
  );
  const { data, error } = useAnswer(ask);
  return (
    <Dialog title={`First rows of ${component}`} size="wide" onClose={onClose}>
      <ErrorNotice error={error} />
      {data?.error && <Notice tone="danger">{data.error}</Notice>}
      {!data && !error && <div className="empty">Reading…</div>}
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
