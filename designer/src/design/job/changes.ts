// Changes to a job. Each gives a new job, and leaves what it was given alone.
import type { Link, Point } from "../../canvas/model";
import { asList, asObject, asText, freeName, type Json, type JsonObject, withKey } from "../text/json";
import { renameKey } from "../text/keys";
import { type Edge, joinEnd, mainPort, splitEnd } from "./graph";
import type { ComponentType } from "./types";

export type Job = JsonObject;
export type Positions = Map<string, Point>;

const LAST_KEYS = ["components", "edges", "layout"];

/** A new key goes before the components, where declarations are expected. */
export function withSection(job: Job, key: string, value: Json): Job {
  if (key in job || LAST_KEYS.includes(key)) return withKey(job, key, value);
  const entries = Object.entries(job);
  const at = entries.findIndex(([name]) => name === "components");
  return withKey(Object.fromEntries(entries.toSpliced(at < 0 ? entries.length : at, 0, [key, null])), key, value);
}

export function withValue(job: Job, [section = "", ...path]: string[], value: Json): Job {
  const put = (holder: Json, [key, ...rest]: string[]): Json =>
    key === undefined ? value : withKey(asObject(holder), key, put(asObject(holder)[key], rest));
  return withSection(job, section, put(job[section], path));
}

export function withPositions(job: Job, positions: Positions): Job {
  return withSection(job, "layout", { ...asObject(job.layout), ...Object.fromEntries(positions) });
}

export function withEdges(job: Job, change: (edges: JsonObject[]) => JsonObject[]): Job {
  const edges = change(asList(job.edges) as JsonObject[]);
  return edges.length || job.edges ? withSection(job, "edges", edges) : job;
}

export function withLink(job: Job, { source, output, target, input }: Link): Job {
  const edge = { from: joinEnd(source, output, "outputs"), to: joinEnd(target, input, "inputs") };
  return withEdges(job, (edges) => [...edges, edge]);
}

export function withEdgeKey(job: Job, { index }: Edge, key: string, value: Json): Job {
  return withEdges(job, (edges) => edges.with(index, withKey(asObject(edges[index]), key, value)));
}

export function idFor(job: Job, type: string): string {
  const stem = type.replace(/^[A-Z]+(?=[A-Z][a-z])|^[A-Z]/, (start) => start.toLowerCase());
  return freeName(stem, asObject(job.components));
}

/** An edge cannot lead to an earlier phase. */
export function inPhaseOf(job: Job, id: string, source: string): Job {
  const { phase } = asObject(asObject(job.components)[source]);
  return phase ? withValue(job, ["components", id, "phase"], phase) : job;
}

export const fitsOnEdge = (type?: ComponentType) => !!(mainPort(type, "inputs") && mainPort(type, "outputs"));

/** The first half keeps the edge's record, which its source may depend on. */
export function withInserted(job: Job, edge: Edge, id: string, type?: ComponentType): Job {
  const [input = "in", output = "out"] = [mainPort(type, "inputs"), mainPort(type, "outputs")];
  return withEdges(inPhaseOf(job, id, edge.source), (edges) => {
    const old = asObject(edges[edge.index]);
    const halves = [
      { ...old, to: joinEnd(id, input, "inputs") },
      { from: joinEnd(id, output, "outputs"), to: old.to },
    ];
    return edges.toSpliced(edge.index, 1, ...halves);
  });
}

export const endsOf = (edge: Json) => [splitEnd(asObject(edge).from)[0], splitEnd(asObject(edge).to)[0]];

export function without(job: Job, ids: string[], edges: Edge[]): Job {
  const [gone, indexes] = [new Set(ids), new Set(edges.map((edge) => edge.index))];
  const stays = (edge: Json, index: number) => !indexes.has(index) && !endsOf(edge).some((id) => gone.has(id));
  let changed = withEdges(job, (all) => all.filter(stays));
  for (const section of ["components", "layout"].filter((name) => job[name])) {
    const kept = Object.entries(asObject(job[section])).filter(([id]) => !gone.has(id));
    changed = withSection(changed, section, Object.fromEntries(kept));
  }
  return changed;
}

export function withEndsRenamed(edge: JsonObject, names: Map<string, string>): JsonObject {
  const renamed = Object.entries(asObject(edge)).map(([key, value]) => {
    const [id] = splitEnd(value);
    const name = (key === "from" || key === "to") && names.get(id);
    return [key, name ? name + asText(value).slice(id.length) : value];
  });
  return Object.fromEntries(renamed);
}

/** Keys are renamed in the text, so that they stay where they are. `follow` then updates the references. */
export interface Renaming {
  keys: (text: string, base: string[]) => string;
  follow?: (job: Job) => Job;
}

export function componentRenaming(id: string, name: string): Renaming {
  return {
    keys: (text, base) => renameKey(renameKey(text, [...base, "components", id], name), [...base, "layout", id], name),
    follow: (job) => withEdges(job, (edges) => edges.map((edge) => withEndsRenamed(edge, new Map([[id, name]])))),
  };
}

export function recordRenaming(old: string, name: string): Renaming {
  const renamed = (user: JsonObject) => (asObject(user).record === old ? { ...user, record: name } : user);
  const inLookups = (job: Job) =>
    Object.entries(asObject(job.lookups)).reduce(
      (result, [key, table]) => withValue(result, ["lookups", key], renamed(table as JsonObject)),
      job,
    );
  return {
    keys: (text, base) => renameKey(text, [...base, "records", old], name),
    follow: (job) => withEdges(inLookups(job), (edges) => edges.map(renamed)),
  };
}
