import { LIVE_MS } from "../api/live";
import { usePages } from "../api/paging";
import { Loaded } from "../ui/Loaded";
import { Pager } from "../ui/Pager";
import { Fields } from "./Fields";
import { counted, isRunning, type Run, runUrl, type Values } from "./model";
import { countOn } from "./states";

const RECORDED = 1000;
const PAGE = 25;

interface Token {
  position: number;
  record: Values | null;
}

function Tokens({ run, edge }: { run: Run; edge: string }) {
  const refreshMs = isRunning(run) ? LIVE_MS : undefined;
  const pages = usePages<Token>(`${runUrl(run.runId)}/tokens`, { edge, limit: PAGE }, "after", refreshMs);
  const shown = ({ position, record }: Token) => (
    <div key={position} className="card token">
      <Fields title={`Token ${position + 1}`} record={record} />
      {Object.keys(record ?? {}).length === 0 && <span className="muted">Token {position + 1} has no fields.</span>}
    </div>
  );
  return (
    <>
      <Loaded answer={pages}>{(tokens) => tokens.map(shown)}</Loaded>
      <Pager {...pages.turning} />
    </>
  );
}

export function EdgeTokens({ run, edge }: { run: Run; edge: string }) {
  const count = countOn(run, edge);
  if (run.kind === "graph") return <p>{counted(count, "record")} passed. A graph's records are not kept.</p>;
  return (
    <>
      <p>
        {counted(count, "token")} passed.{count > RECORDED && ` The first ${RECORDED.toLocaleString()} are kept.`}
      </p>
      <Tokens run={run} edge={edge} />
    </>
  );
}
