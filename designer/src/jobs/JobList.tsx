import { History, Play, Plus } from "lucide-react";
import { useState } from "react";
import { useGet } from "../api/hooks";
import { href, navigate } from "../shell/router";
import { useMay } from "../shell/session";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Time, ZoneNote } from "../ui/time";
import { NewJobDialog } from "./NewJobDialog";

export interface JobSummary {
  path: string;
  kind: "jobflow" | "graph";
  modifiedTime: string;
  inJobFolder: boolean;
}

function Shortcuts({ job: { path, inJobFolder } }: { job: JobSummary }) {
  return (
    <div className="row shortcuts">
      <a className="button quiet" href={href("runs", "", { job: path })}>
        <History />
        History
      </a>
      {useMay(inJobFolder ? "operator" : "admin") && (
        <a className="button quiet" href={href("run", path)}>
          <Play />
          Run
        </a>
      )}
    </div>
  );
}

const COLUMNS: Column<JobSummary>[] = [
  {
    title: "Job",
    cell: ({ path, inJobFolder }) => (
      <>
        <a href={href("jobs", path)}>{path}</a>
        {!inJobFolder && (
          <span
            className="muted"
            title="It is never scheduled, and only an admin may start it. See jobFolders under [server] in jobflow.toml."
          >
            {" "}
            · not in a job folder
          </span>
        )}
      </>
    ),
  },
  { title: "Kind", width: 140, cell: ({ kind }) => <Badge tone={kind === "graph" ? "teal" : "accent"}>{kind}</Badge> },
  {
    title: "Changed",
    width: 220,
    cell: (job) => (
      <span className="muted">
        <Time at={job.modifiedTime} />
      </span>
    ),
  },
  { title: "", width: 200, cell: (job) => <Shortcuts job={job} /> },
];

export function JobList() {
  const { data, error } = useGet<{ items: JobSummary[]; skipped: string[] }>("/api/jobs");
  const [search, setSearch] = useState("");
  const [isCreating, setCreating] = useState(false);
  const controls = (
    <>
      <ZoneNote />
      <input
        type="search"
        aria-label="Find a job"
        placeholder="Find a job"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      {useMay("admin") && (
        <Button kind="primary" icon={Plus} onClick={() => setCreating(true)}>
          New job
        </Button>
      )}
    </>
  );
  return (
    <Page title="Jobs" controls={controls}>
      <ErrorNotice error={error} />
      {!!data?.skipped.length && <Notice tone="warning">Too large to search in full: {data.skipped.join(", ")}</Notice>}
      {data && (
        <Table
          columns={COLUMNS}
          rows={data.items.filter(({ path }) => path.toLowerCase().includes(search.trim().toLowerCase()))}
          rowKey={({ path }) => path}
          onRowClick={({ path }) => navigate(href("jobs", path))}
          empty={search ? "No job has that in its path." : "This project has no jobs yet."}
        />
      )}
      {isCreating && <NewJobDialog onClose={() => setCreating(false)} />}
    </Page>
  );
}
