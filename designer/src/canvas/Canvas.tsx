import "@xyflow/react/dist/base.css";
import "./canvas.css";
import {
  Background,
  Panel,
  ReactFlow,
  type ReactFlowProps,
  ReactFlowProvider,
  useReactFlow,
  type XYPosition,
} from "@xyflow/react";
import { Maximize, Minus, Plus } from "lucide-react";
import { type ReactNode, useCallback, useMemo, useRef, useState } from "react";
import { IconButton } from "../ui/Button";
import { EdgeView, type FlowEdge } from "./EdgeView";
import { flowEdge, flowNode, useElements } from "./elements";
import { type CanvasEdge, type CanvasNode, NOTHING, type Selection } from "./model";
import { type FlowNode, NodeView } from "./NodeView";

export type FlowProps = ReactFlowProps<FlowNode, FlowEdge>;

interface Props {
  nodes: CanvasNode[];
  edges: CanvasEdge[];
  selection?: Selection;
  onSelect?: (selection: Selection) => void;
  /** A double click on a node. */
  onOpen?: (id: string) => void;
  /** What lets a user change the drawing. Without it the canvas is read-only. */
  editing?: FlowProps;
  /** The caller selects and moves by keyboard, so nodes and edges take no focus. */
  hasOwnKeys?: boolean;
  children?: ReactNode;
}

export const FIT = { maxZoom: 1, padding: "28px" } as const;
/** Beyond this, only what is in view is drawn. That opens faster, but costs some work at each pan. */
const MANY_NODES = 200;
const NODE_TYPES = { component: NodeView };
const EDGE_TYPES = { link: EdgeView };
const MULTI_SELECTION_KEYS = ["Control", "Meta"];
const NO_ATTRIBUTION = { hideAttribution: true };

/** Fills its parent, and fits the drawing in when it first appears: give it a `key` for each job. */
export function Canvas(props: Props) {
  return (
    <ReactFlowProvider>
      <BareCanvas {...props} />
    </ReactFlowProvider>
  );
}

/** For a caller that has its own ReactFlowProvider, to steer the view. */
export function BareCanvas({
  nodes,
  edges,
  selection = NOTHING,
  onSelect,
  onOpen,
  editing,
  hasOwnKeys,
  children,
}: Props) {
  const [dragged, setDragged] = useState(new Map<string, XYPosition>());
  const [fitsAtStart] = useState(nodes.length > 0);
  // A large job never fits, so it opens on the component that the address names.
  const [firstFit] = useState(() =>
    nodes.length > MANY_NODES && selection.nodes.length
      ? { ...FIT, nodes: selection.nodes.map((id) => ({ id })) }
      : FIT,
  );
  const resting = useElements(nodes, selection.nodes, flowNode);
  const shown = useMemo(
    () =>
      resting.map((node) =>
        dragged.has(node.id) ? { ...node, position: dragged.get(node.id) ?? node.position } : node,
      ),
    [resting, dragged],
  );
  // Nodes and edges report one click separately, before the next render.
  const latest = useRef({ selection, onSelect, onOpen });
  latest.current = { selection, onSelect, onOpen };
  const handlers = useMemo((): FlowProps => {
    const select = (kind: keyof Selection, changes: { id: string; selected: boolean }[]) => {
      if (changes.length === 0) return;
      const ids = new Set(latest.current.selection[kind]);
      for (const { id, selected } of changes) selected ? ids.add(id) : ids.delete(id);
      latest.current.selection = { ...latest.current.selection, [kind]: [...ids] };
      latest.current.onSelect?.(latest.current.selection);
    };
    return {
      onNodesChange(changes) {
        select("nodes", changes.getByType("select"));
        const moves = changes.getByType("position");
        if (moves.length === 0) return;
        setDragged(
          new Map(moves.flatMap(({ id, position, dragging }) => (dragging && position ? [[id, position]] : []))),
        );
      },
      onEdgesChange: (changes) => select("edges", changes.getByType("select")),
      onNodeDoubleClick: (_, node) => latest.current.onOpen?.(node.id),
    };
  }, []);
  return (
    <ReactFlow
      className="canvas"
      nodes={shown}
      edges={useElements(edges, selection.edges, flowEdge)}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      nodesDraggable={!!editing}
      nodesConnectable={!!editing}
      nodesFocusable={!hasOwnKeys}
      edgesFocusable={!hasOwnKeys}
      disableKeyboardA11y={hasOwnKeys}
      onlyRenderVisibleElements={nodes.length > MANY_NODES}
      deleteKeyCode={null}
      multiSelectionKeyCode={MULTI_SELECTION_KEYS}
      zoomOnDoubleClick={false}
      minZoom={0.1}
      maxZoom={1.75}
      fitView={fitsAtStart}
      fitViewOptions={firstFit}
      proOptions={NO_ATTRIBUTION}
      {...handlers}
      {...editing}
    >
      <Background gap={20} />
      <ZoomButtons />
      {children}
    </ReactFlow>
  );
}

function ZoomButtons() {
  const flow = useReactFlow();
  const fit = useCallback(() => flow.fitView(FIT), [flow]);
  return (
    <Panel position="bottom-left" className="card zoom">
      <IconButton label="Zoom out" icon={Minus} onClick={() => flow.zoomOut()} />
      <IconButton label="Zoom in" icon={Plus} onClick={() => flow.zoomIn()} />
      <IconButton label="Fit to view" icon={Maximize} onClick={fit} />
    </Panel>
  );
}
