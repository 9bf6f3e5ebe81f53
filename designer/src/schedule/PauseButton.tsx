import { PauseIcon, Play } from "lucide-react";
import { createContext, useContext } from "react";
import { useMay } from "../shell/session";
import { Button } from "../ui/Button";
import { Time } from "../ui/time";
import type { Pause, Target } from "./model";

export const SetPause = createContext<(target: Target, paused: boolean) => void>(() => {});

export function PauseButton({ target, pause }: { target: Target; pause: Pause | null }) {
  const setPause = useContext(SetPause);
  if (!useMay("operator")) return null;
  const scope = target.trigger ? "" : target.job ? " job" : " all";
  return (
    <Button
      kind={target.job ? "quiet" : "plain"}
      icon={pause ? Play : PauseIcon}
      onClick={() => setPause(target, !pause)}
    >
      {`${pause ? "Unpause" : "Pause"}${scope}`}
    </Button>
  );
}

export function PausedBy({ pause: { by, time } }: { pause: Pause }) {
  return (
    <>
      by {by} since <Time at={time} />
    </>
  );
}
