import type { ReactNode } from "react";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  numeric?: boolean;
  width?: number | string;
}

interface Props<Row> {
  columns: Column<Row>[];
  rows: Row[];
  rowKey: (row: Row, index: number) => string | number;
  /** For the mouse. Put a link or button in a cell too, for the keyboard. */
  onRowClick?: (row: Row) => void;
  isSelected?: (row: Row) => boolean;
  empty?: ReactNode;
}

export function Table<Row>({ columns, rows, rowKey, onRowClick, isSelected, empty = "Nothing here yet." }: Props<Row>) {
  const align = (column: Column<Row>) => (column.numeric ? "numeric" : undefined);
  return (
    <div className="card table-frame">
      <table className="table">
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.title} className={align(column)} style={{ width: column.width }}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr
              key={rowKey(row, index)}
              className={`${onRowClick ? "clickable" : ""} ${isSelected?.(row) ? "selected" : ""}`}
              onClick={(event) => (event.target as Element).closest("a, button, input") || onRowClick?.(row)}
            >
              {columns.map((column) => (
                <td key={column.title} className={align(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length === 0 && <div className="empty">{empty}</div>}
    </div>
  );
}
