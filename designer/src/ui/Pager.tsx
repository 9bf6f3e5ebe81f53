import { ChevronLeft, ChevronRight } from "lucide-react";
import type { Turning } from "../api/paging";
import { Button } from "./Button";

/** Shows nothing for a list of one page. */
export function Pager({ back, forward, newestFirst = false }: Turning & { newestFirst?: boolean }) {
  if (!back && !forward) return null;
  return (
    <div className="row pager">
      <Button icon={ChevronLeft} disabled={!back} onClick={back}>
        {newestFirst ? "Newer" : "Earlier"}
      </Button>
      <Button disabled={!forward} onClick={forward}>
        {newestFirst ? "Older" : "Later"}
        <ChevronRight />
      </Button>
    </div>
  );
}
