import type { CanvasEdge, CanvasNode } from "../../canvas/model";
import { asText } from "../text/json";
import type { Positions } from "./changes";
import { type Edge, type Graph, portsOf } from "./graph";
import { type Checked, explain, type Problem, type RecordType } from "./types";

const FIELDS_IN_A_TITLE = 20;

export const recordOn = (edge: Edge, checked?: Checked): RecordType | undefined =>
  checked?.records[checked.edges[edge.id] ?? -1];

export function drawnNodes(
  graph: Graph,
  positions: Positions,
  problems: Problem[],
  selected: string[],
  checked?: Checked,
): CanvasNode[] {
  const byComponent = Map.groupBy(problems, (problem) => problem.component);
  return [...graph.components.values()].map((component) => {
    const { id, written, type } = component;
    const messages = (severity: string) =>
      byComponent
        .get(id)
        ?.filter((each) => each.severity === severity)
        .map(explain);
    return {
      id,
      type: asText(written.type),
      family: type?.family,
      inputs: portsOf(component, "inputs"),
      outputs: portsOf(component, "outputs", selected.length === 1 && selected[0] === id),
      position: positions.get(id) ?? [0, 0],
      description: asText(written.description),
      phase: Number(written.phase) || 0,
      disabled: written.enabled === false,
      opens:
        !!checked?.components[id]?.child ||
        !!type?.settings.some(({ role, name }) => role === "inline" && name in written),
      errors: messages("error"),
      warnings: messages("warning"),
    };
  });
}

export function drawnEdges(graph: Graph, problems: Problem[], checked?: Checked): CanvasEdge[] {
  const byEdge = Map.groupBy(problems, (problem) => problem.edge);
  return graph.edges.map((edge) => {
    const { index, record, ...link } = edge;
    const fields = recordOn(edge, checked)?.fields?.map(({ name, type }) => `${name}: ${type}`) ?? [];
    const shown = fields.length > FIELDS_IN_A_TITLE ? [...fields.slice(0, FIELDS_IN_A_TITLE), "…"] : fields;
    const messages = byEdge.get(index)?.map(explain) ?? [];
    return { ...link, label: record, title: [...messages, ...shown].join("\n"), faulty: messages.length > 0 };
  });
}
