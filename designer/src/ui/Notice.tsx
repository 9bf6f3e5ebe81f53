import type { ReactNode } from "react";
import type { Tone } from "./Badge";

export function Notice({ tone = "accent", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <div className={`notice tone-${tone}`} role={tone === "danger" ? "alert" : "status"}>
      {children}
    </div>
  );
}

/** Shows nothing if there is no error. */
export function ErrorNotice({ error }: { error: Error | undefined }) {
  return error ? <Notice tone="danger">{error.message}</Notice> : null;
}
