import { useState } from "react";
import { request } from "../api/client";
import { ActionDialog } from "../ui/ActionDialog";
import { isRunning, type Run, runUrl } from "./model";

export function KillDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  const [daemons, setDaemons] = useState(false);
  // Offered only once asking has failed.
  const [force, setForce] = useState(false);
  const kill = async () => {
    if (!isRunning(await request<Run>("POST", `${runUrl(run.runId)}/kill`, { daemons, force }))) return;
    setForce(true);
    throw new Error("The run has not responded yet. Force ends its whole process, with every run in it.");
  };
  return (
    <ActionDialog
      title={`Kill run ${run.runId}?`}
      verb={force ? "Force" : "Kill"}
      destructive
      act={kill}
      onClose={onClose}
    >
      <p>
        This stops {run.job} with its scripts and child runs.{" "}
        {run.rootRunId === run.runId ? "It can be resumed afterwards." : "The step that waits for it fails."}
      </p>
      <label className="row">
        <input type="checkbox" checked={daemons} onChange={(event) => setDaemons(event.target.checked)} />
        Also kill the daemons that it started
      </label>
    </ActionDialog>
  );
}
