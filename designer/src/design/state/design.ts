import { createContext, useContext, useEffect, useMemo, useRef, useState } from "react";
import { NOTHING, type Point, type Selection } from "../../canvas/model";
import { useRoute } from "../../shell/router";
import { useMay } from "../../shell/session";
import { type Job, type Positions, type Renaming, withValue } from "../job/changes";
import { asPoint, type Graph, graphOf } from "../job/graph";
import type { Catalogue, Checked, Problem } from "../job/types";
import { asObject, isObject, parseJson } from "../text/json";
import { rewrite } from "../text/rewrite";
import type { OpenFile } from "./OpenFile";
import { useCheck } from "./useCheck";
import { useFileState } from "./useOpenFile";

const NO_PROBLEMS: Problem[] = [];

/** The keys that lead to a job written in place, such as components, intake, job. None for the file's own job. */
export type Base = string[];

export const idsIn = (base: Base) => base.filter((_, index) => index % 3 === 1);
const objectAt = (whole: Job, keys: string[]) => keys.reduce((holder: Job, key) => asObject(holder[key]), whole);

/** While the JSON is broken, the job is the last one that could be read. */
function useJob(text: string, base: Base) {
  const last = useRef<Job>({});
  return useMemo(() => {
    const value = parseJson(text);
    if (isObject(value)) last.current = value;
    const jobs = [0, ...idsIn(base).map((_, index) => 3 * index + 3)].map((end) =>
      objectAt(last.current, base.slice(0, end)),
    );
    return {
      job: jobs.at(-1) as Job,
      /** Its own records, and those of the jobs around it. */
      recordNames: jobs.flatMap((each) => Object.keys(asObject(each.records))),
      isBroken: !isObject(value),
      isGone:
        base.length > 0 && isObject(value) && !isObject(objectAt(value, base.slice(0, -1))[base.at(-1) as string]),
    };
  }, [text, base]);
}

/** From the layout, or else the check. Until that knows of a renamed component, it stays where it was. */
function usePositions(job: Job, graph: Graph, checked?: Checked) {
  const last = useRef<Point[]>([]);
  return useMemo(() => {
    const ids = [...graph.components.keys()];
    const known = ids.map((id) => asPoint(asObject(job.layout)[id]) ?? asPoint(checked?.positions[id]));
    last.current = known.map((point, index) => point ?? last.current[index] ?? [0, 0]);
    const positions: Positions = new Map(ids.map((id, index) => [id, last.current[index] as Point]));
    return { positions, isPlaced: !!checked || known.every(Boolean) };
  }, [job, graph, checked]);
}

/** All that the parts of the designer share. Everything but the selection follows from the file's text. */
export function useDesignState(file: OpenFile, catalogue: Catalogue, base: Base, enter: (base: Base) => void) {
  const { text } = useFileState(file);
  const mayEdit = useMay("admin");
  const { job, recordNames, isBroken, isGone } = useJob(text, base);
  // An undo, or an edit of the JSON, may take away the job that is shown.
  useEffect(() => {
    if (isGone) enter(base.slice(0, -3));
  }, [isGone, enter, base]);
  const draft = useMemo(() => ({ path: file.path, text, inside: idsIn(base) }), [file, text, base]);
  const types = useMemo(() => new Map(catalogue.components.map((each) => [each.type, each])), [catalogue]);
  const graph = useMemo(() => graphOf(job, types), [job, types]);
  const check = useCheck(draft, mayEdit);
  const linked = useRoute().query.get("component");
  const [wanted, select] = useState<Selection>(linked ? { nodes: [linked], edges: [] } : NOTHING);
  const selection = useMemo(
    () => ({
      nodes: wanted.nodes.filter((id) => graph.components.has(id)),
      edges: graph.edges.map((edge) => edge.id).filter((id) => wanted.edges.includes(id)),
    }),
    [wanted, graph],
  );
  const isReadOnly = !mayEdit || isBroken;

  function rewriteJob(start: string, change: (job: Job) => Job, group?: string) {
    const before = parseJson(start);
    if (!mayEdit || !isObject(before)) return;
    const changed = change(objectAt(before, base));
    file.edit(rewrite(start, base.length ? withValue(before, base, changed) : changed), group);
  }

  const isSingle = selection.nodes.length + selection.edges.length === 1;
  return {
    file,
    text,
    /** What /api/design takes. */
    draft,
    base,
    enter,
    job,
    recordNames,
    graph,
    catalogue,
    types,
    mayEdit,
    isBroken,
    isReadOnly,
    check,
    checked: check.data,
    problems: check.data?.problems ?? NO_PROBLEMS,
    ...usePositions(job, graph, check.data),
    selection,
    select,
    /** The one thing that is selected. */
    component: isSingle ? graph.components.get(selection.nodes[0] as string) : undefined,
    edge: isSingle ? graph.edges.find(({ id }) => id === selection.edges[0]) : undefined,
    edit: (change: (job: Job) => Job, group?: string) => rewriteJob(file.state.text, change, group),
    rename: ({ keys, follow = (same) => same }: Renaming) => rewriteJob(keys(file.state.text, base), follow),
  };
}

export type Design = ReturnType<typeof useDesignState>;

export const DesignContext = createContext<Design | undefined>(undefined);
export const useDesign = () => useContext(DesignContext) as Design;

export const only = (id: string): Selection => ({ nodes: [id], edges: [] });
