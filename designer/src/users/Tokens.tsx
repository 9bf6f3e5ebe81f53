import { Plus } from "lucide-react";
import { useState } from "react";
import { request } from "../api/client";
import { useGet } from "../api/hooks";
import { ActionDialog } from "../ui/ActionDialog";
import { Button } from "../ui/Button";
import { Field } from "../ui/Field";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { type Column, Table } from "../ui/Table";
import { NameField, RoleField } from "./fields";
import { ACCOUNT_COLUMNS, type Account } from "./Users";

interface Token extends Account {
  createdBy: string;
}

interface Issued {
  name: string;
  token: string;
}

function CreateToken({ onIssued, onClose }: { onIssued: (issued: Issued) => void; onClose: () => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState("viewer");
  const create = () => request<Issued>("POST", "/api/tokens", { name: name.trim(), role }).then(onIssued);
  return (
    <ActionDialog title="Create an API token" verb="Create" act={create} onClose={onClose}>
      <NameField value={name} onChange={setName} />
      <RoleField value={role} onChange={setRole} />
    </ActionDialog>
  );
}

function NewToken({ issued: { name, token } }: { issued: Issued }) {
  return (
    <Notice tone="ok">
      <div className="grow">
        <Field
          label={`Copy the token "${name}" now. It is not shown again.`}
          hint="Send it as the header Authorization: Bearer TOKEN."
        >
          <input className="mono" readOnly value={token} onFocus={(event) => event.target.select()} />
        </Field>
      </div>
    </Notice>
  );
}

export function Tokens() {
  const tokens = useGet<Token[]>("/api/tokens");
  const [isCreating, setCreating] = useState(false);
  const [issued, setIssued] = useState<Issued>();
  const [doomed, setDoomed] = useState<string>();
  const close = () => {
    setCreating(false);
    setDoomed(undefined);
    tokens.reload();
  };
  const columns: Column<Token>[] = [
    ...ACCOUNT_COLUMNS,
    { title: "By", cell: ({ createdBy }) => <span className="muted">{createdBy}</span> },
    {
      title: "",
      cell: ({ name }) => (
        <div className="row shortcuts">
          <Button kind="quiet" onClick={() => setDoomed(name)}>
            Revoke
          </Button>
        </div>
      ),
    },
  ];
  return (
    <section className="stack" aria-label="API tokens">
      <div className="row">
        <h2 className="grow">API tokens</h2>
        <Button icon={Plus} onClick={() => setCreating(true)}>
          Create a token
        </Button>
      </div>
      {issued && tokens.data?.some(({ name }) => name === issued.name) && <NewToken issued={issued} />}
      <Loaded answer={tokens}>
        {(rows) => (
          <Table
            columns={columns}
            rows={rows}
            rowKey={({ name }) => name}
            empty="No tokens yet. A script needs one to call the API."
          />
        )}
      </Loaded>
      {isCreating && <CreateToken onIssued={setIssued} onClose={close} />}
      {doomed && (
        <ActionDialog
          title={`Revoke ${doomed}?`}
          verb="Revoke"
          destructive
          act={() => request("DELETE", `/api/tokens/${encodeURIComponent(doomed)}`)}
          onClose={close}
        >
          <p>Whatever uses this token is refused from now on.</p>
        </ActionDialog>
      )}
    </section>
  );
}
