import { BaseEdge, type Edge, type EdgeProps, getBezierPath, getSmoothStepPath } from "@xyflow/react";
import type { CanvasEdge } from "./model";

export type FlowEdge = Edge<{ edge: CanvasEdge }>;

/** How far below its ports an edge passes on its way back, as in a loop. */
const RETURN_DEPTH = 64;

function route(props: EdgeProps<FlowEdge>) {
  if (props.targetX >= props.sourceX - 10) return getBezierPath(props);
  const isLevel = Math.abs(props.sourceY - props.targetY) < 2 * RETURN_DEPTH;
  const centerY = isLevel ? Math.max(props.sourceY, props.targetY) + RETURN_DEPTH : undefined;
  return getSmoothStepPath({ ...props, centerY, borderRadius: 14 });
}

export function EdgeView(props: EdgeProps<FlowEdge>) {
  const [path, x, y] = route(props);
  const edge = props.data?.edge;
  const label = edge?.count?.toLocaleString() ?? edge?.label;
  return (
    <>
      {edge?.title && <title>{edge.title}</title>}
      <BaseEdge path={path} interactionWidth={24} />
      <path className="edge-arrow" d={`M${props.targetX - 7} ${props.targetY - 4}l7 4l-7 4z`} />
      {label && (
        <text className="edge-label" x={x} y={y - 6}>
          {label}
        </text>
      )}
    </>
  );
}
