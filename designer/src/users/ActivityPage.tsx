import { usePages } from "../api/paging";
import { asText, type Values } from "../runs/model";
import { href, type Route } from "../shell/router";
import { Badge } from "../ui/Badge";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Pager } from "../ui/Pager";
import { type Column, Table } from "../ui/Table";
import { Time, ZoneNote } from "../ui/time";

const FILTERS = ["user", "action", "subject"] as const;

interface Entry {
  id: number;
  time: string;
  user: string;
  action: string;
  subject: string;
  details: Values;
  runId: number | null;
}

const isTelling = (value: unknown) => (Array.isArray(value) ? value.length > 0 : !!value);

function Details({ entry }: { entry: Entry }) {
  const { runId = entry.runId, entry: _, ...others } = entry.details;
  const told = Object.entries(others).filter(([, value]) => isTelling(value));
  const text = told.map(([name, value]) =>
    value === true ? name : `${name} ${[value].flat().map(asText).join(", ")}`,
  );
  return (
    <div className="cell-note clip muted" title={text.join("\n")}>
      {typeof runId === "number" && <a href={href("runs", runId)}>run {runId}</a>} {text.join(" · ")}
    </div>
  );
}

export function ActivityPage({ route: { query } }: { route: Route }) {
  const filter = Object.fromEntries(FILTERS.map((name) => [name, query.get(name)]));
  const pages = usePages<Entry>("/api/audit", { ...filter, limit: 50 }, "before");
  const narrowing = (name: (typeof FILTERS)[number]) => (entry: Entry) =>
    entry[name] && (
      <a href={href("activity", "", { ...filter, [name]: entry[name] })} title={`Show only this ${name}`}>
        {entry[name]}
      </a>
    );
  const columns: Column<Entry>[] = [
    { title: "Time", width: 170, cell: ({ time }) => <Time at={time} /> },
    { title: "Who", width: "16%", cell: narrowing("user") },
    { title: "Did", width: 140, cell: narrowing("action") },
    { title: "To", width: "24%", cell: narrowing("subject") },
    { title: "Details", cell: (entry) => <Details entry={entry} /> },
  ];
  const given = FILTERS.filter((name) => filter[name]);
  return (
    <Page title="Activity" controls={<ZoneNote />}>
      <div className="row">
        {given.map((name) => (
          <Badge key={name} tone="accent">
            {name}: {filter[name]}
          </Badge>
        ))}
        {given.length > 0 ? (
          <a href={href("activity")}>Clear filters</a>
        ) : (
          <span className="muted">
            Who did what on this server. Click a name, an action or a subject to see only that.
          </span>
        )}
      </div>
      <Loaded answer={pages}>
        {(rows) => <Table columns={columns} rows={rows} rowKey={({ id }) => id} empty="Nothing is recorded." />}
      </Loaded>
      <Pager newestFirst {...pages.turning} />
    </Page>
  );
}
