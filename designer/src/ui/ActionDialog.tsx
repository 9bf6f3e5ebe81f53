import type { ReactNode } from "react";
import { useAttempt } from "../api/hooks";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { ErrorNotice } from "./Notice";

interface Props {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  destructive?: boolean;
  act: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** Asks before one request. It closes once that has succeeded, and otherwise shows the refusal. */
export function ActionDialog({ title, verb, destructive, act, onClose, children }: Props) {
  const { busy, error, attempt } = useAttempt();
  const buttons = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" kind={destructive ? "danger" : "primary"} disabled={busy}>
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} onSubmit={() => attempt(() => act().then(onClose))} buttons={buttons}>
      {children}
      <ErrorNotice error={error} />
    </Dialog>
  );
}
