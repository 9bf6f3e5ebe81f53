import { Plus, X } from "lucide-react";
import { useState } from "react";
import { Button, IconButton } from "../../ui/Button";
import { asObject, freeName, type JsonObject, withKey } from "../text/json";
import { CheckInput, ChoiceInput, type InputProps, JsonInput, LinesInput, TextInput } from "./inputs";
import { NameInput } from "./NameInput";
import { optionsOf, type Widget, widgetFor } from "./schemas";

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

function GroupInput({ label, schema, value, onChange }: InputProps) {
  const properties = optionsOf(schema).find((each) => each.properties)?.properties ?? {};
  // The defaults of its parts apply only once one of them is set.
  const isOff = value === undefined && schema.default === null;
  return (
    <div className="group">
      {Object.entries(properties).map(([key, part]) => (
        <div key={key} title={part.description}>
          <span className="muted clip">{key}</span>
          <ValueInput
            label={`${label} ${key}`}
            schema={isOff && part.type !== "boolean" ? { ...part, default: null } : part}
            value={asObject(value)[key]}
            onChange={(item) => onChange(unlessEmpty(withKey(asObject(value), key, item)))}
          />
        </div>
      ))}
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
