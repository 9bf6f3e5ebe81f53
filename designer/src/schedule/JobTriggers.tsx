import { href } from "../shell/router";
import { Badge } from "../ui/Badge";
import { Notice } from "../ui/Notice";
import { type Column, Table } from "../ui/Table";
import { formatDuration, Time } from "../ui/time";
import { Outcome } from "./Firings";
import type { Deadline, ScheduledJob, Times, Trigger } from "./model";
import { PauseButton, PausedBy } from "./PauseButton";

const UNTIMED = { cron: "Never", file: "When a file arrives", webhook: "When it is called" };

const inWords = ({ explanation, timeZone }: Times) => explanation && `${explanation} (${timeZone})`;
const timeUntil = (time: string) =>
  formatDuration(Math.max(1, Math.round((Date.parse(time) - Date.now()) / 1000)) * 1000);

export function Problems({ texts }: { texts: string[] }) {
  return texts.length > 0 && <Notice tone="danger">{texts.join("\n")}</Notice>;
}

function When({ trigger }: { trigger: Trigger }) {
  return (
    <div className="wrap">
      <code>{trigger.url ? `POST ${trigger.url}` : trigger.source}</code>
      <div className="muted">{inWords(trigger)}</div>
      <div className="toned-text tone-danger">{trigger.problems.join("\n")}</div>
    </div>
  );
}

function Next({ trigger, isBlocked }: { trigger: Trigger; isBlocked: boolean }) {
  if (!trigger.enabled) return <Badge>Disabled</Badge>;
  if (isBlocked) return <Badge tone="danger">Cannot fire</Badge>;
  if (trigger.paused) {
    return (
      <>
        <Badge tone="warning">Paused</Badge>
        <div className="muted">{trigger.pause && <PausedBy pause={trigger.pause} />}</div>
      </>
    );
  }
  const [first, ...later] = trigger.next;
  if (!first) return <span className="muted">{UNTIMED[trigger.type]}</span>;
  return (
    <>
      <div className="nowrap">
        <Time at={first} /> <span className="muted">in {timeUntil(first)}</span>
      </div>
      {later.map((time) => (
        <div key={time} className="muted">
          <Time at={time} />
        </div>
      ))}
    </>
  );
}

function Last({ trigger: { last, waiting } }: { trigger: Trigger }) {
  if (!last) return <span className="muted">Not fired yet</span>;
  return (
    <>
      <Outcome firing={last} />
      <div className="muted">
        <Time at={last.time} />
        {waiting > 0 && ` · ${waiting.toLocaleString()} waiting`}
      </div>
      <div className="cell-note clip muted" title={last.reason ?? ""}>
        {last.reason}
      </div>
    </>
  );
}

function Expected({ deadline }: { deadline: Deadline }) {
  return (
    <Notice tone={deadline.missed ? "danger" : "neutral"}>
      <span>
        {deadline.missed && (
          <>
            It had not succeeded by <Time at={deadline.missed} />.{" "}
          </>
        )}
        Its next deadline is <Time at={deadline.next[0]} />. <span className="muted">{inWords(deadline)}</span>
      </span>
    </Notice>
  );
}

export function JobTriggers({ job, isBlocked }: { job: ScheduledJob; isBlocked: boolean }) {
  const columns: Column<Trigger>[] = [
    {
      title: "Trigger",
      width: "19%",
      cell: ({ name, type, source, description }) => (
        <div className="wrap">
          <Badge>{type}</Badge> {name !== `${type} ${source}` && name}
          <div className="muted">{description}</div>
        </div>
      ),
    },
    { title: "When", cell: (trigger) => <When trigger={trigger} /> },
    {
      title: "Next",
      width: 250,
      cell: (trigger) => <Next trigger={trigger} isBlocked={isBlocked || job.problems.length > 0} />,
    },
    { title: "Last result", width: 220, cell: (trigger) => <Last trigger={trigger} /> },
    {
      title: "",
      width: 120,
      cell: ({ name, pause, enabled }) => (
        <div className="row shortcuts">
          {(enabled || pause) && <PauseButton target={{ job: job.job, trigger: name }} pause={pause} />}
        </div>
      ),
    },
  ];
  return (
    <section className="stack triggers" aria-label={job.job}>
      <div className="row">
        <h2 className="clip">
          <a href={href("jobs", job.job)}>{job.job}</a>
        </h2>
        <span className="grow toned-text tone-warning">
          {job.pause && (
            <>
              Paused <PausedBy pause={job.pause} />
            </>
          )}
        </span>
        <a className="button quiet" href={href("runs", "", { job: job.job })}>
          History
        </a>
        {(job.triggers.length > 1 || job.pause) && <PauseButton target={{ job: job.job }} pause={job.pause} />}
      </div>
      <Problems texts={job.problems} />
      {job.triggers.length > 0 && <Table columns={columns} rows={job.triggers} rowKey={({ name }) => name} />}
      {job.expectBy && <Expected deadline={job.expectBy} />}
    </section>
  );
}
