import { type Node, parseTree } from "jsonc-parser";
import { isObject, type Json, type JsonObject, parseJson } from "./json";
import { type Place, render, type Style, styleOf } from "./render";

/** An entry of a container as it is to be. `old` is the index of the child whose text it starts from. */
interface Entry {
  key: string | number;
  value: Json;
  old?: number;
}

const endOf = (node: Node) => node.offset + node.length;
const valueNode = (child: Node) => (child.type === "property" ? (child.children?.[1] ?? child) : child);
const keyOf = (property: Node): string => property.children?.[0]?.value;

/** The text of a JSON document that holds `value`, and differs from `text` as little as it can. */
export function rewrite(text: string, value: Json): string {
  const root = parseTree(text) as Node;
  const written = new Rewriter(text, styleOf(text)).write(root, value, { margin: "", path: [] });
  return text.slice(0, root.offset) + written + text.slice(endOf(root));
}

class Rewriter {
  constructor(
    private readonly text: string,
    private readonly style: Style,
  ) {}

  write(node: Node, value: Json, place: Place): string {
    if (this.spelling(node) === JSON.stringify(value)) return this.source(node);
    const entries = this.entries(node, value);
    return entries?.length && node.children?.length
      ? this.refill(node, entries, place)
      : render(value, place, this.style);
  }

  private source(node: Node) {
    return this.text.slice(node.offset, endOf(node));
  }

  /** Equal for equal values, however they are written. */
  private spelling(node: Node) {
    return JSON.stringify(parseJson(this.source(node)));
  }

  private entries(node: Node, value: Json): Entry[] | undefined {
    if (node.type === "array" && Array.isArray(value)) return this.items(node.children ?? [], value);
    if (node.type === "object" && isObject(value)) return this.properties(node.children ?? [], value);
  }

  /** Old keys keep their order. A new one goes before the old key that follows it in `object`. */
  private properties(children: Node[], object: JsonObject): Entry[] {
    const last = new Map(children.map((child, index) => [keyOf(child), index]));
    const before = new Map<string, Entry[]>();
    let added: Entry[] = [];
    for (const [key, value] of Object.entries(object)) {
      if (last.has(key)) {
        before.set(key, added);
        added = [];
      } else added.push({ key, value });
    }
    const kept = children.flatMap((child, old): Entry[] => {
      const key = keyOf(child);
      if (!Object.hasOwn(object, key)) return [];
      // The first of a repeated key is left for the check to report.
      if (last.get(key) !== old) return [{ key, value: parseJson(this.source(valueNode(child))), old }];
      return [...(before.get(key) ?? []), { key, value: object[key], old }];
    });
    return [...kept, ...added];
  }

  /** An item starts from an equal one, or else from a leftover in the same place. */
  private items(children: Node[], list: Json[]): Entry[] {
    const equals = new Map<string, number[]>();
    for (const [index, spelling] of children.map((child) => this.spelling(child)).entries()) {
      equals.set(spelling, [...(equals.get(spelling) ?? []), index]);
    }
    const entries = list.map((value, key): Entry => ({ key, value, old: equals.get(JSON.stringify(value))?.shift() }));
    const leftovers = new Set([...equals.values()].flat());
    let next = 0;
    for (const entry of entries) {
      if (entry.old === undefined && leftovers.delete(next)) entry.old = next;
      if (entry.old !== undefined) next = entry.old + 1;
    }
    return entries;
  }

  private refill(node: Node, entries: Entry[], place: Place): string {
    const children = node.children ?? [];
    const last = children.at(-1) as Node;
    const gaps = children.map((child, index) => {
      const previous = children[index - 1];
      return this.text.slice(previous ? endOf(previous) : node.offset + 1, child.offset);
    });
    const opening = gaps[0] ?? "";
    const usualGap = gaps.length > 1 ? (gaps.at(-1) as string) : `,${opening || " "}`;
    // The entries of a section are of one kind, so a new one is written as the others are.
    const isTerse =
      place.path.length === 1 &&
      children.every((child) => valueNode(child).children?.length && !this.source(child).includes("\n"));
    const isSpread = place.path.length === 1 && this.source(last).includes("\n");
    const parts = entries.map((entry, position) => {
      const gap = position === 0 ? opening : entry.old ? (gaps[entry.old] as string) : usualGap;
      const child = children[entry.old ?? -1];
      const inner: Place = {
        margin: /\n([ \t]*)$/.exec(gap)?.[1] ?? place.margin,
        path: [...place.path, entry.key],
        spread: opening.includes("\n") ? undefined : false,
      };
      if (child) {
        const old = valueNode(child);
        return gap + this.text.slice(child.offset, old.offset) + this.write(old, entry.value, inner);
      }
      if (isTerse || isSpread) inner.spread ??= isSpread;
      const label = typeof entry.key === "string" ? `${JSON.stringify(entry.key)}: ` : "";
      return gap + label + render(entry.value, inner, this.style);
    });
    return this.text[node.offset] + parts.join("") + this.text.slice(endOf(last), endOf(node));
  }
}
