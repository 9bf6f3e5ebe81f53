import { NODE_WIDTH, snap } from "../../canvas/geometry";
import type { Point } from "../../canvas/model";
import type { Positions } from "./changes";
import type { Edge } from "./graph";

export const COLUMN = NODE_WIDTH + 70;
export const ROW = 110;

/** `wish`, or the first place below it where nothing lies. */
export function freePlace(wish: Point, positions: Positions): Point {
  const x = snap(wish[0]);
  const tops = [...positions.values()].filter(([left]) => Math.abs(left - x) < NODE_WIDTH + 20).map(([, top]) => top);
  let y = wish[1];
  for (const top of tops.sort((a, b) => a - b)) if (Math.abs(top - y) < ROW - 10) y = top + ROW;
  return [x, Math.round(y)];
}

/** Places a component after an edge's source, and moves everything from its target on out of the way. */
export function withRoomOn(edge: Edge, id: string, positions: Positions): Positions {
  const [[left], [right, top]] = [positions.get(edge.source) ?? [0, 0], positions.get(edge.target) ?? [0, 0]];
  const shift = right > left ? Math.max(0, left + 2 * COLUMN - right) : 0;
  const moved: Positions = new Map();
  for (const [other, [x, y]] of positions) if (other !== id) moved.set(other, [x >= right ? x + shift : x, y]);
  return moved.set(id, freePlace([(left + right + shift) / 2, top], moved));
}

/** The component that an arrow key leads to. */
export function neighbour(from: string | undefined, [dx, dy]: Point, positions: Positions): string | undefined {
  const start = positions.get(from ?? "");
  const cost = ([x, y]: Point) => {
    if (!start) return x + y;
    const [right, down] = [x - start[0], y - start[1]];
    const ahead = right * dx + down * dy;
    return ahead > 0 ? ahead + 3 * Math.abs(right * dy + down * dx) : Infinity;
  };
  return [...positions].filter(([, point]) => cost(point) < Infinity).sort((a, b) => cost(a[1]) - cost(b[1]))[0]?.[0];
}
