import type { CanvasEdge, CanvasNode } from "../canvas/model";
import { type ComponentState, type Definition, isRunning, type Run } from "./model";

export const stateOf = (run: Run, id: string): ComponentState => run.tracking.components?.[id] ?? { status: "WAITING" };
export const countOn = (run: Run, edge: string) => run.tracking.edges?.[edge] ?? 0;

/** All components of a phase run for as long as it does, so what they show goes by their tokens and steps. */
function statusOf(run: Run, state: ComponentState, isUnreached: boolean): string | undefined {
  const hasSteps = !!(state.finished || state.reused);
  if (state.active) return isRunning(run) ? "RUNNING" : run.status;
  if (state.status === "ERROR") return "ERROR";
  if (state.failed) return state.status === "ABORTED" && run.status !== "ERROR" ? run.status : "ERROR";
  if (state.stopped) return "ABORTED";
  if (state.status === "WAITING" || (isUnreached && !hasSteps)) return isRunning(run) ? "WAITING" : undefined;
  if (hasSteps) return "FINISHED_OK";
  return state.status === "RUNNING" && !isRunning(run) ? run.status : state.status;
}

function stepsBehind(status: string | undefined, { active, finished = 0, failed, reused = 0 }: ComponentState) {
  const all = finished + reused + (active ?? 0);
  if (all < 2) return undefined;
  return status === "ERROR" && failed ? failed : all;
}

/** The job with the run's states and counts. */
export function drawingOf(run: Run, job: Definition): { nodes: CanvasNode[]; edges: CanvasEdge[] } {
  const edges = job.edges.map((edge) => ({ ...edge, id: edge.name, count: countOn(run, edge.name) || undefined }));
  const fed = new Set(edges.map(({ target }) => target));
  const reached = new Set(edges.flatMap(({ source, target, count }) => (count ? [source, target] : [])));
  const nodes = job.components.map((node) => {
    const state = stateOf(run, node.id);
    const status = node.disabled ? undefined : statusOf(run, state, fed.has(node.id) && !reached.has(node.id));
    return { ...node, status, count: stepsBehind(status, state) };
  });
  return { nodes, edges };
}
