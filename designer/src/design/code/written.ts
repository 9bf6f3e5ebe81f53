import { asObject, asText, type Json } from "../text/json";

/** The path of code that is written as {"file": path}. */
export const fileOf = (value: Json) => asText(asObject(value).file) || undefined;

export const codeOf = (value: Json) => (Array.isArray(value) ? value.map(asText).join("\n") : asText(value));

/** Code keeps the form that it had. Only a string of one line that grows becomes a list of lines. */
export function writtenAs(code: string, before: Json): Json {
  if (code === "") return undefined;
  const isList = Array.isArray(before) || (code.includes("\n") && !asText(before).includes("\n"));
  return isList ? code.split("\n") : code;
}

export const withPlainLineEnds = (text: string) => text.replaceAll("\r\n", "\n");

/** Where a new statement belongs: before the `return` that ends transform() or the bare statements. */
function insertionLine(lines: string[]): number {
  const start = lines.findIndex((line) => /function\s+\w+\s+transform\b/.test(line));
  const next = lines.findIndex((line, index) => index > start && /^\s*function\b/.test(line));
  const body = start < 0 || next < 0 ? lines : lines.slice(0, next);
  const last = body.findLastIndex((line) => line.trim() !== "" && line.trim() !== "}");
  return /^\s*return\b/.test(body[last] ?? "") ? last : body.findLastIndex((line) => line.trim() !== "") + 1;
}

/** Replaces the one line that assigns `target`, or else adds one. */
export function withAssignment(code: string, target: string, source: string): string {
  const lines = code.split("\n");
  const assigns = (line: string) => line.split("=")[0]?.trim() === target && /^[^;]*;\s*$/.test(line);
  const isReplaced = !target.endsWith("*") && lines.filter(assigns).length === 1;
  const at = isReplaced ? lines.findIndex(assigns) : insertionLine(lines);
  const statement = `${/^\s*/.exec(lines[at] ?? "")?.[0]}${target} = ${source};`;
  return code.trim() ? lines.toSpliced(at, isReplaced ? 1 : 0, statement).join("\n") : statement;
}
