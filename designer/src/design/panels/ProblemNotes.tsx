import { explain, type Problem } from "../job/types";

export const toneOf = (problem: Problem) => (problem.severity === "error" ? "tone-danger" : "tone-warning");
export const keyOf = (problem: Problem) => `${problem.file}:${problem.line}:${problem.column}:${problem.message}`;

export function ProblemNotes({ problems }: { problems: Problem[] }) {
  return problems.map((problem) => (
    <p key={keyOf(problem)} className={`problem-note ${toneOf(problem)}`}>
      {explain(problem)}
    </p>
  ));
}
