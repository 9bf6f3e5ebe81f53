import { useState } from "react";
import { ApiError } from "./client";
import { useGet } from "./hooks";

export const LIVE_MS = 1000;

/** GETs `url`, and goes on asking only while the answer says that it may still change. */
export function useLive<Data>(url: string | null, isLive: (data: Data) => boolean, refreshMs = LIVE_MS) {
  const [polls, setPolls] = useState(false);
  const answer = useGet<Data>(url, polls ? refreshMs : undefined);
  const isRefused = answer.error instanceof ApiError && answer.error.status >= 400 && answer.error.status < 500;
  const shouldPoll = answer.data !== undefined && !isRefused && isLive(answer.data);
  if (shouldPoll !== polls) setPolls(shouldPoll);
  return answer;
}
