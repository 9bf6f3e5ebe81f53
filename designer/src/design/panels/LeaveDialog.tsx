import { useCallback, useState } from "react";
import { useLeaveGuard } from "../../shell/router";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import type { OpenFile } from "../state/OpenFile";

/** Shows when the user is about to leave unsaved edits behind. */
export function LeaveDialog({ file }: { file: OpenFile }) {
  const [asked, setAsked] = useState<{ leave: () => void }>();
  const ask = useCallback((leave: () => void) => (file.isDirty ? setAsked({ leave }) : leave()), [file]);
  useLeaveGuard(file.isDirty ? ask : undefined);
  if (!asked) return null;
  const stay = () => setAsked(undefined);
  const buttons = (
    <>
      <Button kind="danger" onClick={asked.leave}>
        Discard
      </Button>
      <span className="grow" />
      <Button onClick={stay}>Keep editing</Button>
      <Button kind="primary" data-autofocus onClick={async () => ((await file.save()) ? asked.leave() : stay())}>
        Save and leave
      </Button>
    </>
  );
  return (
    <Dialog title="Save your edits?" onClose={stay} buttons={buttons}>
      <p>{file.path} has edits that are not saved.</p>
    </Dialog>
  );
}
