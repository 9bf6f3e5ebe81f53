import { withQuery } from "../api/client";
import { useGet } from "../api/hooks";
import type { Paged } from "../api/paging";
import { href } from "../shell/router";
import { statusLabel, statusTone } from "../ui/Badge";
import { formatDuration, useClock } from "../ui/time";
import { counted, type RunTime } from "./model";
import type { RunFilter } from "./RunFilters";
import { durationTicks } from "./ticks";

const [WIDTH, HEIGHT] = [1160, 150];
const PLOT = { left: 56, right: WIDTH - 12, top: 10, bottom: HEIGHT - 24 };
const DATE_LABELS = [
  [0, "start"],
  [0.25, "middle"],
  [0.5, "middle"],
  [0.75, "middle"],
  [1, "end"],
] as const;

type Ended = RunTime & { duration: number };

const startOf = (run: RunTime) => Date.parse(run.startTime);
const succeeded = (run: RunTime) => run.status === "FINISHED_OK";

function Chart({ runs }: { runs: Ended[] }) {
  const clock = useClock();
  const [first, last] = [Math.min(...runs.map(startOf)), Math.max(...runs.map(startOf))];
  const ticks = durationTicks(Math.max(...runs.map((run) => run.duration)), 4);
  const across = (share: number) => PLOT.left + (PLOT.right - PLOT.left) * share;
  const x = (run: Ended) => across((startOf(run) - first) / (last - first || 1));
  const y = (duration: number) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * duration) / Math.max(...ticks);
  return (
    <svg className="chart" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} aria-label="Durations over time">
      {ticks.map((tick) => (
        <g key={tick}>
          <line x1={PLOT.left} x2={PLOT.right} y1={y(tick)} y2={y(tick)} />
          <text x={PLOT.left - 10} y={y(tick) + 4} textAnchor="end">
            {tick && formatDuration(tick)}
          </text>
        </g>
      ))}
      {DATE_LABELS.map(([share, anchor]) => (
        <text key={share} x={across(share)} y={HEIGHT - 4} textAnchor={anchor}>
          {clock.format(first + (last - first) * share)}
        </text>
      ))}
      <polyline points={runs.flatMap((run) => (succeeded(run) ? [x(run), y(run.duration)] : [])).join(" ")} />
      {runs.map((run) => (
        <a key={run.runId} href={href("runs", run.runId)} className={`tone-${statusTone(run.status)}`} tabIndex={-1}>
          <title>{`Run ${run.runId}: ${statusLabel(run.status)} in ${formatDuration(run.duration)}, ${clock.format(startOf(run))}`}</title>
          <circle cx={x(run)} cy={y(run.duration)} r={succeeded(run) ? 2.5 : 3.5} />
        </a>
      ))}
    </svg>
  );
}

function median(runs: Ended[]): number {
  const sorted = runs.map((run) => run.duration).sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? 0) + (sorted[Math.ceil(middle)] ?? 0)) / 2;
}

/** One job's latest runs, once there are two to compare. */
export function Durations({ filter }: { filter: RunFilter }) {
  const { data } = useGet<Paged<RunTime>>(withQuery("/api/runs/durations", filter));
  const runs = data?.items.filter((run): run is Ended => run.duration !== null) ?? [];
  if (runs.length < 2) return null;
  const successes = runs.filter(succeeded);
  return (
    <section className="card stack durations">
      <div className="row">
        <h3 className="grow">Durations</h3>
        <span className="muted">
          {data?.next ? "The latest " : ""}
          {counted(runs.length, "run")}
          {successes.length > 0 &&
            ` · ${successes.length} succeeded, with a median of ${formatDuration(median(successes))}`}
        </span>
      </div>
      <Chart runs={runs} />
    </section>
  );
}
