import type { ReactNode } from "react";
import { ErrorNotice } from "./Notice";

interface Props<Data> {
  answer: { data?: Data; error?: Error };
  children: (data: Data) => ReactNode;
}

/** What a request brought, or that it is under way, or why it failed. */
export function Loaded<Data>({ answer: { data, error }, children }: Props<Data>) {
  return (
    <>
      <ErrorNotice error={error} />
      {data === undefined ? !error && <div className="empty loading">Loading…</div> : children(data)}
    </>
  );
}
