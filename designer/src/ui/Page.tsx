import type { ReactNode } from "react";

/** A page of ordinary width, with a heading and the controls beside it. */
export function Page({ title, controls, children }: { title: string; controls?: ReactNode; children: ReactNode }) {
  return (
    <div className="page stack">
      <header className="row">
        <h1 className="grow clip">{title}</h1>
        {controls}
      </header>
      {children}
    </div>
  );
}
