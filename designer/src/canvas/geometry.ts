import type { CanvasNode } from "./model";

export const NODE_WIDTH = 160;
export const GRID = 10;
export const HANDLE_SIZE = 10;
const HEADER_HEIGHT = 48;
const ROW_HEIGHT = 18;

type Ports = Pick<CanvasNode, "inputs" | "outputs">;

export interface PlacedPort {
  name: string;
  /** How far below the node's top it lies. */
  level: number;
  labelled: boolean;
}

/** The usual "in" or "out" lies beside the name. Every other port has a labelled row below. */
export function placePorts(names: string[], usual: "in" | "out"): PlacedPort[] {
  let rows = 0;
  return names.map((name) =>
    name === usual
      ? { name, level: HEADER_HEIGHT / 2, labelled: false }
      : { name, level: HEADER_HEIGHT + ROW_HEIGHT * rows++ + 6, labelled: true },
  );
}

export function nodeHeight({ inputs, outputs }: Ports): number {
  const levels = [...placePorts(inputs, "in"), ...placePorts(outputs, "out")].map((port) => port.level + 14);
  return Math.max(HEADER_HEIGHT, ...levels);
}

export const snap = (value: number) => Math.round(value / GRID) * GRID;
