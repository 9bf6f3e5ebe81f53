import { useState } from "react";

interface Props {
  label: string;
  name: string;
  /** The names in use, its own too. */
  taken: string[];
  /** Characters that a name cannot hold. */
  forbidden?: string;
  onRename: (name: string) => void;
}

/** A name changes when the field is left, or on Enter, since half a name may clash with another. */
export function NameInput({ label, name, taken, forbidden = "", onRename }: Props) {
  const [typed, setTyped] = useState<string>();
  const wanted = typed?.trim() ?? name;
  const refusal =
    wanted !== name &&
    ((!wanted && "It needs a name.") ||
      (taken.includes(wanted) && "That name is taken.") ||
      ([...forbidden].some((sign) => wanted.includes(sign)) &&
        `A name cannot hold any of ${[...forbidden].join(" ")}`));
  const commit = () => {
    setTyped(undefined);
    if (!refusal && wanted !== name) onRename(wanted);
  };
  return (
    <div className="field grow">
      <input
        className="name-input"
        aria-label={label}
        aria-invalid={!!refusal}
        spellCheck={false}
        value={typed ?? name}
        onFocus={({ target }) => target.select()}
        onChange={({ target }) => setTyped(target.value)}
        onBlur={commit}
        onKeyDown={(event) => event.key === "Enter" && !refusal && event.currentTarget.blur()}
      />
      {refusal && <span className="problem-note tone-danger">{refusal}</span>}
    </div>
  );
}
