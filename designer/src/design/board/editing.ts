// What a user does on the canvas, each as one step of the history.
import { type Link, NOTHING, type Point } from "../../canvas/model";
import {
  fitsOnEdge,
  idFor,
  inPhaseOf,
  type Positions,
  withInserted,
  withLink,
  without,
  withPositions,
  withValue,
} from "../job/changes";
import { pasted } from "../job/clipboard";
import { type Edge, edgeId, mainPort } from "../job/graph";
import { COLUMN, freePlace, ROW, withRoomOn } from "../job/placing";
import type { ComponentType } from "../job/types";
import { type Design, only } from "../state/design";

/** Writes every position, or the components that the layout leaves out would jump to new places. */
export function move(design: Design, moved: Positions, group?: string) {
  design.edit((job) => withPositions(job, new Map([...design.positions, ...moved])), group);
}

export function nudge(design: Design, [dx, dy]: Point) {
  const chosen = [...design.positions].filter(([id]) => design.selection.nodes.includes(id));
  if (chosen.length) move(design, new Map(chosen.map(([id, [x, y]]) => [id, [x + dx, y + dy]])), "nudge");
}

export function connect(design: Design, link: Link) {
  if (!design.graph.edges.some(({ id }) => id === edgeId(link))) design.edit((job) => withLink(job, link));
}

/** Puts a component, which may be a new one, between the ends of an edge. */
export function insert(design: Design, edge: Edge, id: string, type: ComponentType) {
  design.edit((job) => {
    const holding = design.graph.components.has(id) ? job : withValue(job, ["components", id], { type: type.type });
    return withPositions(withInserted(holding, edge, id, type), withRoomOn(edge, id, design.positions));
  });
  design.select(only(id));
}

export function addAt(design: Design, type: ComponentType, place: Point, after?: Omit<Link, "target">) {
  const id = idFor(design.job, type.type);
  design.edit((job) => {
    const added = withValue(job, ["components", id], { type: type.type });
    const linked = after ? withLink(inPhaseOf(added, id, after.source), { ...after, target: id }) : added;
    return withPositions(linked, new Map([...design.positions, [id, place]]));
  });
  design.select(only(id));
}

/** Into the selected edge, or after the selected component, or else at `fallback`. */
export function add(design: Design, type: ComponentType, fallback: Point) {
  const { edge, component, positions } = design;
  if (edge && fitsOnEdge(type)) return insert(design, edge, idFor(design.job, type.type), type);
  const from = component && positions.get(component.id);
  if (!from) return addAt(design, type, freePlace(fallback, positions));
  const [output, input] = [mainPort(component.type, "outputs"), mainPort(type, "inputs")];
  const isFree = output && input && !component.connected.outputs.has(output);
  const place = freePlace([from[0] + (output ? COLUMN : 0), from[1]], positions);
  addAt(design, type, place, isFree ? { source: component.id, output, input } : undefined);
}

export function removeSelected({ edit, graph, selection, select }: Design) {
  edit((job) =>
    without(
      job,
      selection.nodes,
      graph.edges.filter(({ id }) => selection.edges.includes(id)),
    ),
  );
  select(NOTHING);
}

/** Below all that is there, where it hides nothing. */
export function paste(design: Design, text: string) {
  const points = [...design.positions.values()];
  const left = points.length ? Math.min(...points.map(([x]) => x)) : 40;
  const top = points.length ? Math.max(...points.map(([, y]) => y)) + ROW : 40;
  const [job, nodes] = pasted(design.job, text, [left, top]);
  if (nodes.length === 0) return;
  design.edit(() => withPositions(job, design.positions));
  design.select({ nodes, edges: [] });
}
