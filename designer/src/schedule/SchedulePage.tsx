import { request } from "../api/client";
import { useAttempt, useGet } from "../api/hooks";
import { Loaded } from "../ui/Loaded";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { ZoneNote } from "../ui/time";
import { Firings } from "./Firings";
import { JobTriggers, Problems } from "./JobTriggers";
import type { Schedule, Target } from "./model";
import { PauseButton, PausedBy, SetPause } from "./PauseButton";

const REFRESH_MS = 5000;

const isLive = ({ jobs }: Schedule) =>
  jobs.some(({ triggers }) =>
    triggers.some((each) => (each.enabled && !each.paused) || each.last?.runStatus === "RUNNING"),
  );

function Listing({ schedule }: { schedule: Schedule }) {
  const { pause, problems, jobs } = schedule;
  return (
    <>
      {pause && (
        <Notice tone="warning">
          <span>
            The whole schedule is paused <PausedBy pause={pause} />. Runs that have started go on.
          </span>
        </Notice>
      )}
      <Problems texts={problems} />
      {jobs
        .toSorted((a, b) => Math.sign(b.problems.length) - Math.sign(a.problems.length))
        .map((job) => (
          <JobTriggers key={job.job} job={job} isBlocked={problems.length > 0} />
        ))}
      {jobs.length === 0 && (
        <div className="card empty">
          No job has a trigger. To run one every night, add <code>{'"triggers": [{"cron": "0 2 * * *"}]'}</code> to its
          file.
        </div>
      )}
      <Firings refreshMs={isLive(schedule) ? REFRESH_MS : undefined} />
    </>
  );
}

export function SchedulePage() {
  // Even an empty schedule may change: the server notices a saved job a moment later.
  const answer = useGet<Schedule>("/api/schedule", REFRESH_MS);
  const { error, attempt } = useAttempt();
  const setPause = (target: Target, paused: boolean) =>
    attempt(() => request("POST", `/api/schedule/${paused ? "pause" : "unpause"}`, target).finally(answer.reload));
  const controls = (
    <>
      <ZoneNote />
      {answer.data && <PauseButton target={{}} pause={answer.data.pause} />}
    </>
  );
  return (
    <SetPause value={setPause}>
      <Page title="Schedule" controls={controls}>
        <ErrorNotice error={error} />
        <Loaded answer={answer}>{(schedule) => <Listing schedule={schedule} />}</Loaded>
      </Page>
    </SetPause>
  );
}
