import { Layers, Table2 } from "lucide-react";
import { useState } from "react";
import { FamilyIcon } from "../../canvas/families";
import { Button } from "../../ui/Button";
import type { Perform } from "../board/useKeys";
import { isCodeRole } from "../code/languages";
import { Fold } from "../forms/Fold";
import { Description } from "../forms/labels";
import { NameInput } from "../forms/NameInput";
import { SettingField } from "../forms/SettingField";
import { componentRenaming } from "../job/changes";
import type { Component } from "../job/graph";
import type { Setting } from "../job/types";
import { only, useDesign } from "../state/design";
import { asText } from "../text/json";
import { ProblemNotes } from "./ProblemNotes";

/** A component with no more settings than this shows them all unfolded. */
const FEW_SETTINGS = 8;
/** Every action has it, but it is not about failing. */
const PARALLELISM = "executorsNumber";

/** A component's own settings that matter most, and its mappings. */
function prominent({ type, written }: Component): Setting[] {
  const all = type?.settings ?? [];
  const runsChild = all.some(({ role }) => role === "job");
  const own = all.filter(({ common, name }) => !common || (runsChild && name === PARALLELISM));
  const isLeading = ({ name, role }: Setting) => role === "job" || role === "inline" || type?.leading.includes(name);
  const matters = (each: Setting) =>
    each.required || each.common || isLeading(each) || isCodeRole(each.role) || each.name in written;
  const chosen = own.length <= FEW_SETTINGS ? own : own.filter(matters);
  const weight = (each: Setting) =>
    [
      each.required,
      each.role === "job" || each.role === "inline",
      each.role === "script" || each.role === "ctl",
      isLeading(each),
      true,
    ].findIndex(Boolean);
  return [...chosen.sort((a, b) => weight(a) - weight(b)), ...all.filter((each) => each.common && each.role === "ctl")];
}

export function ComponentForm({ component, perform }: { component: Component; perform: Perform }) {
  const design = useDesign();
  const { id, type, written } = component;
  // Settled once, so that a field does not move away while it is typed into.
  const [first] = useState(() => prominent(component));
  const rest = type?.settings.filter((each) => !first.includes(each)) ?? [];
  const folds: [string, Setting[]][] = [
    ["More settings", rest.filter((each) => !each.common || each.name === PARALLELISM)],
    ["Retry, timeout and errors", rest.filter((each) => each.common && each.name !== PARALLELISM)],
    ["Description and phase", design.catalogue.declarations.component.filter(({ name }) => name !== "type")],
  ];
  const fields = (settings: Setting[]) =>
    settings.map((each) => <SettingField key={each.name} setting={each} value={written[each.name]} component={id} />);
  const { child, canPreview } = design.checked?.components[id] ?? {};
  const rename = (name: string) => {
    design.rename(componentRenaming(id, name));
    design.select(only(name));
  };
  return (
    <>
      <fieldset className="row" disabled={design.isReadOnly}>
        <FamilyIcon family={type?.family} />
        <NameInput
          label="Component name"
          name={id}
          taken={[...design.graph.components.keys()]}
          forbidden=":/>"
          onRename={rename}
        />
      </fieldset>
      <div className="field">
        <span className="field-label">{asText(written.type)}</span>
        <Description text={type?.summary} />
      </div>
      <ProblemNotes
        problems={design.problems.filter(
          (each) => each.component === id && !first.some(({ name }) => name === each.setting),
        )}
      />
      {child && (
        <Button icon={Layers} onClick={() => perform("open")}>
          Open the child job
        </Button>
      )}
      {canPreview && !design.isReadOnly && (
        <Button icon={Table2} onClick={() => perform("preview")}>
          Preview rows
        </Button>
      )}
      <div className="settings stack">{fields(first)}</div>
      <div>
        {folds
          .filter(([, settings]) => settings.length)
          .map(([title, settings]) => {
            const count = settings.filter(({ name }) => name in written).length;
            return (
              <Fold key={title} title={title} note={count ? `${count} set` : undefined}>
                {fields(settings)}
              </Fold>
            );
          })}
      </div>
    </>
  );
}
