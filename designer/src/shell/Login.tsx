import { useState } from "react";
import { request } from "../api/client";
import { useAttempt } from "../api/hooks";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Brand } from "./Brand";
import type { Me } from "./session";

interface Props {
  onLogin: (me: Me) => void;
}

function useLoginForm(onLogin: Props["onLogin"]) {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const { busy, error, attempt } = useAttempt();
  const submit = () => attempt(async () => onLogin(await request<Me>("POST", "/api/login", { name, password })));
  const fields = (
    <>
      <ErrorNotice error={error} />
      <Field label="Name">
        <input required autoComplete="username" value={name} onChange={(event) => setName(event.target.value)} />
      </Field>
      <Field label="Password">
        <input
          required
          type="password"
          autoComplete="current-password"
          value={password}
          onChange={(event) => setPassword(event.target.value)}
        />
      </Field>
      <Button type="submit" kind="primary" disabled={busy}>
        Log in
      </Button>
      <p className="field-hint">
        No account? Open the link that <code>jobflow serve</code> printed when it started.
      </p>
    </>
  );
  return { fields, submit };
}

export function LoginPage({ onLogin }: Props) {
  const { fields, submit } = useLoginForm(onLogin);
  return (
    <main className="login">
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          submit();
        }}
      >
        <Brand />
        {new URLSearchParams(location.search).get("link") === "used" && (
          <Notice tone="warning">That link works only once. Log in, or restart the server for a new one.</Notice>
        )}
        {fields}
      </form>
    </main>
  );
}

/** Lies over the page, so that unsaved work outlasts the session. */
export function LoginDialog({ onLogin, onClose }: Props & { onClose: () => void }) {
  const { fields, submit } = useLoginForm(onLogin);
  return (
    <Dialog title="Your session has ended" onSubmit={submit} onClose={onClose}>
      {fields}
    </Dialog>
  );
}
