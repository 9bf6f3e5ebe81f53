import { Trash2 } from "lucide-react";
import { Button } from "../../ui/Button";
import type { Perform } from "../board/useKeys";
import { Fold } from "../forms/Fold";
import { SettingField } from "../forms/SettingField";
import { useDesign } from "../state/design";
import { asText } from "../text/json";
import { ComponentForm } from "./ComponentForm";
import { EdgeForm } from "./EdgeForm";

const EDITED_ELSEWHERE = [
  "$schema",
  "version",
  "parameters",
  "dictionary",
  "records",
  "connections",
  "components",
  "edges",
  "layout",
];
const FIRST = ["kind", "description", "exclusive", "triggers", "expectBy"];
const ONLY_OF_A_FILE = ["triggers", "expectBy", "next"];

function JobForm() {
  const { catalogue, job, base } = useDesign();
  const fields = (isFirst: boolean) =>
    catalogue.declarations.job
      .filter(({ name }) => !EDITED_ELSEWHERE.includes(name) && FIRST.includes(name) === isFirst)
      .filter(({ name }) => base.length === 0 || name in job || !ONLY_OF_A_FILE.includes(name))
      .map((each) => <SettingField key={each.name} setting={each} value={job[each.name]} />);
  return (
    <>
      <h2>Job</h2>
      <div className="settings stack">{fields(true)}</div>
      <Fold title="More settings">{fields(false)}</Fold>
    </>
  );
}

export function Inspector({ perform }: { perform: Perform }) {
  const { component, edge, selection, isReadOnly } = useDesign();
  const count = selection.nodes.length + selection.edges.length;
  return (
    <aside className="inspector stack" aria-label="Settings">
      {component && (
        <ComponentForm
          key={`${component.id}:${asText(component.written.type)}`}
          component={component}
          perform={perform}
        />
      )}
      {edge && <EdgeForm edge={edge} />}
      {count === 0 && <JobForm />}
      {count > 1 && <h2>{count} selected</h2>}
      {count > 0 && !isReadOnly && (
        <Button kind="danger" className="adder" icon={Trash2} onClick={() => perform("remove")}>
          Delete
        </Button>
      )}
    </aside>
  );
}
