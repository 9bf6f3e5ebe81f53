import { useEffect, useEffectEvent, useState } from "react";
import { ApiError, type Refusal, request } from "../api/client";
import { useAttempt } from "../api/hooks";
import { useLive } from "../api/live";
import { Button } from "../ui/Button";
import { ErrorNotice, Notice } from "../ui/Notice";
import { isPending, type QueueEntry } from "./model";
import { cancelEntry } from "./Queue";

export function RefusalNotice({ refusal: { message, hint, diagnostics = [] } }: { refusal: Refusal }) {
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  const lines = errors.map((each) => `${each.file}:${each.line}:${each.column}: ${each.message} ${each.hint ?? ""}`);
  return (
    <Notice tone="danger">
      <div className="stack">
        {[...new Set(lines.length > 0 ? lines : [message, hint])].map((line) => line && <p key={line}>{line}</p>)}
      </div>
    </Notice>
  );
}

export function Refused({ error }: { error: Error | undefined }) {
  return error instanceof ApiError ? <RefusalNotice refusal={error.body} /> : <ErrorNotice error={error} />;
}

/** Sends a start or a resume, and follows it through the queue. `progress` shows the wait or the refusal. */
export function useSubmission(onStarted: (runId: number) => void) {
  const { busy, error, attempt } = useAttempt();
  const [sent, setSent] = useState<QueueEntry>();
  const polled = useLive<QueueEntry>(sent && isPending(sent) ? `/api/queue/${sent.id}` : null, isPending);
  const entry = polled.data ?? sent;
  const announce = useEffectEvent(onStarted);
  useEffect(() => {
    if (entry?.runId) announce(entry.runId);
  }, [entry?.runId]);
  const submit = (url: string, body: unknown) => {
    setSent(undefined);
    attempt(() => request<QueueEntry>("POST", url, body).then(setSent));
  };
  const waiting = entry && isPending(entry) ? entry : undefined;
  const progress = (
    <>
      <Refused error={error ?? polled.error} />
      {entry?.refusal && <RefusalNotice refusal={entry.refusal} />}
      {entry?.state === "CANCELLED" && <Notice tone="neutral">It was taken out of the queue.</Notice>}
      {waiting && (
        <Notice>
          <span className="grow">It waits in the queue, and starts in its turn even if you leave.</span>
          <Button disabled={busy} onClick={() => attempt(() => cancelEntry(waiting).then(polled.reload))}>
            Take it out
          </Button>
        </Notice>
      )}
    </>
  );
  return { submit, busy: busy || !!waiting || !!entry?.runId, progress };
}
