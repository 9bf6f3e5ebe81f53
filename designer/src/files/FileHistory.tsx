import { useGet } from "../api/hooks";
import { href } from "../shell/router";
import { StatusBadge } from "../ui/Badge";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { type Column, Table } from "../ui/Table";
import { Time, ZoneNote } from "../ui/time";

interface FileEvent {
  time: string;
  runId: number;
  rootRunId: number;
  step: number;
  job: string;
  component: string;
  name: string;
  status: string;
  message: string | null;
  recordCount: number | null;
}

const COLUMNS: Column<FileEvent>[] = [
  { title: "Time", width: 160, cell: ({ time }) => <Time at={time} /> },
  { title: "Run", cell: ({ rootRunId }) => <a href={href("runs", rootRunId)}>{rootRunId}</a> },
  { title: "Job", cell: ({ job }) => job },
  {
    title: "Step",
    cell: ({ runId, component, step }) => <a href={href("runs", runId, { component, step })}>{component}</a>,
  },
  { title: "Name then", cell: ({ name }) => <span className="nowrap">{name}</span> },
  { title: "Status", cell: ({ status }) => <StatusBadge status={status} /> },
  { title: "Records", numeric: true, cell: ({ recordCount }) => recordCount?.toLocaleString() },
  { title: "Message", width: "28%", cell: ({ message }) => <span className="muted wrap">{message}</span> },
];

export function FileHistory({ fileId }: { fileId: string }) {
  const answer = useGet<{ name: string; source: string; events: FileEvent[] }>(
    `/api/files/${encodeURIComponent(fileId)}`,
  );
  const controls = (
    <>
      <ZoneNote />
      <a className="button" href={href("files")}>
        All files
      </a>
    </>
  );
  return (
    <Page title={answer.data?.name ?? "File"} controls={controls}>
      <Loaded answer={answer}>
        {({ source, events }) => (
          <>
            <p className="muted">
              Every step on file {fileId}
              {source && ` from ${source}`}, oldest first.
            </p>
            <Table columns={COLUMNS} rows={events} rowKey={(_, index) => index} empty="Its runs have been pruned." />
          </>
        )}
      </Loaded>
    </Page>
  );
}
