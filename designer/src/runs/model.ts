import type { Refusal } from "../api/client";
import type { CanvasNode, Link } from "../canvas/model";
import { formatDuration } from "../ui/time";

export type Values = Record<string, unknown>;

export interface Timed {
  status: string;
  startTime: string;
  endTime: string | null;
  duration: number | null;
}

export interface RunTime extends Timed {
  runId: number;
}

export interface RunSummary extends RunTime {
  job: string;
  dictionary: Values;
  warnings: string[];
  error: string | null;
  /** The error without its path. */
  cause?: string | null;
  startedBy: string | null;
}

export interface ComponentState {
  status: string;
  active?: number;
  /** With the failed and the stopped steps, and without the reused. */
  finished?: number;
  failed?: number;
  stopped?: number;
  reused?: number;
}

export interface Frame {
  job: string;
  component: string | null;
  runId: number | null;
  /** Its label or parameters, which tell it from the job's other runs. */
  run?: string | null;
}

export interface Run extends RunSummary {
  kind: "jobflow" | "graph";
  rootRunId: number;
  attempt: number;
  resumeTime: string | null;
  label: string | null;
  profile: string | null;
  parameters: Values;
  inputs: Values;
  tracking: { components?: Record<string, ComponentState>; edges?: Record<string, number> };
  callers: (Frame & { runId: number })[];
  failure: { path: Frame[]; message: string; hint: string | null } | null;
}

export interface Definition {
  text: string;
  components: (CanvasNode & { action: boolean })[];
  edges: (Link & { name: string })[];
}

export interface Step extends Timed {
  step: number;
  component: string;
  error: string | null;
  warnings: string[];
  attempt: number;
  tries: number;
  superseded: boolean;
  childRunId: number | null;
  childLabel: string | null;
}

export interface QueueEntry {
  id: number;
  job: string;
  state: "WAITING" | "STARTING" | "STARTED" | "ENDED" | "REFUSED" | "CANCELLED";
  runId: number | null;
  resumes: number | null;
  startedBy: string;
  submitTime: string;
  refusal: Refusal | null;
}

export const runUrl = (runId: number | string) => `/api/runs/${encodeURIComponent(runId)}`;
export const isRunning = ({ status }: { status: string }) => status === "RUNNING";
export const isPending = ({ state }: QueueEntry) => state === "WAITING" || state === "STARTING";

/** A job that is written in place is named FILE#COMPONENT. */
export function placeOf(job: string): { file: string; component?: string } {
  const [, file = job, component] = /^(.*?\.json)#([^#]*)/i.exec(job) ?? [];
  return { file, component };
}

/** Its duration, or for one that goes on, the time so far. */
export function elapsed(timed: Timed): string {
  const soFar = isRunning(timed) ? Date.now() - Date.parse(timed.startTime) : null;
  const milliseconds = timed.duration ?? soFar;
  return milliseconds === null ? "" : formatDuration(milliseconds);
}

export const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
export const counted = (count: number, noun: string) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
