import { request } from "../api/client";
import { useAttempt } from "../api/hooks";
import { href } from "../shell/router";
import { useMay } from "../shell/session";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { ErrorNotice } from "../ui/Notice";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/time";
import { counted, isPending, type QueueEntry } from "./model";

const SHOWN = 10;

export const cancelEntry = ({ id }: QueueEntry) => request("DELETE", `/api/queue/${id}`);

/** The runs that wait for their turn, if any do. */
export function Queue({ entries = [], onChange }: { entries?: QueueEntry[]; onChange: () => void }) {
  const { busy, error, attempt } = useAttempt();
  const [waiting, mayCancel] = [entries.filter(isPending), useMay("operator")];
  if (waiting.length === 0) return null;
  const cancel = (entry: QueueEntry) => (
    <div className="row shortcuts">
      <Button kind="quiet" disabled={busy} onClick={() => attempt(() => cancelEntry(entry).finally(onChange))}>
        Cancel
      </Button>
    </div>
  );
  const columns: Column<QueueEntry>[] = [
    { title: "Job", cell: ({ job }) => job },
    { title: "Resumes", cell: ({ resumes }) => resumes && <a href={href("runs", resumes)}>run {resumes}</a> },
    { title: "State", cell: ({ state }) => <Badge>{state === "WAITING" ? "Queued" : "Starting"}</Badge> },
    { title: "Since", cell: ({ submitTime }) => <Time at={submitTime} /> },
    { title: "By", cell: ({ startedBy }) => <span className="muted">{startedBy}</span> },
    { title: "", width: 100, cell: (entry) => mayCancel && entry.state === "WAITING" && cancel(entry) },
  ];
  return (
    <section className="stack" aria-label="Queue">
      <h3>
        {counted(waiting.length, "run")} in the queue{waiting.length > SHOWN && `, the first ${SHOWN} shown`}
      </h3>
      <ErrorNotice error={error} />
      <Table columns={columns} rows={waiting.slice(0, SHOWN)} rowKey={({ id }) => id} />
    </section>
  );
}
