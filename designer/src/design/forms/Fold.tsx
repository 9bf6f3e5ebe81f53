import { type ReactNode, useState } from "react";

export function Fold({ title, note, children }: { title: string; note?: string; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {title} {note && <span className="muted">{note}</span>}
      </summary>
      {isOpen && <div className="stack">{children}</div>}
    </details>
  );
}
