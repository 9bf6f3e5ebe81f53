import type { Schema } from "../job/types";
import { asList, isContainer, isObject, type Json } from "../text/json";

/** The alternatives that a schema allows, each of one type, but for null. */
export function optionsOf(schema: Schema): Schema[] {
  const options =
    schema.anyOf ?? schema.oneOf ?? (Array.isArray(schema.type) && schema.type.map((type) => ({ ...schema, type })));
  return options ? options.flatMap(optionsOf) : schema.type === "null" ? [] : [schema];
}

export const allows = (schema: Schema, ...types: string[]) =>
  optionsOf(schema).some(({ type }) => types.includes(String(type)));
export const roleOf = (schema: Schema) => [schema, ...optionsOf(schema)].find((each) => each["x-role"])?.["x-role"];

const isSimple = (schema: Schema | boolean | undefined) =>
  typeof schema !== "object" || !allows(schema, "object", "array");

/** Every value that it allows, if they can be listed. */
export function choicesOf(schema: Schema): Json[] | undefined {
  const lists = optionsOf(schema).map(
    (each) => each.enum ?? ("const" in each ? [each.const] : each.type === "boolean" && [true, false]),
  );
  return lists.every(Boolean) ? lists.flat() : undefined;
}

/** Typed text is a number or a truth value only where one is allowed, and is spelt exactly so. */
export function fromText(text: string, schema: Schema): Json {
  if (allows(schema, "integer", "number") && Number.isFinite(Number(text)) && String(Number(text)) === text)
    return Number(text);
  return allows(schema, "boolean") && /^(true|false)$/.test(text) ? text === "true" : text;
}

/** The kinds of object that a list holds, if it holds nothing else. */
export function kindsOf(schema: Schema): Schema[] {
  const kinds = optionsOf(schema).flatMap(({ items }) => (items ? optionsOf(items) : []));
  return kinds.every(({ properties }) => properties) ? kinds : [];
}

/** The one kind that has a field for each key of an item, so that a form would hide none of them. */
export function kindOf(kinds: Schema[], item: Json): Schema | undefined {
  const fitting = kinds.filter(
    ({ properties = {} }) => isObject(item) && Object.keys(item).every((key) => key in properties),
  );
  return fitting.length === 1 ? fitting[0] : undefined;
}

export type Widget = "check" | "choice" | "text" | "lines" | "pairs" | "group" | "list" | "json";

/** The value has a say too: one that the schema does not expect, such as a parameter, must still be shown. */
export function widgetFor(schema: Schema, value: Json): Widget {
  const isUnset = value === undefined || value === null;
  const choices = choicesOf(schema);
  if (choices && (isUnset || choices.includes(value))) {
    return choices.length === 2 && typeof schema.default === "boolean" ? "check" : "choice";
  }
  const [list, object] = ["array", "object"].map((type) => optionsOf(schema).find((each) => each.type === type));
  const isFlat = !Object.values(isContainer(value) ? (value as object) : {}).some(isContainer);
  if (schema["x-short"] && typeof value === "string") return "group";
  if (object && (isObject(value) || (isUnset && !list && !allows(schema, "string")))) {
    if (object.properties) return "group";
    return isFlat && isSimple(object.additionalProperties) && roleOf(schema) !== "inline" ? "pairs" : "json";
  }
  const kinds = kindsOf(schema);
  if (kinds.length && (isUnset || Array.isArray(value)) && asList(value).every((item) => kindOf(kinds, item)))
    return "list";
  if (list && !isObject(value)) return isFlat && isSimple(list.items) ? "lines" : "json";
  // A field of one line would drop line breaks, and hide tabs.
  return isContainer(value) || (typeof value === "string" && /[\n\r\t]/.test(value)) ? "json" : "text";
}
