import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { Layers } from "lucide-react";
import { Fragment, memo } from "react";
import { Badge, statusLabel, statusTone } from "../ui/Badge";
import { FamilyIcon } from "./families";
import { placePorts } from "./geometry";
import type { CanvasNode } from "./model";

export type FlowNode = Node<{ node: CanvasNode }>;

function Ports({ names, side, connectable }: { names: string[]; side: "in" | "out"; connectable: boolean }) {
  return placePorts(names, side).map(({ name, level, labelled }) => (
    <Fragment key={name}>
      <Handle
        id={name}
        type={side === "in" ? "target" : "source"}
        position={side === "in" ? Position.Left : Position.Right}
        className={name === "error" ? "port error" : "port"}
        style={{ top: level }}
        isConnectable={connectable}
      />
      {labelled && (
        <span className={`port-label clip ${side}`} style={{ top: level }}>
          {name}
        </span>
      )}
    </Fragment>
  ));
}

function Marks({ node: { errors = [], warnings = [], status, count, phase } }: { node: CanvasNode }) {
  return (
    <div className="node-marks">
      {!!phase && <Badge>phase {phase}</Badge>}
      {errors.length > 0 && <Badge tone="danger">{errors.length === 1 ? "1 error" : `${errors.length} errors`}</Badge>}
      {errors.length === 0 && warnings.length > 0 && <Badge tone="warning">warning</Badge>}
      {status && (
        <Badge tone={statusTone(status)}>
          {statusLabel(status)}
          {count !== undefined && ` · ${count.toLocaleString()}`}
        </Badge>
      )}
    </div>
  );
}

/** How many letters fit on a line at full size, and on two smaller ones that break between words. */
const [SHORT_ID, MEDIUM_ID] = [11, 22];

function Name({ id }: { id: string }) {
  if (id.length <= SHORT_ID) return <div className="node-name clip">{id}</div>;
  const words = id.length > MEDIUM_ID ? [id] : id.split(/(?<=[a-z])(?=[A-Z])|(?<=[_.])/);
  return (
    <div className="node-name long">
      {words.map((word, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: the words never move
        <Fragment key={index}>
          {word}
          <wbr />
        </Fragment>
      ))}
    </div>
  );
}

const Body = memo(function Body({ node, connectable }: { node: CanvasNode; connectable: boolean }) {
  const tone = node.errors?.length ? "danger" : node.status && statusTone(node.status);
  const notes = [node.id, node.description, ...(node.errors ?? []), ...(node.warnings ?? [])];
  return (
    <div
      className={`node ${tone ? `toned tone-${tone}` : ""} ${node.disabled ? "disabled" : ""}`}
      data-status={node.status}
      title={notes.filter(Boolean).join("\n")}
    >
      <div className="node-header row">
        <FamilyIcon family={node.family} />
        <div className="grow">
          <Name id={node.id} />
          <div className="node-type clip">{node.type}</div>
        </div>
      </div>
      {node.opens && <Layers className="node-opens" aria-label="Runs a child job" />}
      <Marks node={node} />
      <Ports names={node.inputs} side="in" connectable={connectable} />
      <Ports names={node.outputs} side="out" connectable={connectable} />
    </div>
  );
});

export function NodeView({ data, isConnectable }: NodeProps<FlowNode>) {
  return <Body node={data.node} connectable={isConnectable} />;
}
