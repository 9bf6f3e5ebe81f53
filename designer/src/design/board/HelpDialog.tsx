import { Dialog } from "../../ui/Dialog";
import { ACTIONS } from "./actions";

const SIGNS: Record<string, string> = {
  Mod: /Mac/.test(navigator.platform) ? "⌘" : "Ctrl",
  ArrowLeft: "←",
  ArrowUp: "↑",
  ArrowDown: "↓",
  ArrowRight: "→",
};

export const spelled = (chord: string) =>
  chord
    .split("+")
    .map((key) => SIGNS[key] ?? (key.length === 1 ? key.toUpperCase() : key))
    .join("+");

export function HelpDialog({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keyboard" size="medium" onClose={onClose}>
      <dl className="keys">
        {Object.values(ACTIONS).map(({ label, keys }) => (
          <div key={label} className="row">
            <dt className="grow">{label}</dt>
            <dd className="row">
              {keys.map((chord) => (
                <kbd key={chord}>{spelled(chord)}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
      <p className="muted">
        With the mouse, Shift and drag selects an area, and {spelled("Mod")} and click adds to the selection.
      </p>
    </Dialog>
  );
}
