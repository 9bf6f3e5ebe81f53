import { json } from "@codemirror/lang-json";
import { EditorView } from "@codemirror/view";
import { useEffect, useMemo, useRef } from "react";
import { explain, type Problem } from "../job/types";
import { useDesign } from "../state/design";
import { offsetOf, offsetOfKey } from "../text/keys";
import { styleOf } from "../text/render";
import { CodeEditor } from "./CodeEditor";
import { withPlainLineEnds } from "./written";

const LANGUAGE = json();

function markOf(problem: Problem, text: string) {
  const from = offsetOf(text, problem.line, problem.column);
  const length = /^("[^"\n]*"|[\w$.]+|.)/.exec(text.slice(from, from + 200))?.[0].length ?? 0;
  return { from, to: from + length, severity: problem.severity, message: explain(problem) };
}

/** The cursor goes to a component when it is selected, and to the problem that is `shown`. */
export function JsonTab({ shown }: { shown?: Problem }) {
  const { file, text, base, mayEdit, problems, check, component } = useDesign();
  const value = useMemo(() => withPlainLineEnds(text), [text]);
  const marks = useMemo(
    () =>
      check.isCurrent
        ? problems.filter((each) => each.file === file.path).map((each) => markOf(each, value))
        : undefined,
    [check.isCurrent, problems, file, value],
  );
  const view = useRef<EditorView>(null);
  const visited = useRef<string>(undefined);
  const selected = component?.id;
  useEffect(() => {
    // Typing may take a selected component away and bring it back.
    if (selected === undefined || !view.current || selected === visited.current) return;
    visited.current = selected;
    const anchor = offsetOfKey(view.current.state.doc.toString(), [...base, "components", selected]);
    if (anchor)
      view.current.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
  }, [selected, base]);
  useEffect(() => {
    if (!shown || !view.current) return;
    const anchor = offsetOf(view.current.state.doc.toString(), shown.line, shown.column);
    view.current.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    view.current.focus();
  }, [shown]);
  const onChange = (typed: string) => file.edit(typed.replaceAll("\n", styleOf(file.state.saved.text).lineEnd), "json");
  return (
    <div className="json-tab">
      <CodeEditor
        label="JSON"
        value={value}
        onChange={onChange}
        language={LANGUAGE}
        isReadOnly={!mayEdit}
        marks={marks}
        viewRef={view}
      />
    </div>
  );
}
