import { useEffect, useMemo, useSyncExternalStore } from "react";
import { encodePath, type Query, withQuery } from "../api/client";

/** `#/jobs/night/load.json?tab=JSON` has the page "jobs" and the path "night/load.json". */
export interface Route {
  page: string;
  path: string;
  query: URLSearchParams;
}

type Guard = (leave: () => void) => void;

let shown = location.hash;
const guards = new Set<Guard>();
const listeners = new Set<() => void>();

function show() {
  shown = location.hash;
  for (const listener of listeners) listener();
}

addEventListener("hashchange", () => {
  const wanted = location.hash;
  if (guards.size === 0 || wanted === shown) return show();
  history.replaceState(null, "", shown);
  askToLeave(() => {
    history.pushState(null, "", wanted || "#/");
    show();
  });
});

export function askToLeave(leave: () => void) {
  [...guards].reduce<() => void>((next, guard) => () => guard(next), leave)();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function decode(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => shown);
  return useMemo(() => {
    const [, page = "", path = "", query = ""] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
    return { page: page || "jobs", path: decode(path), query: new URLSearchParams(query) };
  }, [hash]);
}

export function href(page: string, path: string | number = "", query: Query = {}): string {
  return withQuery(path === "" ? `#/${page}` : `#/${page}/${encodePath(String(path))}`, query);
}

/** With `replace`, as for a filter, the Back button skips the address that is left. */
export function navigate(target: string, { replace = false } = {}) {
  if (replace) location.replace(target);
  else location.hash = target;
}

/** While `ask` is given, going elsewhere needs its consent, and closing the tab the browser's. */
export function useLeaveGuard(ask: Guard | undefined) {
  useEffect(() => {
    if (!ask) return;
    const hold = (event: Event) => event.preventDefault();
    guards.add(ask);
    addEventListener("beforeunload", hold);
    return () => {
      guards.delete(ask);
      removeEventListener("beforeunload", hold);
    };
  }, [ask]);
}
