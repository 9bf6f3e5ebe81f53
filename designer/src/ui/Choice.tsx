import type { ReactNode } from "react";
import { Field } from "./Field";

interface Props {
  label: string;
  hint?: ReactNode;
  /** What the empty value is called, if that may be chosen. */
  none?: string;
  options: readonly string[];
  nameOf?: (option: string) => string;
  value: string;
  onChange: (value: string) => void;
}

/** A labelled list, which also offers the current value if the options lack it. */
export function Choice({ label, hint, none, options, nameOf = String, value, onChange }: Props) {
  return (
    <Field label={label} hint={hint}>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
        {none && <option value="">{none}</option>}
        {[...new Set([...options, value])].filter(Boolean).map((option) => (
          <option key={option} value={option}>
            {nameOf(option)}
          </option>
        ))}
      </select>
    </Field>
  );
}
