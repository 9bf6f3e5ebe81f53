import { useEffect, useState } from "react";
import { jobUrl, type Refusal, request, withQuery } from "../api/client";
import { useGet } from "../api/hooks";
import type { CanvasNode } from "../canvas/model";
import { Button } from "../ui/Button";
import { Choice } from "../ui/Choice";
import { Dialog } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { type Run, runUrl, type Values } from "./model";
import { PlanTable } from "./PlanTable";
import type { Planned } from "./plan";
import { Refused, useSubmission } from "./submission";
import { changedValues, type Input, type JobInterface, type Typed, ValueFields } from "./ValueFields";

const TYPING_MS = 350;
const NAMED_EDITS = 8;
const IN_DOUBT: Record<string, string> = {
  rerun: "They took no effect: run them again",
  skip: "They took effect: count them as done",
};

interface Plan {
  plan: Planned[];
  edits: string[];
  obstacles: Refusal[];
  needs: string[];
  inDoubt: boolean;
}

/** The dry run for a request. `needs` and `doubt` stay once asked, since an answer takes them out of the plan. */
function usePlan(run: Run, body: string) {
  const [state, setState] = useState<{ body?: string; plan?: Plan; error?: Error; needs: string[]; doubt?: string }>({
    needs: [],
  });
  useEffect(() => {
    const controller = new AbortController();
    const ask = () =>
      request<Plan>("POST", `${runUrl(run.runId)}/resume/plan`, JSON.parse(body), controller.signal).then(
        (plan) =>
          setState((last) => ({
            body,
            plan,
            needs: [...new Set([...last.needs, ...plan.needs])],
            doubt: plan.inDoubt ? plan.obstacles.at(-1)?.message : last.doubt,
          })),
        (error) => controller.signal.aborted || setState((last) => ({ ...last, body, plan: undefined, error })),
      );
    const timer = setTimeout(ask, TYPING_MS);
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [run.runId, body]);
  return { ...state, isCurrent: state.body === body };
}

/** The job's inputs, starting from what the run was given. */
function asGiven(inputs: Input[] = [], given: Values, lost: string[] = []): Input[] {
  return inputs.map((input) => {
    const isLost = lost.includes(input.name);
    const kept = Object.hasOwn(given, input.name) ? given[input.name] : input.default;
    const secure = input.secure || isLost;
    return { ...input, secure, required: isLost, default: secure ? null : kept };
  });
}

interface Props {
  run: Run;
  components: CanvasNode[];
  onResumed: () => void;
  onClose: () => void;
}

export function ResumeDialog({ run, components, onResumed, onClose }: Props) {
  const job = useGet<JobInterface>(withQuery(`${jobUrl(run.job)}/interface`, { profile: run.profile })).data;
  const [from, setFrom] = useState("");
  const [inDoubt, setInDoubt] = useState("");
  const [keepFinished, setKeepFinished] = useState(false);
  const [parameters, setParameters] = useState<Typed>({});
  const [entries, setEntries] = useState<Typed>({});
  const entryInputs = asGiven(job?.dictionary, run.inputs);
  const body = {
    from: from || null,
    inDoubt: inDoubt || null,
    keepFinished,
    parameters: changedValues(asGiven(job?.parameters, run.parameters), parameters),
    dictionary: changedValues(entryInputs, entries),
  };
  const { plan, error, needs, doubt, isCurrent } = usePlan(run, JSON.stringify(body));
  const { submit, busy, progress } = useSubmission(onResumed);
  const inputs = asGiven(job?.parameters, run.parameters, needs);
  const others = inputs.filter(({ required }) => !required);
  const planned = plan?.plan.map(({ component }) => component).filter((path) => !path.includes(":")) ?? [];
  const isReady = isCurrent && plan?.obstacles.length === 0 && plan.needs.length === 0 && !busy;
  const buttons = (
    <>
      <Button onClick={onClose}>Close</Button>
      <Button type="submit" kind="primary" disabled={!isReady}>
        Resume
      </Button>
    </>
  );
  const resume = () => submit(`${runUrl(run.runId)}/resume`, body);
  return (
    <Dialog title={`Resume run ${run.runId}`} size="medium" onClose={onClose} onSubmit={resume} buttons={buttons}>
      <p className="muted">It reads the job as it is now, and does not repeat the steps that it reuses.</p>
      <ValueFields
        title="Give these again"
        inputs={inputs.filter(({ required }) => required)}
        typed={parameters}
        onChange={setParameters}
      />
      {doubt && <Notice tone="warning">{doubt}</Notice>}
      <div className="value-fields">
        {doubt && (
          <Choice
            label="Steps in doubt"
            none="Find out, then choose"
            options={Object.keys(IN_DOUBT)}
            nameOf={(choice) => IN_DOUBT[choice] ?? choice}
            value={inDoubt}
            onChange={setInDoubt}
          />
        )}
        <Choice
          label="Start from"
          hint="A component runs again, with all that follows it."
          none="Where it stopped"
          options={[...components.map(({ id }) => id), ...planned]}
          value={from}
          onChange={setFrom}
        />
      </div>
      {others.length + entryInputs.length > 0 && (
        <details>
          <summary>Change values</summary>
          <div className="stack">
            <ValueFields title="Parameters" inputs={others} typed={parameters} onChange={setParameters} />
            <ValueFields title="Input entries" inputs={entryInputs} typed={entries} onChange={setEntries} />
          </div>
        </details>
      )}
      <Refused error={error} />
      {plan?.obstacles
        .filter(({ message }) => message !== doubt)
        .map(({ message }) => (
          <Notice key={message} tone="warning">
            {message} Keep the finished steps, or choose where to start again.
          </Notice>
        ))}
      {!!plan?.edits.length && (
        <p className="wrap">
          <span className="muted">Edited since it ran: </span>
          {plan.edits.slice(0, NAMED_EDITS).join(", ").replaceAll(" > ", " › ")}
          {plan.edits.length > NAMED_EDITS && ` and ${plan.edits.length - NAMED_EDITS} more`}
        </p>
      )}
      {(keepFinished || plan?.plan.some(({ reason }) => reason === "changed")) && (
        <label className="row">
          <input type="checkbox" checked={keepFinished} onChange={({ target }) => setKeepFinished(target.checked)} />
          Keep finished steps, and use the changes only for the rest
        </label>
      )}
      {!plan && !error && <div className="empty">Working out what would run…</div>}
      {plan?.needs.length === 0 && (
        <div className="plan" aria-busy={!isCurrent}>
          <PlanTable plan={plan.plan} components={components} />
        </div>
      )}
      {progress}
    </Dialog>
  );
}
