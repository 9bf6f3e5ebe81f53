import { expect, test } from "vitest";
import { withValue } from "../job/changes";
import { asObject, type Json, parseJson } from "./json";
import { rewrite } from "./rewrite";

const examples = import.meta.glob<string>("../../../../graphs/**/*.json", {
  query: "?raw",
  import: "default",
  eager: true,
});

const set = (text: string, path: string, value: Json) =>
  rewrite(text, withValue(asObject(parseJson(text)), path.split("."), value));

test("an unchanged value leaves every example as it is", () => {
  expect(Object.keys(examples).length).toBeGreaterThan(5);
  for (const text of Object.values(examples)) expect(rewrite(text, parseJson(text))).toBe(text);
});

test.each([
  ['{"a":1.0,  "b" : "\\u00e9", "c": 1}', "c", 2, '{"a":1.0,  "b" : "\\u00e9", "c": 2}'],
  ['{\r\n\t"a": {\r\n\t\t"b": 1\r\n\t}\r\n}', "a.c", 2, '{\r\n\t"a": {\r\n\t\t"b": 1,\r\n\t\t"c": 2\r\n\t}\r\n}'],
  ['{\n  "a": {"b": 1}\n}\n', "a.c", [1, 2], '{\n  "a": {"b": 1, "c": [1, 2]}\n}\n'],
  ['{\n  "a": 1,\n  "b": 2\n}', "a", undefined, '{\n  "b": 2\n}'],
  ['{"a": {"9": 1, "2": 1, "x": 9007199254740993}}', "a.2", 5, '{"a": {"9": 1, "2": 5, "x": 9007199254740993}}'],
  [
    '{"a": [{"n":1}, {"n" :2}, {"n":  3}]}',
    "a",
    [{ n: 1 }, { n: 4 }, { n: 3 }],
    '{"a": [{"n":1}, {"n" :4}, {"n":  3}]}',
  ],
  ['{"a": [{"n":1}, {"n" :2}, {"n":  3}]}', "a", [{ n: 3 }], '{"a": [{"n":  3}]}'],
  ['{"k": 1, "k": 2, "a": 1}', "a", 2, '{"k": 1, "k": 2, "a": 2}'],
])("%j keeps its style when %s is set", (text, path, value, expected) => {
  expect(set(text, path, value)).toBe(expected);
});

test("any text can be rewritten to hold any value", () => {
  let seed = 1;
  const below = (limit: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const some = (depth: number) => Array.from({ length: below(5) }, () => random(depth - 1));
  const object = (depth: number) => Object.fromEntries(some(depth).map((item) => ["ab12"[below(4)], item]));
  const random = (depth: number): Json =>
    depth && below(3) ? (below(2) ? some(depth) : object(depth)) : [null, 1, 'x"\n', true][below(4)];
  for (let round = 0; round < 3000; round++) {
    const wanted = object(4);
    expect(JSON.parse(rewrite(JSON.stringify(object(4), null, below(3)), wanted))).toEqual(wanted);
  }
});
