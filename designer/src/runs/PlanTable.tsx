import type { CanvasNode } from "../canvas/model";
import { Badge } from "../ui/Badge";
import { type Column, Table } from "../ui/Table";
import { type Planned, type PlanRow, planRows } from "./plan";

const INDENT = 16;

const COLUMNS: Column<PlanRow>[] = [
  {
    title: "Component",
    cell: ({ name, depth }) => (
      <div className="wrap" style={{ paddingLeft: depth * INDENT }}>
        {name}
      </div>
    ),
  },
  { title: "Kept", cell: ({ reused }) => reused > 0 && <Badge tone="ok">Reused · {reused.toLocaleString()}</Badge> },
  { title: "To do", cell: ({ run }) => run > 0 && <Badge tone="accent">Runs · {run.toLocaleString()}</Badge> },
  { title: "Why", cell: ({ why }) => <span className="muted">{why}</span> },
];

export function PlanTable({ plan, components }: { plan: Planned[]; components: CanvasNode[] }) {
  const rows = planRows(plan, components);
  return <Table columns={COLUMNS} rows={rows} rowKey={(_, index) => index} empty="No step is recorded or due." />;
}
