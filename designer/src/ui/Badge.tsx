import type { ReactNode } from "react";

export type Tone = "neutral" | "accent" | "ok" | "warning" | "danger" | "violet" | "teal";

const STATUSES: Record<string, [string, Tone]> = {
  RUNNING: ["Running", "accent"],
  PUBLISHING: ["Publishing", "accent"],
  FINISHED_OK: ["Succeeded", "ok"],
  ASSUMED_OK: ["Assumed done", "ok"],
  ERROR: ["Failed", "danger"],
  TIMEOUT: ["Timed out", "danger"],
  DEAD: ["Dead", "danger"],
  ABORTED: ["Aborted", "warning"],
  SKIPPED: ["Skipped", "neutral"],
  WAITING: ["Waiting", "neutral"],
};

export const statusLabel = (status: string) => STATUSES[status]?.[0] ?? status;
export const statusTone = (status: string): Tone => STATUSES[status]?.[1] ?? "neutral";

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge tone-${tone}`}>{children}</span>;
}

export function StatusBadge({ status }: { status: string }) {
  return <Badge tone={statusTone(status)}>{statusLabel(status)}</Badge>;
}
