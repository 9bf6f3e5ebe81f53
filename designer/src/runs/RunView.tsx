import { withQuery } from "../api/client";
import { useGet } from "../api/hooks";
import { useLive } from "../api/live";
import { href, navigate } from "../shell/router";
import { Loaded } from "../ui/Loaded";
import { ErrorNotice } from "../ui/Notice";
import { Tabs } from "../ui/Tabs";
import { Log } from "./Log";
import { type Definition, isRunning, type Run, runUrl } from "./model";
import { RunCanvas } from "./RunCanvas";
import { FailureNotice, RunHeader } from "./RunHeader";
import { SidePanel } from "./SidePanel";
import { Timeline } from "./Timeline";

const TABS = ["Canvas", "Timeline", "Log", "JSON"] as const;
const RUN_MS = 500;

interface Props {
  run: Run;
  query: URLSearchParams;
  error?: Error;
  reload: () => void;
}

function Shown({ run, query, error, reload }: Props) {
  // A resume records the job as it is by then.
  const definition = useGet<Definition>(withQuery(`${runUrl(run.runId)}/definition`, { attempt: run.attempt }));
  const tab = TABS.find((name) => name === query.get("tab")) ?? "Canvas";
  const turnTo = (name: string) =>
    navigate(href("runs", run.runId, { ...Object.fromEntries(query), tab: name }), { replace: true });
  return (
    <div className="run">
      <div className="stack run-top">
        <RunHeader run={run} components={definition.data?.components ?? []} onChange={reload} />
        <ErrorNotice error={error} />
        <FailureNotice run={run} />
        <Tabs names={TABS} current={tab} onChange={turnTo} />
      </div>
      {/* A short resume may begin and end between two looks. */}
      <div key={run.attempt} className="run-body">
        <div className={tab === "Canvas" ? "run-stage" : "run-stage stack padded"}>
          {tab === "Canvas" && (
            <Loaded answer={definition}>{(job) => <RunCanvas run={run} job={job} query={query} />}</Loaded>
          )}
          {tab === "Timeline" && <Timeline run={run} query={query} />}
          {tab === "Log" && <Log run={run} />}
          {tab === "JSON" && (
            <Loaded answer={definition}>{({ text }) => <pre className="card job-text">{text}</pre>}</Loaded>
          )}
        </div>
        {(tab === "Canvas" || (tab === "Timeline" && query.has("step"))) && (
          <SidePanel run={run} job={definition.data} query={query} />
        )}
      </div>
    </div>
  );
}

export function RunView({ runId, query }: { runId: string; query: URLSearchParams }) {
  const { data, error, reload } = useLive<Run>(runUrl(runId), isRunning, RUN_MS);
  if (data) return <Shown run={data} {...{ query, error, reload }} />;
  return (
    <div className="page stack">
      <Loaded answer={{ error }}>{() => null}</Loaded>
      {error && <a href={href("runs")}>All runs</a>}
    </div>
  );
}
