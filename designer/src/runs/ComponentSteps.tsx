import { useState } from "react";
import { LIVE_MS } from "../api/live";
import { usePages } from "../api/paging";
import { href, navigate } from "../shell/router";
import { StatusBadge, statusLabel } from "../ui/Badge";
import { Loaded } from "../ui/Loaded";
import { Pager } from "../ui/Pager";
import { type Column, Table } from "../ui/Table";
import { Facts } from "./Fields";
import { Log } from "./Log";
import { type Definition, elapsed, isRunning, type Run, runUrl, type Step } from "./model";
import { countOn, stateOf } from "./states";

const PAGE = 25;

type Component = Definition["components"][number];

function countsOf(run: Run, { edges }: Definition, { id, action }: Component): string {
  const { active = 0, finished = 0, failed = 0, stopped = 0, reused = 0 } = stateOf(run, id);
  const tokens = edges.reduce((sum, { target, name }) => sum + (target === id ? countOn(run, name) : 0), 0);
  const started = active + finished + reused;
  const counts = {
    [isRunning(run) ? "running" : "cut off"]: active,
    done: finished - failed - stopped,
    failed,
    aborted: stopped,
    reused,
    "not started": action && started && run.status !== "FINISHED_OK" ? Math.max(0, tokens - started) : 0,
  };
  return Object.entries(counts)
    .flatMap(([name, count]) => (count ? [`${count.toLocaleString()} ${name}`] : []))
    .join(", ");
}

export function ComponentSteps({ run, job, node }: { run: Run; job: Definition; node: Component }) {
  const [notable, setNotable] = useState(false);
  const [superseded, setSuperseded] = useState(false);
  const counts = countsOf(run, job, node);
  const isInPhase = run.kind === "graph" && !counts;
  const query = { component: isInPhase ? `phase:${node.phase}` : node.id, notable, superseded, limit: PAGE };
  const pages = usePages<Step>(`${runUrl(run.runId)}/steps`, query, "after", isRunning(run) ? LIVE_MS : undefined);
  const address = ({ step }: Step) => href("runs", run.runId, { component: node.id, step });
  const columns: Column<Step>[] = [
    { title: "Id", cell: (step) => <a href={address(step)}>{step.step}</a> },
    {
      title: "Status",
      cell: (step) => (
        <div title={step.error ?? undefined}>
          {step.superseded ? (
            <span className="muted">{statusLabel(step.status)}, replaced</span>
          ) : (
            <StatusBadge status={step.status} />
          )}
          {superseded && <div className="muted nowrap">attempt {step.attempt}</div>}
        </div>
      ),
    },
    { title: "Duration", numeric: true, cell: elapsed },
    {
      title: "Child run",
      width: "40%",
      cell: ({ childRunId, childLabel }) =>
        childRunId && (
          <div className="cell-note clip" title={childLabel ?? undefined}>
            <a href={href("runs", childRunId)}>{childLabel ?? `run ${childRunId}`}</a>
          </div>
        ),
    },
  ];
  const none = notable ? "No step failed, warned, was retried or goes on." : "It has recorded no steps.";
  return (
    <>
      <Facts
        pairs={[
          ["Type", node.type],
          ["Description", node.description],
          ["Steps", isInPhase ? `It streams in phase ${node.phase}, which is one step.` : counts],
        ]}
      />
      {(notable || pages.turning.forward || pages.turning.back) && (
        <label className="row">
          <input type="checkbox" checked={notable} onChange={(event) => setNotable(event.target.checked)} />
          Hide plain successes
        </label>
      )}
      {run.attempt > 1 && (
        <label className="row">
          <input type="checkbox" checked={superseded} onChange={(event) => setSuperseded(event.target.checked)} />
          Show steps that a resume replaced
        </label>
      )}
      <Loaded answer={pages}>
        {(steps) => (
          <Table
            columns={steps.some(({ childRunId }) => childRunId) ? columns : columns.slice(0, -1)}
            rows={steps}
            rowKey={({ step }) => step}
            onRowClick={(step) => navigate(address(step))}
            empty={none}
          />
        )}
      </Loaded>
      <Pager {...pages.turning} />
      <Log run={run} only={{ component: node.id }} />
    </>
  );
}
