import { useReactFlow } from "@xyflow/react";
import { type DragEvent, useEffect, useEffectEvent, useMemo, useRef } from "react";
import { BareCanvas, type FlowProps } from "../../canvas/Canvas";
import { GRID, NODE_WIDTH, snap } from "../../canvas/geometry";
import type { FlowNode } from "../../canvas/NodeView";
import { counted } from "../../runs/model";
import { fitsOnEdge, idFor } from "../job/changes";
import { drawnEdges, drawnNodes } from "../job/drawing";
import type { ComponentType } from "../job/types";
import { useDesign } from "../state/design";
import { openChild } from "./actions";
import { addAt, connect, insert, move } from "./editing";
import { DRAGGED_TYPE } from "./Palette";
import { focusBoard } from "./useKeys";

const SNAP_GRID: [number, number] = [GRID, GRID];
const VIEW_MARGIN = 24;

type Pointer = { clientX: number; clientY: number };

/** Marks the edge under the pointer, and gives its id. Without a pointer it only clears the mark. */
function aimAtEdge(pointer?: Pointer): string | undefined {
  document.querySelector("[data-drop-target]")?.removeAttribute("data-drop-target");
  const under = pointer ? document.elementsFromPoint(pointer.clientX, pointer.clientY) : [];
  const edge = under.map((element) => element.closest<SVGElement>(".react-flow__edge")).find(Boolean);
  edge?.setAttribute("data-drop-target", "");
  return edge?.dataset.id;
}

/** Pans just enough to show a component that was selected with the keyboard, added or pasted. */
function useRevealed(id: string | undefined) {
  const flow = useReactFlow();
  const reveal = useEffectEvent((wanted: string) => {
    const frame = document.querySelector(".board")?.getBoundingClientRect();
    const node = flow.getNode(wanted);
    if (!frame || !node || document.querySelector(`.react-flow__node[data-id="${CSS.escape(wanted)}"]:hover`)) return;
    // A large job has no elements for what is out of view.
    const { x, y, zoom } = flow.getViewport();
    const corner = flow.flowToScreenPosition(node.position);
    const box = new DOMRect(corner.x, corner.y, NODE_WIDTH * zoom, (node.height ?? 0) * zoom);
    const shift = (before: number, after: number) =>
      Math.max(0, VIEW_MARGIN - before) - Math.max(0, VIEW_MARGIN - after);
    const [dx, dy] = [
      shift(box.left - frame.left, frame.right - box.right),
      shift(box.top - frame.top, frame.bottom - box.bottom),
    ];
    if (dx || dy) flow.setViewport({ x: x + dx, y: y + dy, zoom });
  });
  useEffect(() => {
    if (id === undefined) return;
    const frame = requestAnimationFrame(() => reveal(id));
    return () => cancelAnimationFrame(frame);
  }, [id]);
}

export function Board() {
  const design = useDesign();
  const { graph, positions, problems, selection, checked } = design;
  const flow = useReactFlow();
  const nodes = useMemo(
    () => drawnNodes(graph, positions, problems, selection.nodes, checked),
    [graph, positions, problems, selection, checked],
  );
  const edges = useMemo(() => drawnEdges(graph, problems, checked), [graph, problems, checked]);
  useRevealed(selection.nodes[0]);

  const latest = useRef(design);
  latest.current = design;
  const editing = useMemo((): FlowProps => {
    /** The type of a component that is dragged alone and has no edges, so that an edge can take it in. */
    const looseType = (dragged: FlowNode[]): ComponentType | undefined => {
      const { type, connected } = latest.current.graph.components.get(dragged[0]?.id ?? "") ?? {};
      const isLoose = dragged.length === 1 && !connected?.inputs.size && !connected?.outputs.size;
      return isLoose && fitsOnEdge(type) ? type : undefined;
    };
    const edgeAt = (pointer: object) => {
      const id = aimAtEdge("clientX" in pointer ? (pointer as Pointer) : undefined);
      aimAtEdge();
      return latest.current.graph.edges.find((edge) => edge.id === id);
    };
    return {
      snapToGrid: true,
      snapGrid: SNAP_GRID,
      connectionRadius: 36,
      isValidConnection: ({ source, target }) => source !== target,
      onConnect: ({ source, sourceHandle, target, targetHandle }) =>
        connect(latest.current, { source, output: sourceHandle ?? "out", target, input: targetHandle ?? "in" }),
      onNodeDrag: (event, _, dragged) => looseType(dragged) && "clientX" in event && aimAtEdge(event),
      onNodeDragStop(event, node, dragged) {
        const type = looseType(dragged);
        const edge = type && edgeAt(event);
        if (edge) insert(latest.current, edge, node.id, type);
        else move(latest.current, new Map(dragged.map(({ id, position }) => [id, [position.x, position.y]])));
      },
      onDragOver(event: DragEvent) {
        if (!event.dataTransfer.types.includes(DRAGGED_TYPE)) return;
        event.preventDefault();
        aimAtEdge(event);
      },
      onDragLeave: () => aimAtEdge(),
      onDrop(event: DragEvent) {
        const [current, edge] = [latest.current, edgeAt(event)];
        const type = current.types.get(event.dataTransfer.getData(DRAGGED_TYPE));
        if (!type) return;
        const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
        if (edge && fitsOnEdge(type)) insert(current, edge, idFor(current.job, type.type), type);
        else addAt(current, type, [snap(x - NODE_WIDTH / 2), snap(y - 2 * GRID)]);
        focusBoard();
      },
    };
  }, [flow]);

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keys of the named actions work from here
    <div className="board" role="application" aria-label="Canvas" tabIndex={0} onPointerDownCapture={focusBoard}>
      {(design.isPlaced || design.check.error) && (
        <BareCanvas
          nodes={nodes}
          edges={edges}
          selection={selection}
          onSelect={design.select}
          onOpen={(id) => openChild(design, id)}
          editing={design.isReadOnly ? undefined : editing}
          hasOwnKeys
        />
      )}
      {!design.isPlaced && !design.check.error && (
        <p className="board-hint muted">Laying out {counted(nodes.length, "component")}…</p>
      )}
      {nodes.length === 0 && !design.isReadOnly && (
        <p className="board-hint muted">
          Drag a component here from the left, or press <kbd>A</kbd> and type its name.
        </p>
      )}
    </div>
  );
}
