import {
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
  completionKeymap,
  currentCompletions,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension, Prec, Transaction } from "@codemirror/state";
import { EditorView, type KeyBinding, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { type RefObject, useEffect, useEffectEvent, useRef } from "react";

export type Mark = Diagnostic;

interface Props {
  label: string;
  /** With "\n" at the ends of its lines. */
  value: string;
  onChange: (value: string) => void;
  /** Read once, as are `isReadOnly` and `label`. */
  language: Extension;
  isReadOnly: boolean;
  /** Undefined while they are out of date. The last ones then move along with the text. */
  marks?: Mark[];
  viewRef?: RefObject<EditorView | null>;
}

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null], color: "var(--violet)" },
  { tag: tags.string, color: "var(--ok)" },
  { tag: tags.number, color: "var(--warning)" },
  { tag: [tags.propertyName, tags.special(tags.variableName)], color: "var(--accent)" },
  { tag: tags.function(tags.variableName), color: "var(--teal)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

// Escape closes the dialog. CodeMirror would use it up on a selection, or on completions that are not yet shown.
const withoutEscape = (bindings: readonly KeyBinding[]) => bindings.filter(({ key }) => key !== "Escape");
const CLOSE_SHOWN_COMPLETIONS: KeyBinding = {
  key: "Escape",
  run: (view) => currentCompletions(view.state).length > 0 && closeCompletion(view),
};

const BASICS = [
  lineNumbers(),
  history(),
  bracketMatching(),
  closeBrackets(),
  autocompletion({ icons: false, defaultKeymap: false }),
  Prec.highest(keymap.of([CLOSE_SHOWN_COMPLETIONS, ...withoutEscape(completionKeymap)])),
  syntaxHighlighting(COLOURS),
  EditorView.lineWrapping,
  keymap.of([...closeBracketsKeymap, ...withoutEscape(defaultKeymap), ...historyKeymap, ...searchKeymap]),
];

/** Only what differs is replaced, so that the cursor and the scrolling stay. */
function difference(before: string, after: string) {
  const most = Math.min(before.length, after.length);
  let [start, end] = [0, 0];
  while (start < most && before[start] === after[start]) start++;
  while (end < most - start && before.at(-1 - end) === after.at(-1 - end)) end++;
  return { from: start, to: before.length - end, insert: after.slice(start, after.length - end) };
}

export function CodeEditor({ label, value, onChange, language, isReadOnly, marks, viewRef }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  const ownRef = useRef<EditorView>(null);
  const view = viewRef ?? ownRef;
  const changed = useEffectEvent(onChange);
  const startingState = useEffectEvent(() => ({
    doc: value,
    extensions: [
      BASICS,
      language,
      EditorState.readOnly.of(isReadOnly),
      EditorView.contentAttributes.of({ "aria-label": label }),
    ],
  }));
  useEffect(() => {
    const { doc, extensions } = startingState();
    const listener = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged && !transactions.some((each) => each.annotation(Transaction.remote)))
        changed(state.doc.toString());
    });
    const editor = new EditorView({ parent: holder.current as HTMLElement, doc, extensions: [extensions, listener] });
    view.current = editor;
    editor.focus();
    return () => editor.destroy();
  }, [view]);
  useEffect(() => {
    const shown = view.current?.state.doc.toString() ?? value;
    const annotations = [Transaction.remote.of(true), Transaction.addToHistory.of(false)];
    if (shown !== value) view.current?.dispatch({ changes: difference(shown, value), annotations });
  }, [view, value]);
  useEffect(() => {
    if (!marks || !view.current) return;
    const { state } = view.current;
    const inside = (offset: number) => Math.min(offset, state.doc.length);
    view.current.dispatch(
      setDiagnostics(
        state,
        marks.map((mark) => ({ ...mark, from: inside(mark.from), to: inside(mark.to) })),
      ),
    );
  }, [view, marks]);
  return <div className="code-editor" ref={holder} />;
}
