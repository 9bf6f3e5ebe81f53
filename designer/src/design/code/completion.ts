import type { Completion, CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import type { Checked, CtlFunction, Scope, TypedField } from "../job/types";
import type { CodeRole } from "./languages";

export interface Vocabulary {
  role: CodeRole;
  checked?: Checked;
  scope?: Scope;
  functions?: CtlFunction[];
}

const named = (fields: TypedField[] | null | undefined, spell: (name: string) => string): Completion[] =>
  (fields ?? []).map(({ name, type }) => ({ label: spell(name), detail: type }));

function references({ role, checked, scope }: Vocabulary): Completion[] {
  const slots = [...(scope?.reads ?? []), ...(scope?.writes ?? [])];
  return [
    ...slots.flatMap(({ reference, fields }) => named(fields, (name) => `${reference}.${name}`)),
    ...named(checked?.parameters, (name) => (role === "script" ? `$${name}` : `\${${name}}`)),
  ];
}

function wordsOfCtl({ checked, functions = [] }: Vocabulary): Completion[] {
  return [
    ...named(checked?.dictionary, (name) => `dictionary.${name}`),
    ...functions.map(({ name, signatures, summary }) => ({
      label: name,
      detail: signatures[0]?.replace(/^[^(]*/, ""),
      info: [...signatures, summary].join("\n"),
    })),
  ];
}

export function complete(context: CompletionContext, vocabulary: Vocabulary): CompletionResult | null {
  const reference = context.matchBefore(/\$\{?[\p{L}\w.]*/u);
  if (reference) {
    // The editor has closed the brace already.
    const isClosed = reference.text.startsWith("${") && context.state.sliceDoc(context.pos, context.pos + 1) === "}";
    const options = references(vocabulary).map((each) =>
      isClosed ? { ...each, apply: each.label.replace(/\}$/, "") } : each,
    );
    return { from: reference.from, options };
  }
  if (vocabulary.role !== "ctl" || context.tokenBefore(["string", "comment"])) return null;
  const word = context.matchBefore(/dictionary\.\w*|[a-zA-Z_]\w*/);
  if (word) return { from: word.from, options: wordsOfCtl(vocabulary) };
  return context.explicit
    ? { from: context.pos, options: [...references(vocabulary), ...wordsOfCtl(vocabulary)] }
    : null;
}
