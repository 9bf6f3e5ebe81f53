import { useCallback, useEffect, useReducer } from "react";
import { request } from "../../api/client";
import type { Checked, Draft, Problem } from "../job/types";
import { offsetOf, pathAt } from "../text/keys";
import { useAnswer } from "./useAnswer";

/** A problem that the check gives only a line shows on the edge, component or setting that is written there. */
function located(problem: Problem, { path, text, inside }: Draft): Problem {
  if (problem.file !== path || problem.code === "bad-json") return problem;
  const keys = pathAt(text, offsetOf(text, problem.line, problem.column)).slice(3 * inside.length);
  const [section, key] = keys;
  if (section === "edges" && typeof key === "number") return { ...problem, edge: key };
  return section === "components" && typeof key === "string"
    ? { ...problem, component: problem.component ?? key }
    : { ...problem, keys };
}

export function useCheck(draft: Draft, mayEdit: boolean) {
  const [round, checkAgain] = useReducer((count: number) => count + 1, 0);
  // Child jobs, code files and plugins may have been edited in another window.
  useEffect(() => {
    addEventListener("focus", checkAgain);
    return () => removeEventListener("focus", checkAgain);
  }, []);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round asks again
  const ask = useCallback(async () => {
    const query = new URLSearchParams([["path", draft.path], ...draft.inside.map((id) => ["inside", id])]);
    const checked = await (mayEdit
      ? request<Checked>("POST", "/api/design/check", draft)
      : request<Checked>("GET", `/api/design/check?${query}`));
    return { ...checked, problems: checked.problems.map((each) => located(each, draft)) };
  }, [draft, mayEdit, round]);
  return { ...useAnswer(ask), checkAgain };
}
