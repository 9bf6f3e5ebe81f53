import { useEffect, useEffectEvent } from "react";
import { copied } from "../job/clipboard";
import type { Design } from "../state/design";
import { ACTIONS, type ActionName } from "./actions";
import { paste, removeSelected } from "./editing";

export type Perform = (name: ActionName, key?: string) => void;

const TEXT_FIELDS = "input:not([type=checkbox]), textarea, [contenteditable]";
const FIELDS = `${TEXT_FIELDS}, input, select`;

const within = (event: Event, selector: string) => event.target instanceof Element && !!event.target.closest(selector);
const isInDialog = () => !!document.querySelector("dialog[open]");

function chordOf({ key, ctrlKey, metaKey, shiftKey, altKey }: KeyboardEvent): string {
  // Shift is part of how a sign such as "?" is typed.
  const isShifted = shiftKey && /^[a-z]/i.test(key);
  const name = key.length === 1 ? key.toLowerCase() : key;
  return [(ctrlKey || metaKey) && "Mod", altKey && "Alt", isShifted && "Shift", name].filter(Boolean).join("+");
}

export const focusBoard = () => document.querySelector<HTMLElement>(".board")?.focus();

export function useKeys(design: Design, perform: Perform, showsCanvas: boolean) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    if (event.defaultPrevented || !event.key) return;
    const name = (Object.keys(ACTIONS) as ActionName[]).find((each) => ACTIONS[each].keys.includes(chordOf(event)));
    if (!name || !ACTIONS[name].run) return;
    const { reach } = ACTIONS[name];
    if (reach !== "field") {
      if (isInDialog() || !(reach || showsCanvas)) return;
      if (name === "deselect" && within(event, ".inspector, .palette")) return focusBoard();
      if (within(event, reach ? TEXT_FIELDS : FIELDS) || (name === "configure" && within(event, "button, a, summary")))
        return;
    } else if (within(event, ".name-input")) (event.target as HTMLElement).blur();
    event.preventDefault();
    perform(name, event.key);
  });
  const onClipboard = useEffectEvent((event: ClipboardEvent) => {
    if (!showsCanvas || isInDialog() || document.activeElement?.closest(FIELDS)) return;
    const { job, selection, positions, isReadOnly } = design;
    if (event.type === "paste") {
      if (!isReadOnly) paste(design, event.clipboardData?.getData("text/plain") ?? "");
    } else if (selection.nodes.length && !getSelection()?.toString()) {
      event.preventDefault();
      event.clipboardData?.setData("text/plain", copied(job, selection.nodes, positions));
      if (event.type === "cut" && !isReadOnly) removeSelected(design);
    }
  });
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("keydown", (event) => onKey(event), { signal });
    for (const type of ["copy", "cut", "paste"] as const)
      document.addEventListener(type, (event) => onClipboard(event), { signal });
    return () => listening.abort();
  }, []);
}
