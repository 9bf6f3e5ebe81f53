import { Plus, X } from "lucide-react";
import { useState } from "react";
import { Button, IconButton } from "../../ui/Button";
import type { Schema } from "../job/types";
import { ProblemNotes } from "../panels/ProblemNotes";
import { asList, asObject, asText, freeName, type Json, type JsonObject, withKey } from "../text/json";
import { Fold } from "./Fold";
import { CheckInput, ChoiceInput, type InputProps, JsonInput, LinesInput, TextInput } from "./inputs";
import { Description, RequiredMark } from "./labels";
import { NameInput } from "./NameInput";
import { kindOf, kindsOf, optionsOf, type Widget, widgetFor } from "./schemas";

const unlessEmpty = (object: JsonObject) => (Object.keys(object).length ? object : undefined);

function PairsInput({ label, schema, value, onChange }: InputProps) {
  const pairs = Object.entries(asObject(value));
  const extra = optionsOf(schema).find((each) => each.type === "object")?.additionalProperties;
  const put = (key: string, item: unknown) => onChange(unlessEmpty(withKey(asObject(value), key, item)));
  const rename = (key: string, name: string) =>
    onChange(Object.fromEntries(pairs.map(([old, item]) => [old === key ? name : old, item])));
  return (
    <div className="field">
      {pairs.map(([key, item], index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a row keeps the focus while its name changes
        <div key={index} className="row pair">
          <NameInput
            label={`Name in ${label}`}
            name={key}
            taken={pairs.map(([name]) => name)}
            onRename={(name) => rename(key, name)}
          />
          <TextInput
            label={`${label} ${key}`}
            schema={typeof extra === "object" ? extra : { type: typeof item }}
            value={item}
            onChange={(typed) => put(key, typed ?? "")}
          />
          <IconButton label={`Remove ${key}`} icon={X} onClick={() => put(key, undefined)} />
        </div>
      ))}
      <Button
        kind="quiet"
        className="adder"
        icon={Plus}
        aria-label={`Add to ${label}`}
        onClick={() => put(freeName("name", asObject(value)), "")}
      >
        Add
      </Button>
    </div>
  );
}

function Parts({ label, schema, value, onChange, keys, explains }: InputProps & { keys: string[]; explains: boolean }) {
  return (
    <div className="group">
      {keys.map((key) => {
        const part = schema.properties?.[key] ?? {};
        return (
          <div key={key} title={part.description}>
            <span className="muted clip">
              {key}
              {schema.required?.includes(key) && <RequiredMark />}
            </span>
            <ValueInput
              label={`${label} ${key}`}
              schema={part}
              value={asObject(value)[key]}
              onChange={(item) => onChange(withKey(asObject(value), key, item))}
            />
            {explains && <Description text={part.description} />}
          </div>
        );
      })}
    </div>
  );
}

function GroupInput({ label, schema, value, onChange }: InputProps) {
  const group = optionsOf(schema).find((each) => each.properties) ?? {};
  const short = schema["x-short"];
  // The defaults of its parts apply only once one of them is set.
  const isOff = value === undefined && schema.default === null;
  const parts = Object.entries(group.properties ?? {}).map(([key, part]): [string, Schema] => [
    key,
    isOff && part.type !== "boolean" ? { ...part, default: null } : part,
  ]);
  const put = (object: JsonObject) =>
    onChange(short && Object.keys(object).join() === short ? object[short] : unlessEmpty(object));
  return (
    <Parts
      label={label}
      schema={{ ...group, properties: Object.fromEntries(parts) }}
      value={short && typeof value === "string" ? { [short]: value } : value}
      onChange={(object) => put(asObject(object))}
      keys={parts.map(([key]) => key)}
      explains={!isOff}
    />
  );
}

const nameOfKind = ({ properties }: Schema) => asText(properties?.type?.const);
const withRequired = ({ required = [], properties }: Schema, fill: (part?: Schema) => Json) =>
  Object.fromEntries(required.map((key) => [key, fill(properties?.[key])]));

/** What it requires and what is set come first, and the rest is folded. */
function Item({ label, schema, value, onChange, problems = [] }: InputProps) {
  const [first] = useState(() => new Set([...(schema.required ?? []), ...Object.keys(asObject(value))]));
  const all = Object.entries(schema.properties ?? {}).flatMap(([key, part]) => ("const" in part ? [] : [key]));
  const rest = all.filter((key) => !first.has(key));
  const count = rest.filter((key) => key in asObject(value)).length;
  // An emptied key stays if it is required, as it tells the item's kind.
  const put = (item: Json) => onChange({ ...withRequired(schema, () => ""), ...asObject(item) });
  const parts = (keys: string[]) => <Parts {...{ label, schema, value, keys }} onChange={put} explains />;
  return (
    <div className="card list-item field">
      <div className="row">
        <span className="field-label grow">{nameOfKind(schema)}</span>
        <IconButton label={`Remove ${label}`} icon={X} onClick={() => onChange(undefined)} />
      </div>
      {parts([...first].filter((key) => all.includes(key)))}
      <ProblemNotes problems={problems} />
      {rest.length > 0 && (
        <Fold title="More" note={count ? `${count} set` : undefined}>
          {parts(rest)}
        </Fold>
      )}
    </div>
  );
}

function ListInput({ label, schema, value, onChange, problems }: InputProps) {
  const [items, kinds] = [asList(value), kindsOf(schema)];
  const put = (changed: Json[]) => onChange(changed.length ? changed : undefined);
  return (
    <div className="field">
      {items.map((item, index) => (
        <Item
          // biome-ignore lint/suspicious/noArrayIndexKey: items have no ids, so all start anew when their number changes
          key={`${index}/${items.length}`}
          label={`${label} ${index + 1}`}
          schema={kindOf(kinds, item) ?? {}}
          value={item}
          onChange={(changed) => put(changed === undefined ? items.toSpliced(index, 1) : items.with(index, changed))}
          problems={problems?.filter(({ keys }) => keys?.[1] === index)}
        />
      ))}
      <div className="row">
        {kinds.map((kind) => (
          <Button
            key={nameOfKind(kind)}
            kind="quiet"
            className="adder"
            icon={Plus}
            aria-label={["Add", nameOfKind(kind), "to", label].filter(Boolean).join(" ")}
            onClick={() => put([...items, withRequired(kind, (part) => part?.examples?.[0] ?? "")])}
          >
            {nameOfKind(kind) || "Add"}
          </Button>
        ))}
      </div>
    </div>
  );
}

const INPUTS: Record<Widget, (props: InputProps) => React.ReactNode> = {
  check: CheckInput,
  choice: ChoiceInput,
  text: TextInput,
  lines: LinesInput,
  pairs: PairsInput,
  group: GroupInput,
  list: ListInput,
  json: JsonInput,
};

export function ValueInput(props: InputProps) {
  // Once typed into, a field must not turn into another kind under the cursor.
  const [held, hold] = useState<Widget>();
  const widget = widgetFor(props.schema, props.value);
  const Input = INPUTS[held ?? widget];
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it only follows the focus of the field inside
    <div className="value" onFocus={() => hold(held ?? widget)} onBlur={() => hold(undefined)}>
      <Input {...props} />
    </div>
  );
}
