export type Json = unknown;
export type JsonObject = Record<string, Json>;

// TypeScript's library does not declare these yet, and older browsers lack them.
const exact = JSON as { rawJSON?: (text: string) => object; isRawJSON?: (value: unknown) => boolean };

function keepLongNumbers(_: string, value: unknown, context?: { source?: string }) {
  const isRounded = typeof value === "number" && /\d{16}/.test(context?.source ?? "");
  return isRounded && context?.source && exact.rawJSON ? exact.rawJSON(context.source) : value;
}

/** Undefined if the text is not JSON. A number too long for JavaScript is written back as it was. */
export function parseJson(text: string): Json {
  try {
    return JSON.parse(text, /\d{16}/.test(text) ? keepLongNumbers : undefined);
  } catch {
    return undefined;
  }
}

export function isObject(value: Json): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !exact.isRawJSON?.(value);
}

export const isContainer = (value: Json) => Array.isArray(value) || isObject(value);
export const asObject = (value: Json): JsonObject => (isObject(value) ? value : {});
export const asList = (value: Json): Json[] => (Array.isArray(value) ? value : []);
export const asText = (value: Json): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** A copy with one key changed. Undefined removes it. */
export function withKey(object: JsonObject, key: string, value: Json): JsonObject {
  return Object.fromEntries(Object.entries({ ...object, [key]: value }).filter(([, item]) => item !== undefined));
}

/** `stem`, or else the first of `stem2`, `stem3` and so on that is free. */
export function freeName(stem: string, taken: JsonObject): string {
  let name = stem;
  for (let number = 2; Object.hasOwn(taken, name); number++) name = `${stem.replace(/\d+$/, "")}${number}`;
  return name;
}
