import { useEffect, useRef } from "react";
import { href, navigate } from "../shell/router";
import { statusLabel } from "../ui/Badge";
import { Choice } from "../ui/Choice";
import { Field } from "../ui/Field";

const STATUSES = ["RUNNING", "FINISHED_OK", "ERROR", "ABORTED", "TIMEOUT", "DEAD"];
const NAMES = ["job", "status", "since", "until"] as const;
const EARLIEST = "1970-01-01";

export type RunFilter = Record<(typeof NAMES)[number], string>;

export const filterOf = (query: URLSearchParams) =>
  Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""])) as RunFilter;

/** Not controlled: the address follows a moment later, and would overwrite a date that is half typed. */
function Day({ label, value, onChange }: { label: string; value: string; onChange: (value: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (input.current && input.current.value !== value) input.current.value = value;
  }, [value]);
  return (
    <Field label={label}>
      <input
        ref={input}
        type="date"
        min={EARLIEST}
        max="9998-12-31"
        onChange={({ target }) => target.validity.valid && onChange(target.value)}
      />
    </Field>
  );
}

export function RunFilters({ filter, jobs }: { filter: RunFilter; jobs: string[] }) {
  const bind = (name: keyof RunFilter) => ({
    value: filter[name],
    onChange: (value: string) => navigate(href("runs", "", { ...filter, [name]: value }), { replace: true }),
  });
  return (
    <div className="row filters">
      <Choice label="Job" none="All jobs" options={jobs} {...bind("job")} />
      <Choice label="Status" none="Any status" options={STATUSES} nameOf={statusLabel} {...bind("status")} />
      <Day label="From" {...bind("since")} />
      <Day label="To" {...bind("until")} />
      {Object.values(filter).some(Boolean) && (
        <a className="button quiet" href={href("runs")}>
          Clear filters
        </a>
      )}
    </div>
  );
}
