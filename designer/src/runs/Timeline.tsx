import { useState } from "react";
import { withQuery } from "../api/client";
import { useGet } from "../api/hooks";
import { LIVE_MS } from "../api/live";
import { href } from "../shell/router";
import { statusLabel, statusTone } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { formatDuration } from "../ui/time";
import { elapsed, isRunning, type Run, runUrl, type Step } from "./model";
import { durationTicks } from "./ticks";

const [FEW, MANY] = [500, 5000];
const CHILD_LEVELS = 3;
const INDENT = 16;

interface Span extends Step {
  runId: number;
  job: string;
  depth: number;
}

const startOf = (span: Span) => Date.parse(span.startTime);
const endOf = (span: Span) => (span.endTime ? Date.parse(span.endTime) : isRunning(span) ? Date.now() : startOf(span));

/** Each attempt has its own scale, since a resume may come days after the failure. */
function attemptsOf(spans: Span[]): [number, Span[]][] {
  const tops = spans.filter(({ depth }) => depth === 0);
  const attempts = new Map<number, Span[]>(tops.map(({ attempt }) => [attempt, []]));
  const below = new Map<Span, Span[]>(tops.map((top) => [top, []]));
  let callers: Span[] = [];
  for (const span of spans) {
    if (span.depth > 0) {
      // A child that a resume continued is listed under its last caller, with its steps from before that.
      const caller = callers.findLast((each) => startOf(each) <= startOf(span)) ?? callers.at(-1);
      if (caller) below.get(caller)?.push(span);
    } else callers = span.childRunId ? tops.filter(({ childRunId }) => childRunId === span.childRunId) : [span];
  }
  for (const [top, children] of below) attempts.get(top.attempt)?.push(top, ...children);
  return [...attempts];
}

function Chart({ title, spans, selected }: { title: string; spans: Span[]; selected: (span: Span) => boolean }) {
  const start = Math.min(...spans.map(startOf));
  const ticks = durationTicks(Math.max(...spans.map(endOf)) - start, 7);
  const share = (milliseconds: number) => `${(100 * milliseconds) / Math.max(...ticks)}%`;
  return (
    <div className="card timeline" style={{ "--tick": share(ticks[1] ?? 1) } as object}>
      <div className="span axis muted">
        <span>{title}</span>
        <div className="track">
          {ticks.slice(0, -1).map((tick) => (
            <span key={tick} style={{ left: share(tick) }}>
              {tick && formatDuration(tick)}
            </span>
          ))}
        </div>
      </div>
      {spans.map((span) => (
        <a
          key={`${span.runId} ${span.step}`}
          className={`span tone-${span.superseded ? "neutral" : statusTone(span.status)}`}
          href={href("runs", span.runId, { tab: "Timeline", step: span.step })}
          title={[`${span.job} › ${span.component}: ${statusLabel(span.status)}`, span.error]
            .filter(Boolean)
            .join("\n")}
          aria-current={selected(span)}
        >
          <span className="clip" style={{ paddingLeft: span.depth * INDENT }}>
            {span.component.replace("phase:", "phase ")}{" "}
            <span className="muted">
              {span.childLabel ?? (span.depth > 0 && span.job)}
              {span.superseded && " (replaced)"}
            </span>
          </span>
          <div className="track">
            <div
              className="bar"
              style={{ left: share(startOf(span) - start), width: share(endOf(span) - startOf(span)) }}
            />
          </div>
          <span className="muted nowrap">{elapsed(span)}</span>
        </a>
      ))}
    </div>
  );
}

export function Timeline({ run, query }: { run: Run; query: URLSearchParams }) {
  const [limit, setLimit] = useState(FEW);
  const [hasChildren, setChildren] = useState(true);
  const url = withQuery(`${runUrl(run.runId)}/timeline`, { limit, depth: hasChildren ? CHILD_LEVELS : 0 });
  const answer = useGet<{ spans: Span[]; truncated: boolean }>(url, isRunning(run) ? 2 * LIVE_MS : undefined);
  const selected = (span: Span) => span.runId === run.runId && span.step === Number(query.get("step"));
  return (
    <>
      <div className="row">
        <label className="row grow">
          <input type="checkbox" checked={hasChildren} onChange={(event) => setChildren(event.target.checked)} />
          Show the steps of child runs
        </label>
        {answer.data?.truncated && <span className="muted">These are the first {limit.toLocaleString()} steps.</span>}
        {answer.data?.truncated && limit < MANY && <Button onClick={() => setLimit(MANY)}>Show more</Button>}
      </div>
      <Loaded answer={answer}>
        {({ spans }) =>
          spans.length === 0 ? (
            <div className="card empty">This run has recorded no steps.</div>
          ) : (
            attemptsOf(spans).map(([attempt, ofIt]) => (
              <Chart
                key={attempt}
                title={run.attempt > 1 ? `Attempt ${attempt}` : "Step"}
                spans={ofIt}
                selected={selected}
              />
            ))
          )
        }
      </Loaded>
    </>
  );
}
