import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { request } from "../api/client";
import { useGet } from "../api/hooks";
import { useMe } from "../shell/session";
import { ActionDialog } from "../ui/ActionDialog";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { type Column, Table } from "../ui/Table";
import { Time } from "../ui/time";
import { NameField, PasswordField, RoleField } from "./fields";

export interface Account {
  name: string;
  role: string;
  createTime: string;
}

export const ACCOUNT_COLUMNS: Column<Account>[] = [
  { title: "Name", width: "26%", cell: ({ name }) => name },
  {
    title: "Role",
    width: 140,
    cell: ({ role }) => <Badge tone={role === "admin" ? "violet" : "neutral"}>{role}</Badge>,
  },
  { title: "Created", width: 200, cell: ({ createTime }) => <Time at={createTime} /> },
];

const userUrl = ({ name }: Account) => `/api/users/${encodeURIComponent(name)}`;

interface Props {
  user: Account;
  onClose: () => void;
}

function AddUser({ onClose }: { onClose: () => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState("viewer");
  const [password, setPassword] = useState("");
  const add = () => request("POST", "/api/users", { name: name.trim(), role, password });
  return (
    <ActionDialog title="Add a user" verb="Add" act={add} onClose={onClose}>
      <NameField value={name} onChange={setName} />
      <RoleField value={role} onChange={setRole} />
      <PasswordField label="Password" value={password} onChange={setPassword} />
    </ActionDialog>
  );
}

function ChangeRole({ user, onClose }: Props) {
  const [role, setRole] = useState(user.role);
  return (
    <ActionDialog
      title={`The role of ${user.name}`}
      verb="Save"
      act={() => request("PATCH", userUrl(user), { role })}
      onClose={onClose}
    >
      <RoleField value={role} onChange={setRole} />
    </ActionDialog>
  );
}

function SetPassword({ user, onClose }: Props) {
  const [password, setPassword] = useState("");
  return (
    <ActionDialog
      title={`The password of ${user.name}`}
      verb="Save"
      act={() => request("PATCH", userUrl(user), { password })}
      onClose={onClose}
    >
      <PasswordField label="New password" value={password} onChange={setPassword} />
      <p className="muted">This logs the user out everywhere.</p>
    </ActionDialog>
  );
}

function Remove({ user, onClose }: Props) {
  return (
    <ActionDialog
      title={`Remove ${user.name}?`}
      verb="Remove"
      destructive
      act={() => request("DELETE", userUrl(user))}
      onClose={onClose}
    >
      <p>The user is logged out at once. The record of what they did stays.</p>
    </ActionDialog>
  );
}

const ACTIONS = { "Change role": ChangeRole, "Set password": SetPassword, Remove };

export function Users() {
  const [users, me] = [useGet<Account[]>("/api/users"), useMe()];
  const [dialog, setDialog] = useState<ReactNode>();
  const close = () => {
    setDialog(null);
    users.reload();
  };
  const actions = (user: Account) => (
    <div className="row shortcuts">
      {Object.entries(ACTIONS).map(([label, Action]) => (
        <Button
          key={label}
          kind="quiet"
          disabled={me.kind === "user" && user.name === me.name}
          onClick={() => setDialog(<Action user={user} onClose={close} />)}
        >
          {label}
        </Button>
      ))}
    </div>
  );
  return (
    <section className="stack" aria-label="Users">
      <div className="row">
        <h2 className="grow">Users</h2>
        <Button kind="primary" icon={Plus} onClick={() => setDialog(<AddUser onClose={close} />)}>
          Add a user
        </Button>
      </div>
      <Loaded answer={users}>
        {(rows) => (
          <Table
            columns={[...ACCOUNT_COLUMNS, { title: "", cell: actions }]}
            rows={rows}
            rowKey={({ name }) => name}
            empty="No users yet, so the only way in is the link that the server prints at its start."
          />
        )}
      </Loaded>
      {dialog}
    </section>
  );
}
