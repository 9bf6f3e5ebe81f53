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

/** More letters than these may not fit on one line at full size. */
const SHORT_ID = 11;

/** A long id is set smaller, and breaks between its words. */
function Name({ id }: { id: string }) {
  return (
    <div className={`node-name ${id.length > SHORT_ID ? "long" : "clip"}`}>
      {id.split(/(?<=[a-z])(?=[A-Z])|(?<=[_.])/).map((word, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: the words never move
        <Fragment key={index}>
          {index > 0 && id.length > SHORT_ID && <wbr />}
          {word}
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
