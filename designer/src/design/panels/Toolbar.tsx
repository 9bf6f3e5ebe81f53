import { Keyboard, type LucideIcon, Network, Play, Redo2, Undo2 } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { useMay } from "../../shell/session";
import { Badge } from "../../ui/Badge";
import { Button, IconButton } from "../../ui/Button";
import { ACTIONS, type ActionName } from "../board/actions";
import { spelled } from "../board/HelpDialog";
import type { Perform } from "../board/useKeys";
import { idsIn, useDesign } from "../state/design";

export function Toolbar({ perform, children }: { perform: Perform; children: ReactNode }) {
  const { file, base, enter, mayEdit, isReadOnly } = useDesign();
  const { past, future, isSaving } = file.state;
  const trail = [file.path, ...idsIn(base)];
  const button = (name: ActionName, icon: LucideIcon, disabled = false) => {
    const { label, keys } = ACTIONS[name];
    return (
      <IconButton
        label={label}
        title={`${label} (${spelled(keys[0] ?? "")})`}
        icon={icon}
        disabled={disabled}
        onClick={() => perform(name)}
      />
    );
  };
  return (
    <header className="toolbar row">
      <div className="row grow">
        {trail.slice(0, -1).map((name, depth) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: nested components may share a name
          <Fragment key={depth}>
            <Button kind="quiet" title={`Back to ${name}`} onClick={() => enter(base.slice(0, 3 * depth))}>
              {name}
            </Button>
            ›
          </Fragment>
        ))}
        <h2 className="clip" title={trail.at(-1)}>
          {trail.at(-1)}
        </h2>
        {!mayEdit && <Badge>Read-only</Badge>}
        {file.isDirty && <Badge tone="warning">Unsaved</Badge>}
      </div>
      {children}
      <div className="row grow tools">
        {mayEdit && (
          <>
            {button("undo", Undo2, past.length === 0)}
            {button("redo", Redo2, future.length === 0)}
            {button("layOut", Network, isReadOnly)}
          </>
        )}
        {button("help", Keyboard)}
        {mayEdit && (
          <Button disabled={!file.isDirty || isSaving} onClick={() => perform("save")}>
            Save
          </Button>
        )}
        {useMay("operator") && (
          <Button kind="primary" icon={Play} onClick={() => perform("run")}>
            Run
          </Button>
        )}
      </div>
    </header>
  );
}
