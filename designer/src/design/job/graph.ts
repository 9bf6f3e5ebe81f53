import type { Link, Point } from "../../canvas/model";
import { asList, asObject, asText, type Json, type JsonObject } from "../text/json";
import type { ComponentType, Ports, Types } from "./types";

export type Side = "inputs" | "outputs";

export interface Component {
  id: string;
  written: JsonObject;
  type?: ComponentType;
  /** The ports that have edges. */
  connected: Record<Side, Set<string>>;
}

export interface Edge extends Link {
  id: string;
  /** In the job's `edges`. */
  index: number;
  record?: string;
}

/** A job's components and edges as they are written, so that the canvas need not wait for a check. */
export interface Graph {
  components: Map<string, Component>;
  edges: Edge[];
}

const USUAL = { inputs: "in", outputs: "out" };

export const edgeId = (link: Link) => `${link.source}:${link.output}>${link.target}:${link.input}`;

export function splitEnd(end: Json): [id: string, port: string] {
  const [id = "", ...port] = asText(end).split(":");
  return [id, port.join(":")];
}

export const joinEnd = (id: string, port: string, side: Side) => (port === USUAL[side] ? id : `${id}:${port}`);

function portName(component: Component, side: Side, text: string): string {
  const number = /^\d*$/.test(text) ? Number(text) : -1;
  const named = component.type?.[side].ports.find((port) => port.number === number);
  return named?.name ?? (number === 0 ? USUAL[side] : text);
}

export function graphOf(job: JsonObject, types: Types): Graph {
  const components = new Map<string, Component>();
  for (const [id, value] of Object.entries(asObject(job.components))) {
    const written = asObject(value);
    const connected = { inputs: new Set<string>(), outputs: new Set<string>() };
    components.set(id, { id, written, type: types.get(asText(written.type)), connected });
  }
  const edges = new Map<string, Edge>();
  for (const [index, value] of asList(job.edges).entries()) {
    const { from, to, record } = asObject(value);
    const [[source, sourcePort], [target, targetPort]] = [splitEnd(from), splitEnd(to)];
    const [start, end] = [components.get(source), components.get(target)];
    if (!start || !end) continue;
    const link = {
      source,
      output: portName(start, "outputs", sourcePort),
      target,
      input: portName(end, "inputs", targetPort),
    };
    start.connected.outputs.add(link.output);
    end.connected.inputs.add(link.input);
    edges.set(edgeId(link), { ...link, id: edgeId(link), index, record: asText(record) || undefined });
  }
  return { components, edges: [...edges.values()] };
}

function sparePort({ ports, more }: Ports, connected: Set<string>): string[] {
  const numbered = ports.filter((port) => port.number !== null);
  if (!more || numbered.some((port) => !connected.has(port.name))) return [];
  let number = numbered.length;
  while (connected.has(String(number))) number++;
  return [String(number)];
}

/** With `spare`, a side that takes any number of ports ends with a free one. */
export function portsOf({ type, connected }: Component, side: Side, spare = true): string[] {
  const named = type ? type[side].ports.map((port) => port.name) : [USUAL[side]];
  const further = [...connected[side], ...(type && spare ? sparePort(type[side], connected[side]) : [])];
  return [...new Set([...named, ...further.sort((a, b) => a.localeCompare(b, "en", { numeric: true }))])];
}

/** The port that a token takes when all goes well. */
export const mainPort = (type: ComponentType | undefined, side: Side) =>
  type?.[side].ports.find((port) => port.name !== "error")?.name;

export function asPoint(value: Json): Point | undefined {
  const [x, y] = asList(value);
  return typeof x === "number" && typeof y === "number" ? [x, y] : undefined;
}
