import { ROLES } from "../shell/session";
import { Choice } from "../ui/Choice";
import { Field } from "../ui/Field";

const POWERS: Record<string, string> = {
  viewer: "Reads jobs, runs, files and the schedule.",
  operator: "Also starts, kills and resumes runs, and pauses triggers.",
  admin: "Also edits jobs, which is running code on the server, and manages users.",
};

interface Bound {
  value: string;
  onChange: (value: string) => void;
}

export function NameField({ value, onChange }: Bound) {
  return (
    <Field label="Name">
      <input required autoComplete="off" value={value} onChange={(event) => onChange(event.target.value)} />
    </Field>
  );
}

export function RoleField(bound: Bound) {
  return <Choice label="Role" hint={POWERS[bound.value]} options={ROLES} {...bound} />;
}

export function PasswordField({ label, value, onChange, isCurrent }: Bound & { label: string; isCurrent?: boolean }) {
  return (
    <Field label={label}>
      <input
        type="password"
        required
        autoComplete={isCurrent ? "current-password" : "new-password"}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </Field>
  );
}
