import { Play, RefreshCw } from "lucide-react";
import { useState } from "react";
import { withQuery } from "../api/client";
import { useGet } from "../api/hooks";
import { LIVE_MS } from "../api/live";
import type { Paged } from "../api/paging";
import { href, navigate } from "../shell/router";
import { useMay } from "../shell/session";
import { StatusBadge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Pager } from "../ui/Pager";
import { type Column, Table } from "../ui/Table";
import { Time, ZoneNote } from "../ui/time";
import { Durations } from "./Durations";
import { elapsed, isRunning, type QueueEntry, type RunSummary } from "./model";
import { Queue } from "./Queue";
import { filterOf, RunFilters } from "./RunFilters";

/** A trigger or the command line may start a run at any time. */
const IDLE_MS = 5000;

function Outcome({ run: { error, cause, warnings } }: { run: RunSummary }) {
  const text = cause ?? error ?? warnings.join(" ");
  return (
    <div className={`cell-note clip ${error ? "muted" : "toned-text tone-warning"}`} title={error ?? text}>
      {text}
    </div>
  );
}

const COLUMNS: Column<RunSummary>[] = [
  { title: "Run", width: 70, cell: ({ runId }) => <a href={href("runs", runId)}>{runId}</a> },
  {
    title: "Job",
    width: "21%",
    cell: ({ job }) => (
      <div className="cell-note clip" title={job}>
        {job}
      </div>
    ),
  },
  { title: "Status", width: 110, cell: ({ status }) => <StatusBadge status={status} /> },
  { title: "Started", width: 160, cell: ({ startTime }) => <Time at={startTime} /> },
  { title: "Duration", width: 90, numeric: true, cell: (run) => <span className="nowrap">{elapsed(run)}</span> },
  { title: "By", width: 130, cell: (run) => <span className="muted nowrap">{run.startedBy ?? "command line"}</span> },
  { title: "Message", cell: (run) => <Outcome run={run} /> },
];

/** The address holds the page as the trail of cursors that led to it, so that "Newer" survives a reload. */
function Runs({ query }: { query: URLSearchParams }) {
  const [filter, trail] = [filterOf(query), query.get("before")?.split("-") ?? []];
  const [isBusy, setBusy] = useState(false);
  const refreshMs = isBusy ? 2 * LIVE_MS : IDLE_MS;
  const queue = useGet<QueueEntry[]>("/api/queue", refreshMs);
  const runs = useGet<Paged<RunSummary>>(withQuery("/api/runs", { ...filter, before: trail.at(-1) }), refreshMs);
  const hasWork = !!queue.data?.length || !!runs.data?.items.some(isRunning);
  if (hasWork !== isBusy) setBusy(hasWork);
  const turnTo = (cursors: unknown[]) => () => {
    navigate(href("runs", "", { ...filter, before: cursors.join("-") }));
    document.querySelector("main")?.scrollTo(0, 0);
  };
  return (
    <>
      <Queue entries={queue.data?.filter(({ job }) => !filter.job || job === filter.job)} onChange={queue.reload} />
      {filter.job && <Durations filter={filter} />}
      <Loaded answer={runs}>
        {({ items, next }) => (
          <>
            <Table
              columns={COLUMNS}
              rows={items}
              rowKey={({ runId }) => runId}
              onRowClick={({ runId }) => navigate(href("runs", runId))}
              empty={query.size > 0 ? "No run matches these filters." : "Nothing has run in this project yet."}
            />
            <Pager
              newestFirst
              back={trail.length > 0 ? turnTo(trail.slice(0, -1)) : undefined}
              forward={next === null ? undefined : turnTo([...trail, next])}
            />
          </>
        )}
      </Loaded>
    </>
  );
}

export function RunList({ query }: { query: URLSearchParams }) {
  const [round, setRound] = useState(0);
  const [filter, jobs, mayRun] = [filterOf(query), useGet<string[]>("/api/runs/jobs"), useMay("operator")];
  const refresh = () => {
    jobs.reload();
    setRound(round + 1);
  };
  const controls = (
    <>
      <ZoneNote />
      <Button icon={RefreshCw} onClick={refresh}>
        Refresh
      </Button>
      {filter.job && mayRun && (
        <a className="button primary" href={href("run", filter.job)}>
          <Play />
          New run
        </a>
      )}
    </>
  );
  return (
    <Page title="Runs" controls={controls}>
      <RunFilters filter={filter} jobs={jobs.data ?? []} />
      <Runs key={round} query={query} />
    </Page>
  );
}
