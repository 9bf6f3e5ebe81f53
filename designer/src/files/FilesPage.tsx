import { useState } from "react";
import { usePages } from "../api/paging";
import { href, navigate, type Route } from "../shell/router";
import { StatusBadge } from "../ui/Badge";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Pager } from "../ui/Pager";
import { type Column, Table } from "../ui/Table";
import { Time, ZoneNote } from "../ui/time";
import { FileHistory } from "./FileHistory";

interface FileSummary {
  fileId: number;
  name: string;
  source: string;
  /** Of its latest step. All are null once its runs are pruned. */
  status: string | null;
  message: string | null;
  time: string | null;
  runId: number | null;
}

const COLUMNS: Column<FileSummary>[] = [
  { title: "Id", width: 70, cell: ({ fileId }) => <span className="muted">{fileId}</span> },
  {
    title: "File",
    width: "20%",
    cell: ({ fileId, name }) => (
      <a className="wrap" href={href("files", fileId)}>
        {name}
      </a>
    ),
  },
  { title: "Source", width: "20%", cell: ({ source }) => <span className="wrap">{source}</span> },
  {
    title: "Latest step",
    width: 110,
    cell: ({ status }) => (status ? <StatusBadge status={status} /> : <span className="muted">Pruned</span>),
  },
  { title: "Time", width: 160, cell: ({ time }) => <Time at={time} /> },
  { title: "Run", width: 70, cell: ({ runId }) => runId && <a href={href("runs", runId)}>{runId}</a> },
  {
    title: "Message",
    cell: ({ message }) => (
      <div className="cell-note clip muted" title={message ?? ""}>
        {message}
      </div>
    ),
  },
];

function FileList({ name }: { name: string }) {
  // The address follows a moment later, which is too late for an input's caret.
  const [typed, setTyped] = useState({ text: name, over: name });
  const pages = usePages<FileSummary>("/api/files", { name: name.trim() }, "before");
  const search = (text: string) => {
    setTyped({ text, over: name });
    navigate(href("files", "", { name: text }), { replace: true });
  };
  if (typed.over !== name) setTyped({ text: name, over: name });
  const controls = (
    <>
      <ZoneNote />
      <input
        type="search"
        aria-label="Find a file"
        placeholder="Name, *.csv or source/"
        value={typed.text}
        onChange={(event) => search(event.target.value)}
      />
    </>
  );
  const none = name ? "No file has such a name." : "No files yet. Those that ProcessFiles takes in are listed here.";
  return (
    <Page title="Files" controls={controls}>
      <Loaded answer={pages}>
        {(files) => (
          <Table
            columns={COLUMNS}
            rows={files}
            rowKey={({ fileId }) => fileId}
            onRowClick={({ fileId }) => navigate(href("files", fileId))}
            empty={none}
          />
        )}
      </Loaded>
      <Pager newestFirst {...pages.turning} />
    </Page>
  );
}

export function FilesPage({ route: { path, query } }: { route: Route }) {
  return path ? <FileHistory fileId={path} /> : <FileList name={query.get("name") ?? ""} />;
}
