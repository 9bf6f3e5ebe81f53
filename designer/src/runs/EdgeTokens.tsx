import { LIVE_MS } from "../api/live";
import { usePages } from "../api/paging";
import { Loaded } from "../ui/Loaded";
import { Pager } from "../ui/Pager";
import { Fields, tellingFields } from "./Fields";
import { asText, counted, isRunning, type Run, runUrl, type Values } from "./model";
import { countOn } from "./states";

const RECORDED = 1000;
const PAGE = 25;
const SUMMARY_LENGTH = 120;

interface Token {
  position: number;
  record: Values | null;
}

/** The fields in which the tokens differ. */
function varyingFields(tokens: Token[]): string[] {
  const [first, ...others] = tokens.map(({ record }) => record ?? {});
  const differs = (name: string) => others.some((other) => asText(other[name]) !== asText(first?.[name]));
  return Object.keys(first ?? {}).filter(differs);
}

/** One line that tells a token from its neighbours. Short values go first, so that a long one hides none. */
function summaryOf(record: unknown, varying: string[]): string {
  const texts = tellingFields(record)
    .filter(([name]) => varying.length === 0 || varying.includes(name))
    .map(([, value]) => asText(value));
  const isLong = (text: string) => Number(text.length > SUMMARY_LENGTH / 4);
  return (
    texts
      .sort((a, b) => isLong(a) - isLong(b))
      .join(" · ")
      .slice(0, SUMMARY_LENGTH) || "no values"
  );
}

function Tokens({ run, edge }: { run: Run; edge: string }) {
  const refreshMs = isRunning(run) ? LIVE_MS : undefined;
  const pages = usePages<Token>(`${runUrl(run.runId)}/tokens`, { edge, limit: PAGE }, "after", refreshMs);
  const shown = (tokens: Token[]) => {
    const varying = varyingFields(tokens);
    return tokens.map(({ position, record }) => (
      <details key={position} className="card token" open={tokens.length === 1}>
        <summary className="clip">
          <span className="muted">{position}</span> <code>{summaryOf(record, varying)}</code>
        </summary>
        <Fields record={record} />
      </details>
    ));
  };
  return (
    <>
      <Loaded answer={pages}>{(tokens) => <div className="stack tokens">{shown(tokens)}</div>}</Loaded>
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
