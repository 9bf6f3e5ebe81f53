const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].flatMap((count) => [count * SECOND, count * MINUTE]),
  ...[1, 2, 3, 6, 12, 24].map((count) => count * HOUR),
].sort((a, b) => a - b);

/** Round durations from 0 to at least `longest`, in at most `intervals` steps. */
export function durationTicks(longest: number, intervals: number): number[] {
  const least = Math.max(longest, 1) / intervals;
  const step = STEPS.find((each) => each >= least) ?? Math.ceil(least / (24 * HOUR)) * 24 * HOUR;
  return Array.from({ length: Math.ceil(Math.max(longest, 1) / step) + 1 }, (_, index) => index * step);
}
