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

function Value({ value }: { value: unknown }) {
  if (value === null || value === "") return <i className="muted">{value === null ? "null" : "empty"}</i>;
  return asText(value);
}

/** A recorded token, input or result. It shows nothing for one without fields. */
export function Fields({ title, record }: { title?: string; record: unknown }) {
  const fields = Object.entries(typeof record === "object" ? (record ?? {}) : { value: record });
  if (fields.length === 0) return null;
  return (
    <section className="stack fields" aria-label={title}>
      {title && <h3>{title}</h3>}
      <Facts className="mono" pairs={fields.map(([name, value]) => [name, <Value key={name} value={value} />])} />
    </section>
  );
}
