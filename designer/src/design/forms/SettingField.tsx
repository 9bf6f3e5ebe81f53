import { Layers, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { useGet } from "../../api/hooks";
import type { JobSummary } from "../../jobs/JobList";
import { Button, IconButton } from "../../ui/Button";
import { CodeDialog } from "../code/CodeDialog";
import type { CodePlace } from "../code/CodeWorkspace";
import { isCodeRole } from "../code/languages";
import { codeOf, fileOf } from "../code/written";
import { withValue } from "../job/changes";
import type { Setting } from "../job/types";
import { ProblemNotes } from "../panels/ProblemNotes";
import { useDesign } from "../state/design";
import { isObject, type Json } from "../text/json";
import { Description, RequiredMark } from "./labels";
import { widgetFor } from "./schemas";
import { ValueInput } from "./ValueInput";

function CodeButton({ place, value, onChange }: { place: CodePlace; value: Json; onChange: (value: Json) => void }) {
  const [isOpen, setOpen] = useState(false);
  const path = fileOf(value);
  const shown = path ? `In ${path}` : codeOf(value);
  return (
    <>
      <button
        type="button"
        className="code-button row"
        aria-label={`Edit ${place.setting}`}
        onClick={() => setOpen(true)}
      >
        <code className={`grow ${shown ? "" : "muted"}`}>{shown || "Not set"}</code>
        <Pencil />
      </button>
      {isOpen && <CodeDialog place={place} value={value} onChange={onChange} onClose={() => setOpen(false)} />}
    </>
  );
}

function InlineJobButtons({
  place,
  value,
  onChange,
}: {
  place: string[];
  value: Json;
  onChange: (value: Json) => void;
}) {
  const { base, enter, isReadOnly } = useDesign();
  const open = () => {
    if (value === undefined) onChange({ components: {}, edges: [] });
    enter([...base, ...place]);
  };
  return (
    <div className="row">
      <Button icon={Layers} disabled={isReadOnly && value === undefined} onClick={open}>
        {value === undefined ? "Write a job here" : "Open on the canvas"}
      </Button>
      {value !== undefined && (
        <IconButton label="Remove the job" icon={Trash2} disabled={isReadOnly} onClick={() => onChange(undefined)} />
      )}
    </div>
  );
}

/** A setting of a component or, without one, of the job. */
export function SettingField({ setting, value, component }: { setting: Setting; value: Json; component?: string }) {
  const { edit, checked, problems, isReadOnly } = useDesign();
  const { name, schema, role, required } = setting;
  const path = component === undefined ? [name] : ["components", component, name];
  const onChange = (changed: Json) => edit((job) => withValue(job, path, changed), path.join("/"));
  const jobs = useGet<{ items: JobSummary[] }>(role === "job" ? "/api/jobs" : null).data?.items.map(
    (each) => each.path,
  );
  const own = problems.filter((each) =>
    component === undefined ? each.keys?.[0] === name : each.component === component && each.setting === name,
  );
  const widget = widgetFor(schema, value);
  // Below its parts, it would read as that of the last one.
  const isDescribedFirst = !isCodeRole(role) && (widget === "list" || widget === "group");
  const title = (
    <span className="field-label">
      {name}
      {required && <RequiredMark />}
    </span>
  );
  const input = (
    <ValueInput
      label={name}
      schema={schema}
      value={value}
      onChange={onChange}
      suggestions={role === "connection" ? checked?.connections : jobs}
      problems={own}
    />
  );
  return (
    <div className="field">
      {component !== undefined && isCodeRole(role) ? (
        <>
          {title}
          <CodeButton place={{ component, setting: name, role }} value={value} onChange={onChange} />
        </>
      ) : role === "inline" && (value === undefined || isObject(value)) ? (
        <>
          {title}
          <InlineJobButtons place={path} value={value} onChange={onChange} />
        </>
      ) : (
        <fieldset className="field" disabled={isReadOnly}>
          {widget === "check" ? (
            // biome-ignore lint/a11y/noLabelWithoutControl: the input is the control
            <label className="row">
              {input}
              {title}
            </label>
          ) : (
            <>
              {title}
              {isDescribedFirst && <Description text={schema.description} />}
              {input}
            </>
          )}
        </fieldset>
      )}
      <ProblemNotes problems={own.filter(({ keys }) => widget !== "list" || keys?.[1] === undefined)} />
      {!isDescribedFirst && <Description text={schema.description} />}
    </div>
  );
}
