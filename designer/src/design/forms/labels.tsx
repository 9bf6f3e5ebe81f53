import type { ReactNode } from "react";

/** Descriptions mark code with backticks. */
export function Description({ text = "" }: { text?: string }) {
  // biome-ignore lint/suspicious/noArrayIndexKey: the parts never move
  const parts = text.split("`").map((part, index): ReactNode => (index % 2 ? <code key={index}>{part}</code> : part));
  return text ? <span className="field-hint">{parts}</span> : null;
}

export function RequiredMark() {
  return (
    <span className="required" title="Required">
      {" "}
      *
    </span>
  );
}
