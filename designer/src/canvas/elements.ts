import { Position } from "@xyflow/react";
import { useMemo, useRef } from "react";
import type { FlowEdge } from "./EdgeView";
import { HANDLE_SIZE, NODE_WIDTH, nodeHeight, placePorts } from "./geometry";
import type { CanvasEdge, CanvasNode } from "./model";
import type { FlowNode } from "./NodeView";

function handles(names: string[], side: "in" | "out") {
  return placePorts(names, side).map(({ name, level }) => ({
    id: name,
    type: side === "in" ? ("target" as const) : ("source" as const),
    position: side === "in" ? Position.Left : Position.Right,
    x: (side === "in" ? 0 : NODE_WIDTH) - HANDLE_SIZE / 2,
    y: level - HANDLE_SIZE / 2,
    width: HANDLE_SIZE,
    height: HANDLE_SIZE,
  }));
}

/** Sizes and ports are given, so that the first paint need not wait for them to be measured. */
export function flowNode(node: CanvasNode, selected: boolean): FlowNode {
  const size = { width: NODE_WIDTH, height: nodeHeight(node) };
  return {
    id: node.id,
    type: "component",
    position: { x: node.position[0], y: node.position[1] },
    ...size,
    measured: size,
    handles: [...handles(node.inputs, "in"), ...handles(node.outputs, "out")],
    ariaLabel: `${node.id}, ${node.type}`,
    selected,
    data: { node },
  };
}

export function flowEdge(edge: CanvasEdge, selected: boolean): FlowEdge {
  return {
    id: edge.id,
    type: "link",
    source: edge.source,
    sourceHandle: edge.output,
    target: edge.target,
    targetHandle: edge.input,
    className: `${edge.output === "error" ? "error" : ""} ${edge.faulty ? "faulty" : ""}`,
    ariaLabel: `${edge.source}:${edge.output} to ${edge.target}:${edge.input}`,
    selected,
    data: { edge },
  };
}

/** Converts items, and keeps the object of each that is unchanged, so that it is not drawn again. */
export function useElements<Item extends { id: string }, Element>(
  items: Item[],
  selected: string[],
  convert: (item: Item, selected: boolean) => Element,
): Element[] {
  const known = useRef(new Map<string, Element>());
  return useMemo(() => {
    const [before, chosen] = [known.current, new Set(selected)];
    known.current = new Map(
      items.map((item) => {
        const key = JSON.stringify([item, chosen.has(item.id)]);
        return [key, before.get(key) ?? convert(item, chosen.has(item.id))];
      }),
    );
    return [...known.current.values()];
  }, [items, selected, convert]);
}
