import type { EditorView } from "@codemirror/view";
import { useCallback, useMemo, useRef } from "react";
import { request } from "../../api/client";
import { useGet } from "../../api/hooks";
import { type CtlFunction, explain, type Scope } from "../job/types";
import { ProblemNotes } from "../panels/ProblemNotes";
import { useDesign } from "../state/design";
import { useAnswer } from "../state/useAnswer";
import { CodeEditor } from "./CodeEditor";
import { complete, type Vocabulary } from "./completion";
import { FieldLists } from "./FieldLists";
import { type CodeRole, LANGUAGES } from "./languages";
import { withAssignment } from "./written";

export interface CodePlace {
  component: string;
  setting: string;
  role: CodeRole;
}

interface Props extends CodePlace {
  code: string;
  onChange: (code: string) => void;
  /** The check has yet to see this code, as in a file that is not saved. */
  isUnchecked?: boolean;
}

/** An editor with the check's problems, and for CTL the fields that it reads and writes. */
export function CodeWorkspace({ component, setting, role, code, onChange, isUnchecked }: Props) {
  const { draft, isReadOnly, check, checked, problems } = useDesign();
  const hasScope = role === "ctl" && !isReadOnly;
  const ask = useCallback(
    async () => (hasScope ? request<Scope>("POST", "/api/design/scope", { ...draft, component, setting }) : undefined),
    [hasScope, draft, component, setting],
  );
  const scope = useAnswer(ask).data;
  const functions = useGet<CtlFunction[]>(hasScope ? "/api/design/functions" : null).data;
  const vocabulary = useRef<Vocabulary>({ role });
  vocabulary.current = { role, checked, scope, functions };
  const language = useMemo(() => {
    const autocomplete = (context: Parameters<typeof complete>[0]) => complete(context, vocabulary.current);
    return [LANGUAGES[role], LANGUAGES[role].data.of({ autocomplete })];
  }, [role]);

  const own = useMemo(
    () => problems.filter((each) => each.component === component && each.setting === setting),
    [problems, component, setting],
  );
  const marks = useMemo(
    () =>
      own.map((each) => ({
        from: each.start ?? 0,
        to: each.end ?? 0,
        severity: each.severity,
        message: explain(each),
      })),
    [own],
  );
  const view = useRef<EditorView>(null);
  const insert = (typed: string) => {
    view.current?.dispatch(view.current.state.replaceSelection(typed));
    view.current?.focus();
  };
  // Through the editor, so that its own undo covers it.
  const assign = (target: string, source: string) => {
    const changed = withAssignment(code, target, source);
    view.current?.dispatch({
      changes: { from: 0, to: code.length, insert: changed },
      selection: { anchor: changed.length },
    });
  };
  const editor = (
    <div className="code-column stack">
      <CodeEditor
        label={setting}
        value={code}
        onChange={onChange}
        language={language}
        isReadOnly={isReadOnly}
        marks={check.isCurrent && !isUnchecked ? marks : undefined}
        viewRef={view}
      />
      <ProblemNotes problems={own} />
    </div>
  );
  return hasScope ? (
    <FieldLists scope={scope} onAssign={assign} onInsert={insert}>
      {editor}
    </FieldLists>
  ) : (
    <div className="mapping">{editor}</div>
  );
}
