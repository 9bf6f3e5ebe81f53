import { useGet } from "../api/hooks";
import { LIVE_MS } from "../api/live";
import { href } from "../shell/router";
import { StatusBadge } from "../ui/Badge";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/time";
import { Facts, Fields } from "./Fields";
import { Log } from "./Log";
import { elapsed, isRunning, type Run, type RunSummary, runUrl, type Step } from "./model";

const SHOWN_RESULTS = 50;

interface Details extends Step {
  record: unknown;
  input: unknown;
  results: unknown[];
  children: RunSummary[];
}

function Results({ results }: { results: unknown[] }) {
  const titled = results.slice(0, SHOWN_RESULTS).map((record, index) => ({
    record,
    title: results.length > 1 ? `Result ${index + 1} of ${results.length}` : "Result",
  }));
  return (
    <>
      {titled.map(({ title, record }) => (
        <Fields key={title} title={title} record={record} />
      ))}
      {results.length > SHOWN_RESULTS && (
        <p className="muted">
          <code>jobflow show</code> has the other results.
        </p>
      )}
    </>
  );
}

export function StepDetails({ run, number }: { run: Run; number: number }) {
  const answer = useGet<Details>(`${runUrl(run.runId)}/steps/${number}`, isRunning(run) ? LIVE_MS : undefined);
  const shown = (step: Details) => (
    <>
      <Facts
        pairs={[
          ["Component", step.component],
          ["Status", <StatusBadge key="status" status={step.status} />],
          ["Started", <Time key="start" at={step.startTime} />],
          ["Duration", elapsed(step)],
          [
            "Child run",
            step.children.length === 0 && step.childRunId && (
              <a href={href("runs", step.childRunId)}>{step.childRunId}</a>
            ),
          ],
          ["Tries", step.tries > 1 && step.tries],
          ["Attempt", run.attempt > 1 && `${step.attempt}${step.superseded ? ", replaced by a resume" : ""}`],
        ]}
      />
      {step.error && <Notice tone="danger">{step.error}</Notice>}
      {step.warnings.length > 0 && <Notice tone="warning">{step.warnings.join("\n\n")}</Notice>}
      {step.children.length > 0 && <h3>Child runs</h3>}
      {step.children.map(({ runId, job, status }) => (
        <div key={runId} className="row">
          <a className="clip" href={href("runs", runId)}>
            {job}, run {runId}
          </a>
          <StatusBadge status={status} />
        </div>
      ))}
      <Log run={run} only={{ step: number }} />
      <Fields title="Input" record={step.input} />
      <Results results={step.results} />
      <Fields title="Token" record={step.record} />
    </>
  );
  return <Loaded answer={answer}>{shown}</Loaded>;
}
