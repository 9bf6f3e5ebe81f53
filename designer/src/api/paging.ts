import { useState } from "react";
import { type Query, withQuery } from "./client";
import { useGet } from "./hooks";

export interface Paged<Item> {
  items: Item[];
  next: number | null;
}

export interface Turning {
  back?: () => void;
  forward?: () => void;
}

/** One page of a list at a time. Another query starts at the first page again. */
export function usePages<Item>(url: string, query: Query, cursor: "before" | "after", refreshMs?: number) {
  const list = withQuery(url, query);
  const [visited, setVisited] = useState({ list, cursors: [] as number[] });
  const cursors = visited.list === list ? visited.cursors : [];
  const { data, error } = useGet<Paged<Item>>(withQuery(url, { ...query, [cursor]: cursors.at(-1) }), refreshMs);
  const next = data?.next ?? null;
  const turning: Turning = {
    back: cursors.length > 0 ? () => setVisited({ list, cursors: cursors.slice(0, -1) }) : undefined,
    forward: next === null ? undefined : () => setVisited({ list, cursors: [...cursors, next] }),
  };
  return { data: data?.items, error, turning };
}
