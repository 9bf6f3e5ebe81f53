// Colours only. What code means is for the check to say.
import { StreamLanguage } from "@codemirror/language";

type Rule = [pattern: RegExp, tag: string | null];

const words = (list: string, flags = "") => new RegExp(`^(?:${list.replaceAll(" ", "|")})\\b`, flags);

const VALUES: Rule[] = [
  [/^"(?:[^"\\]|\\.)*"?|^'[^']*'?/, "string"],
  [/^\$\{[^}]*\}|^\$\w+(?:\.\w+)*/, "variableName.special"],
  [/^\d[\w.]*/, "number"],
];

function language(rules: Rule[]) {
  return StreamLanguage.define({
    token(stream) {
      const rule = rules.find(([pattern]) => stream.match(pattern));
      if (!rule && !stream.match(/^\w+/)) stream.next();
      return rule?.[1] ?? null;
    },
  });
}

const CTL_WORDS =
  "function return if else for foreach while do switch case default break continue try catch import const true false null " +
  "and or not void boolean integer long number decimal string date byte variant map ALL OK SKIP STOP";
const SQL_WORDS =
  "select from where join left right inner outer on group order by having limit insert into values update set delete " +
  "create drop table as and or not null in is distinct union with case when then else end";

/** By the role of the setting. */
export const LANGUAGES = {
  ctl: language([
    [/^\/\/.*|^\/\*.*?\*\//, "comment"],
    ...VALUES,
    [words(CTL_WORDS), "keyword"],
    [/^\w+(?=\()/, "variableName.function"],
  ]),
  sql: language([[/^--.*/, "comment"], ...VALUES, [words(SQL_WORDS, "i"), "keyword"]]),
  script: language([[/^#.*/, "comment"], ...VALUES]),
};

export type CodeRole = keyof typeof LANGUAGES;

export const isCodeRole = (role: unknown): role is CodeRole => Object.hasOwn(LANGUAGES, String(role));
