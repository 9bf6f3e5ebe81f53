import { useId, useState } from "react";
import type { Problem, Schema } from "../job/types";
import { asText, type Json, parseJson } from "../text/json";
import { render } from "../text/render";
import { allows, choicesOf, fromText, optionsOf, roleOf } from "./schemas";

export interface InputProps {
  label: string;
  schema: Schema;
  value: Json;
  /** Undefined leaves the setting out of the file. */
  onChange: (value: Json) => void;
  suggestions?: string[];
  /** A list shows each on the item in which it lies. */
  problems?: Problem[];
}

const defaultText = ({ default: value }: Schema) =>
  value === null || /^(\[\]|\{\})$/.test(asText(value)) ? "" : asText(value);

/** Each key takes effect at once, but the field shows what was typed until it is left. */
function useTyping(shown: string, onText: (text: string) => void) {
  const [typed, setTyped] = useState<string>();
  return {
    value: typed ?? shown,
    spellCheck: false,
    onBlur: () => setTyped(undefined),
    onChange({ target }: { target: { value: string } }) {
      setTyped(target.value);
      onText(target.value);
    },
  };
}

export function TextInput({ label, schema, value, onChange, suggestions }: InputProps) {
  const list = useId();
  const typing = useTyping(asText(value ?? undefined), (text) =>
    onChange(text === "" ? undefined : fromText(text, schema)),
  );
  const isHidden = roleOf(schema) === "password" && !typing.value.startsWith("$");
  return (
    <>
      <input
        aria-label={label}
        type={isHidden ? "password" : "text"}
        autoComplete={isHidden ? "new-password" : "off"}
        placeholder={defaultText(schema) || (roleOf(schema) === "duration" ? "Such as 30s or 2h" : "")}
        list={suggestions && list}
        {...typing}
      />
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
    </>
  );
}

export function LinesInput({ label, schema, value, onChange }: InputProps) {
  const items = optionsOf(schema).find((each) => each.items)?.items ?? {};
  const typing = useTyping([value ?? []].flat().map(asText).join("\n"), (text) => {
    // Descriptions and the docs give their examples as JSON.
    const pasted = text.startsWith('["') && parseJson(text);
    if (pasted) return onChange(pasted);
    const list = text
      .split("\n")
      .filter(Boolean)
      .map((line) => fromText(line, items));
    const isBare = list.length === 1 && !Array.isArray(value) && (allows(schema, "string") || text.startsWith("${"));
    onChange(isBare ? list[0] : list.length ? list : undefined);
  });
  return (
    <textarea
      aria-label={label}
      rows={typing.value.split("\n").length}
      wrap="off"
      placeholder={defaultText(schema) || "One on each line"}
      {...typing}
    />
  );
}

/** Text that is not JSON stays in the field, marked, until it is. */
export function JsonInput({ label, value, onChange }: InputProps) {
  const shown = value === undefined ? "" : render(value, { margin: "", path: [] }, { lineEnd: "\n", indent: "  " });
  const isBroken = (text: string) => text.trim() !== "" && parseJson(text) === undefined;
  const typing = useTyping(shown, (text) => isBroken(text) || onChange(parseJson(text)));
  const invalid = isBroken(typing.value);
  return (
    <>
      <textarea
        className="mono"
        aria-label={label}
        aria-invalid={invalid}
        rows={Math.min(14, typing.value.split("\n").length)}
        wrap="off"
        placeholder="JSON"
        {...typing}
        onBlur={invalid ? undefined : typing.onBlur}
      />
      {invalid && <span className="problem-note tone-danger">This is not JSON yet, so it is not in the job.</span>}
    </>
  );
}

export function CheckInput({ label, schema, value, onChange }: InputProps) {
  return (
    <input
      type="checkbox"
      aria-label={label}
      checked={Boolean(value ?? schema.default)}
      onChange={({ target }) => onChange(target.checked === schema.default ? undefined : target.checked)}
    />
  );
}

export function ChoiceInput({ label, schema, value, onChange }: InputProps) {
  const choices = choicesOf(schema) ?? [];
  const usual = defaultText(schema);
  const listed = choices.map(asText).filter((each) => each !== usual || each === asText(value ?? undefined));
  return (
    <select
      aria-label={label}
      value={asText(value ?? undefined)}
      onChange={({ target }) => onChange(choices.find((each) => asText(each) === target.value))}
    >
      <option value="">{usual && `${usual} (default)`}</option>
      {listed.map((choice) => (
        <option key={choice} value={choice}>
          {choice}
        </option>
      ))}
    </select>
  );
}
