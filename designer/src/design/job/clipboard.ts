// The clipboard holds a piece of a job file, so it can be pasted into another job, or a text editor.
import type { Point } from "../../canvas/model";
import { asList, asObject, freeName, isObject, type JsonObject, parseJson } from "../text/json";
import {
  endsOf,
  type Job,
  type Positions,
  withEdges,
  withEndsRenamed,
  withPositions,
  withSection,
  withValue,
} from "./changes";
import { asPoint } from "./graph";

export function copied(job: Job, ids: string[], positions: Positions): string {
  const pick = (from: JsonObject, keys: unknown[]) =>
    Object.fromEntries(Object.entries(from).filter(([key]) => keys.includes(key)));
  const edges = asList(job.edges).filter((edge) => endsOf(edge).every((id) => ids.includes(id)));
  const records = pick(
    asObject(job.records),
    edges.map((edge) => asObject(edge).record),
  );
  const layout = pick(Object.fromEntries(positions), ids);
  return JSON.stringify({ records, components: pick(asObject(job.components), ids), edges, layout }, null, 2);
}

/** Adds the records that the job lacks. One that clashes gets another name. */
function withRecords(job: Job, records: JsonObject): [Job, Map<unknown, string>] {
  const names = new Map<unknown, string>();
  let changed = job;
  for (const [name, fields] of Object.entries(records)) {
    const known = asObject(changed.records);
    if (JSON.stringify(known[name]) === JSON.stringify(fields)) continue;
    names.set(name, freeName(name, known));
    changed = withValue(changed, ["records", freeName(name, known)], fields);
  }
  return [changed, names];
}

/** The job with the piece's top left corner at `corner`, and the new ids: none if the text is no piece of a job. */
export function pasted(job: Job, text: string, corner: Point): [Job, string[]] {
  const piece = asObject(parseJson(text));
  const entries = Object.entries(asObject(piece.components)).filter(([, component]) => isObject(component));
  if (entries.length === 0) return [job, []];
  const components = Object.assign(Object.create(null), asObject(job.components));
  const names = new Map<string, string>();
  for (const [id, component] of entries) {
    names.set(id, freeName(id, components));
    components[freeName(id, components)] = component;
  }
  const points = entries.map(([id], index): Point => asPoint(asObject(piece.layout)[id]) ?? [index * 240, 0]);
  const [left, top] = [Math.min(...points.map(([x]) => x)), Math.min(...points.map(([, y]) => y))];
  const ids = [...names.values()];
  const positions: Positions = new Map(
    points.map(([x, y], index) => [ids[index] ?? "", [x - left + corner[0], y - top + corner[1]]]),
  );
  const [declared, records] = withRecords(job, asObject(piece.records));
  const edges = asList(piece.edges)
    .filter((edge) => endsOf(edge).every((id) => names.has(id)))
    .map((edge) => withEndsRenamed(asObject(edge), names))
    .map((edge) => (records.has(edge.record) ? { ...edge, record: records.get(edge.record) } : edge));
  const connected = withEdges(withSection(declared, "components", components), (old) => [...old, ...edges]);
  return [withPositions(connected, positions), ids];
}
