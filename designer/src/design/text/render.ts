import { isContainer, type Json, type JsonObject } from "./json";

const LINE_WIDTH = 110;

export interface Style {
  lineEnd: string;
  indent: string;
}

/** Where a value is to be written. */
export interface Place {
  /** The indentation of its line. */
  margin: string;
  path: (string | number)[];
  /** Whether it takes several lines, if its neighbours settle that. */
  spread?: boolean;
}

export function styleOf(text: string): Style {
  return { lineEnd: text.includes("\r\n") ? "\r\n" : "\n", indent: /\n([ \t]+)\S/.exec(text)?.[1] ?? "  " };
}

function entriesOf(value: Json): [label: string, key: string | number, item: Json][] {
  if (Array.isArray(value)) return value.map((item, index) => ["", index, item]);
  return Object.entries(value as JsonObject).map(([key, item]) => [`${JSON.stringify(key)}: `, key, item]);
}

const brackets = (value: Json, inside: string) => (Array.isArray(value) ? `[${inside}]` : `{${inside}}`);

export function oneLine(value: Json): string {
  if (!isContainer(value)) return JSON.stringify(value);
  return brackets(
    value,
    entriesOf(value)
      .map(([label, , item]) => label + oneLine(item))
      .join(", "),
  );
}

/** A job's sections, its components and its records grow, so they get a line for each entry from the start. */
const willGrow = ({ path }: Place) =>
  path.length < 2 || (path.length === 2 && ["components", "records"].includes(String(path[0])));

const isCode = (value: Json) =>
  Array.isArray(value) && value.some((line) => typeof line === "string" && /^$|\s/.test(line));

export function render(value: Json, place: Place, style: Style): string {
  const line = oneLine(value);
  const spread = place.spread ?? (willGrow(place) || isCode(value) || place.margin.length + line.length > LINE_WIDTH);
  if (!spread || !isContainer(value) || line.length === 2) return line;
  const margin = place.margin + style.indent;
  const lines = entriesOf(value).map(
    ([label, key, item]) =>
      style.lineEnd + margin + label + render(item, { margin, path: [...place.path, key] }, style),
  );
  return brackets(value, lines.join(",") + style.lineEnd + place.margin);
}
