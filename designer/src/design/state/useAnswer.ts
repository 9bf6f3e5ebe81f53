import { useEffect, useRef, useState } from "react";

const TYPING_DELAY_MS = 200;
const RETRY_MS = 3000;

interface Answer<Data> {
  /** The question that `data` answers. */
  to?: () => Promise<Data>;
  data?: Data;
  error?: Error;
}

/** Calls `ask` whenever it changes, once typing pauses, and never while an earlier call is still out. */
export function useAnswer<Data>(ask: () => Promise<Data>) {
  const [answer, setAnswer] = useState<Answer<Data>>({});
  const pending = useRef<Promise<unknown>>(undefined);
  useEffect(() => {
    let isWanted = true;
    const send = async () => {
      await pending.current;
      if (!isWanted) return;
      pending.current = ask().then(
        (data) => setAnswer({ to: ask, data }),
        (error) => {
          setAnswer((last) => ({ ...last, error }));
          if (error.status === 0 || error.status === 401) timer = setTimeout(send, RETRY_MS);
        },
      );
    };
    let timer = setTimeout(send, pending.current ? TYPING_DELAY_MS : 0);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [ask]);
  return { data: answer.data, error: answer.error, isCurrent: answer.to === ask };
}
