import { Fragment, type ReactNode } from "react";
import { asText } from "./model";

/** Names beside their values. A pair without a value is left out. */
export function Facts({ pairs, className = "" }: { pairs: [string, ReactNode][]; className?: string }) {
  return (
    <dl className={`facts ${className}`}>
      {pairs
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

// Every action's result has these, so they say least about a token.
const ROUTINE = ["status", "startTime", "endTime", "duration"];

const fieldsOf = (record: unknown) => Object.entries(typeof record === "object" ? (record ?? {}) : { value: record });

/** The fields that are not null, the routine ones last. */
export function tellingFields(record: unknown): [string, unknown][] {
  const rank = ([name]: [string, unknown]) => ROUTINE.indexOf(name);
  return fieldsOf(record)
    .filter(([, value]) => value !== null)
    .sort((a, b) => rank(a) - rank(b));
}

/** A recorded token, input or result. It shows nothing for one without fields. */
export function Fields({ title, record }: { title?: string; record: unknown }) {
  const fields = fieldsOf(record);
  if (fields.length === 0) return null;
  const nulls = fields.flatMap(([name, value]) => (value === null ? [name] : []));
  const shown = (value: unknown) => asText(value) || <i className="muted">empty</i>;
  return (
    <section className="stack recorded" aria-label={title}>
      {title && <h3>{title}</h3>}
      <Facts className="mono" pairs={tellingFields(record).map(([name, value]) => [name, shown(value)])} />
      {nulls.length > 0 && <p className="field-hint">Null: {nulls.join(", ")}</p>}
    </section>
  );
}
