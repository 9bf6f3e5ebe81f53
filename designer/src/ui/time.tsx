import { use } from "react";
import { request } from "../api/client";

// Swedish writes 2024-06-01 05:30:00, as the command line does.
const clockIn = (timeZone: string) =>
  new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" });

let projectClock: Promise<Intl.DateTimeFormat> | undefined;

/** Times are in the project's zone, like those of filters, triggers and the command line. */
export function useClock() {
  projectClock ??= request<{ timeZone: string }>("GET", "/api/project")
    .then(({ timeZone }) => clockIn(timeZone))
    .catch(() => clockIn("UTC"));
  return use(projectClock);
}

export function Time({ at }: { at: string | null | undefined }) {
  const clock = useClock();
  if (!at) return null;
  return (
    <time dateTime={at} title={at}>
      {clock.format(new Date(at))}
    </time>
  );
}

export function ZoneNote() {
  return <span className="muted">Times are in {useClock().resolvedOptions().timeZone}</span>;
}

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

/** "12ms", "3.4s", "2m 15s". */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(0, Math.round(milliseconds))}ms`;
  if (milliseconds < 59_950) return `${Math.round(milliseconds / 100) / 10}s`;
  let left = Math.round(milliseconds / 1000);
  const parts = UNITS.map(([unit, seconds]) => {
    const amount = Math.floor(left / seconds);
    left -= amount * seconds;
    return amount > 0 ? `${amount}${unit}` : "";
  });
  return parts.slice(parts.findIndex(Boolean)).slice(0, 2).join(" ").trim();
}
