import type { Diagnostic } from "../api/client";
import { Choice } from "../ui/Choice";
import { Field } from "../ui/Field";
import { asText } from "./model";

export interface Input {
  name: string;
  type: string;
  default: unknown;
  required: boolean;
  secure: boolean;
  description: string;
  declared: boolean;
  settable: boolean;
}

export interface JobInterface {
  path: string;
  description: string;
  parameters: Input[];
  dictionary: Input[];
  profiles: string[];
  diagnostics: Diagnostic[];
}

/** What the user has typed, by name. */
export type Typed = Record<string, string>;

const defaultText = (input: Input) => (input.default === null ? "" : asText(input.default));
const typedFor = (typed: Typed, { name }: Input) => (Object.hasOwn(typed, name) ? typed[name] : undefined);

/** The values to send. An emptied field means its default, unless it is plain text, which may be empty. */
export function changedValues(inputs: Input[], typed: Typed): Typed {
  const changed = inputs.flatMap((input) => {
    const text = typedFor(typed, input) ?? defaultText(input);
    const isGiven = text !== defaultText(input) && (text !== "" || input.type === "string");
    return isGiven && input.settable ? [[input.name, text]] : [];
  });
  return Object.fromEntries(changed);
}

const EXAMPLES: Record<string, string> = { date: "2024-06-01 05:30", list: '["a", "b"]', map: '{"key": "value"}' };

function hintOf({ type, required, secure, settable, description }: Input): string {
  const notes = [
    type,
    required && "required",
    secure && "secure, never stored",
    !settable && "only an admin may set it",
  ];
  return [...notes, description].filter(Boolean).join(" · ");
}

function ValueField({ input, text, onChange }: { input: Input; text: string; onChange: (text: string) => void }) {
  const [label, hint] = [input.name, hintOf(input)];
  if (input.type === "boolean" && !input.secure) {
    const none = input.default === null ? "Not set" : undefined;
    return <Choice {...{ label, hint, none, onChange }} options={["true", "false"]} value={text} />;
  }
  const example = input.type === "string" ? "" : defaultText(input) || EXAMPLES[input.type.replace(/\W.*/, "")];
  const Control = defaultText(input).includes("\n") ? "textarea" : "input";
  return (
    <Field label={label} hint={hint}>
      <Control
        type={input.secure ? "password" : undefined}
        autoComplete={input.secure ? "new-password" : "off"}
        spellCheck={false}
        required={input.required}
        placeholder={example}
        value={text}
        onChange={(event) => onChange(event.target.value)}
      />
    </Field>
  );
}

interface Props {
  title?: string;
  inputs: Input[];
  typed: Typed;
  onChange: (typed: Typed) => void;
}

export function ValueFields({ title, inputs, typed, onChange }: Props) {
  if (inputs.length === 0) return null;
  return (
    <section className="stack">
      {title && <h3>{title}</h3>}
      <div className="value-fields">
        {inputs.map((input) => (
          <fieldset key={input.name} disabled={!input.settable}>
            <ValueField
              input={input}
              text={typedFor(typed, input) ?? defaultText(input)}
              onChange={(text) => onChange({ ...typed, [input.name]: text })}
            />
          </fieldset>
        ))}
      </div>
    </section>
  );
}
