import { usePages } from "../api/paging";
import { href } from "../shell/router";
import { Badge, StatusBadge, type Tone } from "../ui/Badge";
import { Loaded } from "../ui/Loaded";
import { Pager } from "../ui/Pager";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/time";
import type { Firing } from "./model";

const TONES: Record<string, Tone> = { refused: "danger", missed: "warning", skipped: "warning" };

export function Outcome({ firing: { state, runId, runStatus } }: { firing: Firing }) {
  return (
    <span className="row">
      {runStatus ? (
        <StatusBadge status={runStatus} />
      ) : (
        <Badge tone={TONES[state]}>{state.charAt(0).toUpperCase() + state.slice(1)}</Badge>
      )}
      {runId && runStatus && (
        <a className="nowrap" href={href("runs", runId)}>
          run {runId}
        </a>
      )}
    </span>
  );
}

const COLUMNS: Column<Firing>[] = [
  { title: "Time", width: 160, cell: ({ time }) => <Time at={time} /> },
  { title: "Job", cell: ({ job }) => job },
  { title: "Trigger", cell: ({ trigger }) => trigger },
  { title: "Result", width: 190, cell: (firing) => <Outcome firing={firing} /> },
  {
    title: "Note",
    width: "36%",
    cell: ({ subject, reason }) => <span className="muted wrap">{[subject, reason].filter(Boolean).join(": ")}</span>,
  },
];

/** Also those that came to no run. */
export function Firings({ refreshMs }: { refreshMs?: number }) {
  const pages = usePages<Firing>("/api/schedule/firings", { limit: 20 }, "before", refreshMs);
  return (
    <section className="stack" aria-label="Firings">
      <h2>Firings</h2>
      <Loaded answer={pages}>
        {(rows) => <Table columns={COLUMNS} rows={rows} rowKey={({ id }) => id} empty="No trigger has fired yet." />}
      </Loaded>
      <Pager newestFirst {...pages.turning} />
    </section>
  );
}
