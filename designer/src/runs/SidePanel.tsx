import { X } from "lucide-react";
import type { ReactNode } from "react";
import { href, navigate } from "../shell/router";
import { IconButton } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/time";
import { ComponentSteps } from "./ComponentSteps";
import { EdgeTokens } from "./EdgeTokens";
import { Facts, Fields } from "./Fields";
import { type Definition, elapsed, type Run } from "./model";
import { StepDetails } from "./StepDetails";

function Overview({ run }: { run: Run }) {
  const isTop = run.callers.length === 0;
  return (
    <>
      <Facts
        pairs={[
          ["Started", <Time key="start" at={run.startTime} />],
          ["Ended", run.endTime && <Time at={run.endTime} />],
          ["Duration", elapsed(run)],
          ["Started by", isTop && (run.startedBy ?? "command line")],
          ["Attempt", run.attempt > 1 && run.attempt],
          ["Profile", run.profile],
          ["History", isTop && <a href={href("runs", "", { job: run.job })}>All runs of this job</a>],
        ]}
      />
      {run.warnings.length > 0 && <Notice tone="warning">{run.warnings.join("\n\n")}</Notice>}
      <Fields title="Parameters given" record={run.parameters} />
      <Fields title="Input entries" record={run.inputs} />
      <Fields title="Output entries" record={run.dictionary} />
      <p className="muted">
        Click a component for its steps, or an edge for its tokens. Double-click opens a child run.
      </p>
    </>
  );
}

function Panel({ title, back, children }: { title: string; back?: string; children: ReactNode }) {
  return (
    <aside className="stack run-panel" aria-label="Details">
      <header className="row">
        <h2 className="grow clip">{title}</h2>
        {back && <IconButton label="Close the details" icon={X} onClick={() => navigate(back, { replace: true })} />}
      </header>
      {children}
    </aside>
  );
}

/** What the address picks: a step, a component, an edge, or else the run itself. */
export function SidePanel({ run, job, query }: { run: Run; job?: Definition; query: URLSearchParams }) {
  const node = job?.components.find(({ id }) => id === query.get("component"));
  const edge = job?.edges.find(({ name }) => name === query.get("edge"));
  const [step, whole] = [Number(query.get("step")), href("runs", run.runId)];
  if (step) {
    return (
      <Panel
        key={step}
        title={`Step ${step}`}
        back={href("runs", run.runId, { ...Object.fromEntries(query), step: null })}
      >
        <StepDetails run={run} number={step} />
      </Panel>
    );
  }
  if (job && node) {
    return (
      <Panel key={node.id} title={node.id} back={whole}>
        <ComponentSteps run={run} job={job} node={node} />
      </Panel>
    );
  }
  if (edge) {
    return (
      <Panel key={edge.name} title={`${edge.source}:${edge.output} → ${edge.target}:${edge.input}`} back={whole}>
        <EdgeTokens run={run} edge={edge.name} />
      </Panel>
    );
  }
  return (
    <Panel title={`Run ${run.runId}`}>
      <Overview run={run} />
    </Panel>
  );
}
