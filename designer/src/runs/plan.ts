import type { CanvasNode } from "../canvas/model";

export interface Planned {
  /** A path through the callers, such as days/phase:0. */
  component: string;
  action: "reuse" | "run";
  reason: string;
  steps: number;
}

export interface PlanRow {
  name: string;
  depth: number;
  reused: number;
  run: number;
  why: string;
}

interface Branch {
  own: Planned[];
  below: Map<string, Branch>;
}

/** In the words of the run's page. */
const REASONS: Record<string, string> = { "did not finish": "aborted or cut off", "not run yet": "not started" };

const total = (planned: Planned[]) => planned.reduce((sum, { steps }) => sum + steps, 0);

function treeOf(plan: Planned[]): Branch {
  const root: Branch = { own: [], below: new Map() };
  for (const planned of plan) {
    let branch = root;
    for (const id of planned.component.split("/")) {
      const next = branch.below.get(id) ?? { own: [], below: new Map() };
      branch.below.set(id, next);
      branch = next;
    }
    branch.own.push(planned);
  }
  return root;
}

/** A row for each component, with those of its child jobs below it. A graph's phase goes by its components. */
export function planRows(plan: Planned[], components: Pick<CanvasNode, "id" | "phase">[]): PlanRow[] {
  const nameOf = (id: string, depth: number) => {
    const members = depth ? [] : components.filter(({ phase = 0 }) => id === `phase:${phase}`);
    return members.map((each) => each.id).join(", ") || id.replace("phase:", "phase ");
  };
  const rowsBelow = ({ below }: Branch, depth: number): PlanRow[] =>
    [...below].flatMap(([id, branch]) => {
      // A child graph's one phase would only count its caller's steps again.
      if (depth > 0 && below.size === 1 && id === "phase:0") return rowsBelow(branch, depth);
      const due = branch.own.filter(({ action }) => action === "run");
      const why = due
        .map(({ reason, steps }) => `${due.length > 1 ? `${steps.toLocaleString()} ` : ""}${REASONS[reason] ?? reason}`)
        .join(", ");
      const row = { name: nameOf(id, depth), depth, reused: total(branch.own) - total(due), run: total(due), why };
      return [row, ...rowsBelow(branch, depth + 1)];
    });
  return rowsBelow(treeOf(plan), 0);
}
