import { CircleAlert, CircleCheck } from "lucide-react";
import { explain, type Problem } from "../job/types";
import { useDesign } from "../state/design";
import { keyOf, toneOf } from "./ProblemNotes";

export function ProblemList({ onShow }: { onShow: (problem: Problem) => void }) {
  const { problems, check, file } = useDesign();
  const subject = ({ component, setting, file: name, line }: Problem) =>
    [component, setting, name === file.path ? !component && `line ${line}` : `${name}:${line}`]
      .filter(Boolean)
      .join(" · ");
  return (
    <section className="problems" aria-label="Problems" aria-busy={!check.isCurrent}>
      {check.error && (
        <p className="row tone-danger">
          <CircleAlert />
          The job could not be checked. {check.error.message}
        </p>
      )}
      {!check.error && problems.length === 0 && (
        <p className="row tone-ok muted">
          {check.data ? (
            <>
              <CircleCheck />
              No problems
            </>
          ) : (
            "Checking…"
          )}
        </p>
      )}
      {problems.map((problem) => (
        <button
          key={keyOf(problem)}
          type="button"
          className={`row ${toneOf(problem)}`}
          title={explain(problem)}
          onClick={() => onShow(problem)}
        >
          <CircleAlert aria-label={problem.severity} />
          <b>{subject(problem)}</b>
          <span className="clip">{explain(problem)}</span>
        </button>
      ))}
    </section>
  );
}
