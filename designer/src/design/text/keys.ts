import { findNodeAtLocation, getLocation, type JSONPath, type Node, parseTree } from "jsonc-parser";

function propertyAt(text: string, path: JSONPath): Node | undefined {
  const root = parseTree(text);
  return root && findNodeAtLocation(root, path)?.parent;
}

export const offsetOfKey = (text: string, path: JSONPath) => propertyAt(text, path)?.offset;

export function renameKey(text: string, path: JSONPath, name: string): string {
  const key = propertyAt(text, path)?.children?.[0];
  return key ? text.slice(0, key.offset) + JSON.stringify(name) + text.slice(key.offset + key.length) : text;
}

/** Swaps a key and its value with those before them. */
export function moveKeyUp(text: string, path: JSONPath): string {
  const lower = propertyAt(text, path);
  const siblings = lower?.parent?.children ?? [];
  const upper = lower && siblings[siblings.indexOf(lower) - 1];
  if (!upper) return text;
  const [a, b, c, d] = [upper.offset, upper.offset + upper.length, lower.offset, lower.offset + lower.length];
  return text.slice(0, a) + text.slice(c, d) + text.slice(b, c) + text.slice(a, b) + text.slice(d);
}

/** An object's keys as they are written. JavaScript would put those that are numbers first. */
export function keysAt(text: string, path: JSONPath): string[] {
  const root = parseTree(text);
  const object = root && findNodeAtLocation(root, path);
  return object?.type === "object" ? [...new Set(object.children?.map((each) => each.children?.[0]?.value))] : [];
}

/** Lines and columns count from 1, and columns in characters, as in diagnostics. */
export function offsetOf(text: string, line: number, column: number): number {
  const lines = text.split("\n", line);
  const start = [...(lines.pop() ?? "")].slice(0, column - 1).join("");
  return [...lines, start].join("\n").length;
}

export const pathAt = (text: string, offset: number): JSONPath => getLocation(text, offset).path;
