import { ChevronRight, Pencil, Play, RotateCw, Square } from "lucide-react";
import { Fragment, useState } from "react";
import type { CanvasNode } from "../canvas/model";
import { href } from "../shell/router";
import { useMay } from "../shell/session";
import { Badge, StatusBadge, statusTone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { KillDialog } from "./KillDialog";
import { counted, type Frame, isRunning, placeOf, type Run } from "./model";
import { ResumeDialog } from "./ResumeDialog";

function Breadcrumb({ run }: { run: Run }) {
  return (
    <nav className="row breadcrumb" aria-label="Breadcrumb">
      <a href={href("runs")}>Runs</a>
      {run.callers.map(({ runId, job, component }) => (
        <Fragment key={runId}>
          <ChevronRight />
          <a className="clip" href={href("runs", runId, { component })} title={`Run ${runId}, at ${component}`}>
            {job}
          </a>
        </Fragment>
      ))}
      <ChevronRight />
      <h2 className="clip">{run.job}</h2>
      <span className="muted nowrap">run {run.runId}</span>
      {run.label && <span className="muted clip">· {run.label}</span>}
    </nav>
  );
}

export function RunHeader({ run, components, onChange }: { run: Run; components: CanvasNode[]; onChange: () => void }) {
  const [dialog, setDialog] = useState<"kill" | "resume">();
  const mayOperate = useMay("operator");
  const close = () => {
    setDialog(undefined);
    onChange();
  };
  const isResumable = run.rootRunId === run.runId && !isRunning(run) && run.status !== "FINISHED_OK";
  return (
    <header className="row run-header">
      <Breadcrumb run={run} />
      <StatusBadge status={run.status} />
      {run.warnings.length > 0 && <Badge tone="warning">{counted(run.warnings.length, "warning")}</Badge>}
      <span className="grow" />
      {mayOperate && run.callers.length === 0 && (
        <a className="button" href={href("run", run.job)}>
          <Play />
          New run
        </a>
      )}
      {mayOperate && isRunning(run) && (
        <Button kind="danger" icon={Square} onClick={() => setDialog("kill")}>
          Kill
        </Button>
      )}
      {mayOperate && isResumable && (
        <Button kind="primary" icon={RotateCw} onClick={() => setDialog("resume")}>
          Resume
        </Button>
      )}
      {dialog === "kill" && <KillDialog run={run} onClose={close} />}
      {dialog === "resume" && <ResumeDialog run={run} components={components} onResumed={close} onClose={close} />}
    </header>
  );
}

function FrameLink({ frame: { job, component, runId, run } }: { frame: Frame }) {
  const title = run ? `${job} [${run}]` : job;
  const text = component ? `${title} › ${component}` : title;
  const isPhase = component?.includes(":");
  return runId ? <a href={href("runs", runId, isPhase ? {} : { component })}>{text}</a> : text;
}

/** Where and why the run ended badly, if it did. */
export function FailureNotice({ run: { failure, status } }: { run: Run }) {
  const mayEdit = useMay("admin");
  if (status === "DEAD") return <Notice tone="danger">Its process vanished before the run had ended.</Notice>;
  if (!failure) return null;
  const last = failure.path.at(-1);
  const place = last && placeOf(last.job);
  return (
    <Notice tone={statusTone(status)}>
      <div className="stack grow failure">
        <p>
          {failure.path.map((frame, depth) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: a job that calls itself repeats its frame
            <Fragment key={depth}>
              {depth > 0 && " › "}
              <FrameLink frame={frame} />
            </Fragment>
          ))}
        </p>
        <p>
          <strong>{failure.message}</strong> {failure.hint}
        </p>
      </div>
      {place && status !== "ABORTED" && (
        <a className="button" href={href("jobs", place.file, { component: place.component ?? last.component })}>
          {mayEdit && <Pencil />}
          {mayEdit ? "Edit the job" : "Open the job"}
        </a>
      )}
    </Notice>
  );
}
