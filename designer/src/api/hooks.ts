import { useCallback, useEffect, useState } from "react";
import { request } from "./client";

interface Answer<Data> {
  url: string;
  data?: Data;
  error?: Error;
}

/** GETs `url` unless it is null, and again `refreshMs` after each answer while the page is visible. */
export function useGet<Data>(url: string | null, refreshMs?: number) {
  const [answer, setAnswer] = useState<Answer<Data>>();
  const [round, setRound] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new round asks again
  useEffect(() => {
    if (url === null) return;
    const controller = new AbortController();
    let timer: number | undefined;
    const ask = async () => {
      try {
        setAnswer({ url, data: await request<Data>("GET", url, undefined, controller.signal) });
      } catch (error) {
        if (controller.signal.aborted) return;
        setAnswer((last) => ({ url, data: last?.url === url ? last.data : undefined, error: error as Error }));
      }
      later();
    };
    const later = () => {
      if (refreshMs) timer = setTimeout(() => (document.hidden ? later() : ask()), refreshMs);
    };
    ask();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [url, refreshMs, round]);
  const reload = useCallback(() => setRound((count) => count + 1), []);
  const current = answer?.url === url ? answer : undefined;
  return { data: current?.data, error: current?.error, reload };
}

/** For what a button sets off: `attempt(work)` keeps `busy` and `error` up to date. */
export function useAttempt() {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const attempt = useCallback(async (work: () => Promise<unknown>) => {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
  }, []);
  return { ...state, attempt };
}
