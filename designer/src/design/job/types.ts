// What /api/design gives.
import type { Diagnostic } from "../../api/client";
import type { Point } from "../../canvas/model";
import type { Json } from "../text/json";

export interface Schema {
  type?: string | string[];
  enum?: Json[];
  const?: Json;
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  default?: Json;
  description?: string;
  required?: string[];
  examples?: Json[];
  "x-role"?: string;
  /** The property that a bare text stands for. */
  "x-short"?: string;
}

export interface Setting {
  name: string;
  schema: Schema;
  role?: string | null;
  required?: boolean;
  /** Every action has it. */
  common?: boolean;
}

export interface Ports {
  ports: { name: string; number: number | null }[];
  /** Further ports follow, named by their numbers. */
  more: boolean;
}

export interface ComponentType {
  type: string;
  family: string;
  summary: string;
  inputs: Ports;
  outputs: Ports;
  settings: Setting[];
  /** The settings that set it apart from its family. */
  leading: string[];
}

export interface Catalogue {
  components: ComponentType[];
  declarations: Record<"job" | "component" | "parameter" | "entry" | "field", Setting[]>;
  unloadable: string[];
}

export type Types = Map<string, ComponentType>;

export interface TypedField {
  name: string;
  type: string;
}

export interface RecordType {
  name: string | null;
  fields: TypedField[] | null;
}

export interface Problem extends Diagnostic {
  /** Where it is in the code of its setting. */
  start: number | null;
  end: number | null;
  /** The index of the edge in which it lies. */
  edge?: number;
  /** The keys that lead to it, if it lies in a setting of the job itself. */
  keys?: (string | number)[];
}

export interface Draft {
  path: string;
  text: string;
  /** The components that lead to a job written in place. */
  inside: string[];
}

export interface Checked {
  problems: Problem[];
  components: Record<string, { child: string | null; canPreview: boolean }>;
  records: RecordType[];
  edges: Record<string, number>;
  positions: Record<string, Point>;
  parameters: TypedField[];
  dictionary: TypedField[];
  connections: string[];
}

export interface Slot extends RecordType {
  reference: string;
  isOpen: boolean;
  assigned: string[];
}

export interface Scope {
  reads: Slot[];
  writes: Slot[];
}

export interface CtlFunction {
  name: string;
  signatures: string[];
  summary: string;
}

export const explain = ({ message, hint }: Diagnostic) => (hint ? `${message} ${hint}` : message);
