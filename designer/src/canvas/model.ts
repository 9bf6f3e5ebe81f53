export type Point = [x: number, y: number];

export interface CanvasNode {
  id: string;
  type: string;
  /** Chooses the icon and its colour. */
  family?: string;
  /** Port names, from the top. An edge is drawn only if both its ports are listed. */
  inputs: string[];
  outputs: string[];
  position: Point;
  description?: string;
  phase?: number;
  disabled?: boolean;
  /** It runs a child job. */
  opens?: boolean;
  errors?: string[];
  warnings?: string[];
  /** A status of the journal, such as RUNNING. */
  status?: string;
  count?: number;
}

export interface CanvasEdge {
  id: string;
  source: string;
  output: string;
  target: string;
  input: string;
  label?: string;
  /** Shown while the pointer rests on the edge. */
  title?: string;
  count?: number;
  faulty?: boolean;
}

export type Link = Pick<CanvasEdge, "source" | "output" | "target" | "input">;

export interface Selection {
  nodes: string[];
  edges: string[];
}

export const NOTHING: Selection = { nodes: [], edges: [] };
