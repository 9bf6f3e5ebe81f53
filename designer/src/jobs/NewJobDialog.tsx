import { useState } from "react";
import { request } from "../api/client";
import { useAttempt } from "../api/hooks";
import { href, navigate } from "../shell/router";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { ErrorNotice } from "../ui/Notice";

const KINDS: Record<string, string> = {
  jobflow: "Runs scripts, transfers and other jobs. Each step is recorded, and a failed run can be resumed.",
  graph: "Streams records from readers to writers. Its outputs appear only if it succeeds.",
};

export function NewJobDialog({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  const [kind, setKind] = useState("jobflow");
  const { busy, error, attempt } = useAttempt();
  const create = async () => {
    const path = `${name.trim().replace(/\.json$/i, "")}.json`;
    const text = `${JSON.stringify({ version: 1, kind, components: {}, edges: [] }, null, 2)}\n`;
    const created = await request<{ path: string }>("POST", "/api/jobs", { path, text });
    navigate(href("jobs", created.path));
  };
  return (
    <Dialog
      title="New job"
      onClose={onClose}
      onSubmit={() => attempt(create)}
      buttons={
        <Button type="submit" kind="primary" disabled={busy || !name.trim()}>
          Create
        </Button>
      }
    >
      <ErrorNotice error={error} />
      <Field label="File name" hint="From the project's root, such as jobs/load-orders.json.">
        <input value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
      <Field label="Kind" hint={KINDS[kind]}>
        <select value={kind} onChange={(event) => setKind(event.target.value)}>
          {Object.keys(KINDS).map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      </Field>
    </Dialog>
  );
}
