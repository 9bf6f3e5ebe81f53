import { useMemo } from "react";
import { request, withQuery } from "../api/client";
import { useAttempt } from "../api/hooks";
import type { Paged } from "../api/paging";
import { Canvas } from "../canvas/Canvas";
import type { Selection } from "../canvas/model";
import { href, navigate } from "../shell/router";
import { ErrorNotice } from "../ui/Notice";
import { type Definition, type Run, runUrl, type Step } from "./model";
import { drawingOf } from "./states";

/** The child run that most wants looking at: one that failed or goes on, or else the first. */
async function childOf(run: Run, component: string): Promise<number | undefined> {
  for (const notable of [true, false]) {
    const { items } = await request<Paged<Step>>(
      "GET",
      withQuery(`${runUrl(run.runId)}/steps`, { component, notable }),
    );
    const child = items.find((step) => step.childRunId && !step.superseded)?.childRunId;
    if (child) return child;
  }
}

export function RunCanvas({ run, job, query }: { run: Run; job: Definition; query: URLSearchParams }) {
  const { error, attempt } = useAttempt();
  const drawing = useMemo(() => drawingOf(run, job), [run, job]);
  const selection = useMemo(() => ({ nodes: query.getAll("component"), edges: query.getAll("edge") }), [query]);
  const select = ({ nodes, edges }: Selection) =>
    navigate(href("runs", run.runId, { component: nodes.at(-1), edge: edges.at(-1) }), { replace: true });
  const open = (id: string) =>
    attempt(async () => {
      const child = await childOf(run, id);
      if (child) navigate(href("runs", child));
    });
  if (drawing.nodes.length === 0) return <div className="empty">This job has no components to draw.</div>;
  return (
    <>
      <ErrorNotice error={error} />
      <Canvas {...drawing} selection={selection} onSelect={select} onOpen={open} />
    </>
  );
}
