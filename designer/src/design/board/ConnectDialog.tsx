import { useState } from "react";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Field } from "../../ui/Field";
import { type Component, joinEnd, portsOf } from "../job/graph";
import { useDesign } from "../state/design";
import { connect } from "./editing";

export function ConnectDialog({ source, onClose }: { source: Component; onClose: () => void }) {
  const design = useDesign();
  const outputs = portsOf(source, "outputs");
  const targets = [...design.graph.components.values()]
    .filter((each) => each !== source)
    .flatMap((each) => portsOf(each, "inputs").map((input) => ({ target: each.id, input })));
  const [output, setOutput] = useState(outputs.find((port) => !source.connected.outputs.has(port)) ?? outputs[0]);
  const [chosen, setChosen] = useState(0);
  const end = targets[chosen];
  const submit = () => {
    if (output && end) connect(design, { source: source.id, output, ...end });
    onClose();
  };
  return (
    <Dialog
      title={`Connect ${source.id}`}
      onClose={onClose}
      onSubmit={submit}
      buttons={
        <Button type="submit" kind="primary" disabled={!output || !end}>
          Connect
        </Button>
      }
    >
      <Field label="From its port">
        <select value={output} onChange={(event) => setOutput(event.target.value)}>
          {outputs.map((port) => (
            <option key={port}>{port}</option>
          ))}
        </select>
      </Field>
      <Field label="To">
        <select value={chosen} onChange={(event) => setChosen(Number(event.target.value))}>
          {targets.map(({ target, input }, index) => (
            <option key={`${target}:${input}`} value={index}>
              {joinEnd(target, input, "inputs")}
            </option>
          ))}
        </select>
      </Field>
    </Dialog>
  );
}
