import { useState } from "react";
import { request } from "../api/client";
import { useAttempt } from "../api/hooks";
import { useMe } from "../shell/session";
import { Button } from "../ui/Button";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { PasswordField } from "./fields";

const BLANK = { current: "", password: "", repeated: "" };

function PasswordForm() {
  const [typed, setTyped] = useState(BLANK);
  const [isChanged, setChanged] = useState(false);
  const { busy, error, attempt } = useAttempt();
  const bind = (name: keyof typeof BLANK) => ({
    value: typed[name],
    onChange: (value: string) => setTyped({ ...typed, [name]: value }),
  });
  const change = async ({ repeated, ...body }: typeof BLANK) => {
    setChanged(false);
    if (repeated !== body.password) throw new Error("The new password and its repetition differ.");
    await request("PUT", "/api/me/password", body);
    setTyped(BLANK);
    setChanged(true);
  };
  return (
    <form
      className="card stack form-card"
      onSubmit={(event) => {
        event.preventDefault();
        attempt(() => change(typed));
      }}
    >
      <PasswordField label="Current password" isCurrent {...bind("current")} />
      <PasswordField label="New password" {...bind("password")} />
      <PasswordField label="Repeat it" {...bind("repeated")} />
      <ErrorNotice error={error} />
      {isChanged && <Notice tone="ok">Your password is changed, and your other sessions have ended.</Notice>}
      <div className="row">
        <Button type="submit" kind="primary" disabled={busy}>
          Change password
        </Button>
      </div>
    </form>
  );
}

export function AccountPage() {
  const me = useMe();
  return (
    <div className="narrow">
      <Page title="Your password">
        {me.kind === "user" ? (
          <PasswordForm />
        ) : (
          <Notice>You came in by the one-time link, which has no password. Add a user for yourself under Users.</Notice>
        )}
      </Page>
    </div>
  );
}
