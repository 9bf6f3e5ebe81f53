import { useLayoutEffect, useRef, useState } from "react";
import { LIVE_MS } from "../api/live";
import { usePages } from "../api/paging";
import { href } from "../shell/router";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Pager } from "../ui/Pager";
import { useClock } from "../ui/time";
import { isRunning, type Run, runUrl } from "./model";

const LINES = 500;
const END_SLACK = 24;

interface Entry {
  id: number;
  time: string;
  step: number | null;
  component: string | null;
  level: string;
  message: string;
}

function Lines({ run, entries, follows, brief }: { run: Run; entries: Entry[]; follows: boolean; brief: boolean }) {
  const clock = useClock();
  const resumed = Date.parse(run.resumeTime ?? "");
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(follows);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  return (
    <div
      ref={box}
      className={`card log mono ${brief ? "brief" : ""}`}
      role="log"
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isAtEnd.current = follows && scrollHeight - scrollTop - clientHeight < END_SLACK;
      }}
    >
      {entries.map(({ id, time, step, component, level, message }) => (
        <div key={id} className="log-line" data-level={level.toLowerCase()} data-earlier={Date.parse(time) < resumed}>
          <time className="muted" dateTime={time} title={`${time} ${level}`}>
            {clock.format(new Date(time)).slice(brief ? -8 : 0)}
          </time>
          {!brief && <span className="log-level">{level}</span>}
          {!brief && (
            <a className="clip" href={href("runs", run.runId, { component, step })}>
              {component}
            </a>
          )}
          <span className="wrap">{message}</span>
        </div>
      ))}
    </div>
  );
}

/** The end of a run's log, or of one component's or step's, with a way to read it from its start. */
export function Log({ run, only }: { run: Run; only?: { component?: string; step?: number } }) {
  const [last, setLast] = useState(true);
  const refreshMs = isRunning(run) ? LIVE_MS : undefined;
  const pages = usePages<Entry>(`${runUrl(run.runId)}/logs`, { ...only, last, limit: LINES }, "after", refreshMs);
  const shown = (entries: Entry[]) => {
    if (entries.length === 0) {
      return only ? null : (
        <div className="card empty">
          This run has logged nothing. A script's output is in its step's result, and a child run has its own log.
        </div>
      );
    }
    return (
      <>
        {only && <h3>Log</h3>}
        {!only && run.attempt > 1 && run.status === "FINISHED_OK" && (
          <Notice tone="ok">Attempt {run.attempt} succeeded. Errors in grey are from earlier attempts.</Notice>
        )}
        {(!last || entries.length === LINES) && (
          <div className="row">
            <Button onClick={() => setLast(!last)}>{last ? "Read from the start" : "Go to the end"}</Button>
            <span className="muted grow">{last && `These are the last ${LINES} entries.`}</span>
            <Pager {...pages.turning} />
          </div>
        )}
        <Lines run={run} entries={entries} follows={last} brief={!!only} />
      </>
    );
  };
  return <Loaded answer={pages}>{shown}</Loaded>;
}
