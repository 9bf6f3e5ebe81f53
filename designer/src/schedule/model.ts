export interface Pause {
  by: string;
  time: string;
}

export interface Firing {
  id: number;
  job: string;
  trigger: string;
  time: string;
  subject: string | null;
  state: "waiting" | "queued" | "started" | "refused" | "skipped" | "missed" | "cancelled";
  reason: string | null;
  runId: number | null;
  runStatus: string | null;
}

export interface Times {
  timeZone: string | null;
  explanation: string | null;
  next: string[];
}

export interface Trigger extends Times {
  name: string;
  type: "cron" | "file" | "webhook";
  source: string;
  description: string;
  url: string | null;
  enabled: boolean;
  /** By its own pause, its job's or the whole schedule's. */
  paused: boolean;
  pause: Pause | null;
  waiting: number;
  last: Firing | null;
  problems: string[];
}

export interface Deadline extends Times {
  missed: string | null;
}

export interface ScheduledJob {
  job: string;
  pause: Pause | null;
  problems: string[];
  expectBy: Deadline | null;
  triggers: Trigger[];
}

export interface Schedule {
  pause: Pause | null;
  problems: string[];
  jobs: ScheduledJob[];
}

/** A trigger, a job, or with neither the whole schedule. */
export interface Target {
  job?: string;
  trigger?: string;
}
