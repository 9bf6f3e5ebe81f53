import type { ReactFlowInstance } from "@xyflow/react";
import { request } from "../../api/client";
import { FIT } from "../../canvas/Canvas";
import { GRID } from "../../canvas/geometry";
import { NOTHING, type Point } from "../../canvas/model";
import { href, navigate } from "../../shell/router";
import { neighbour } from "../job/placing";
import { type Design, only } from "../state/design";
import { isObject } from "../text/json";
import { move, nudge, removeSelected } from "./editing";

export type Overlay = "connect" | "preview" | "help";

export interface Workbench {
  design: Design;
  flow: ReactFlowInstance;
  show: (overlay: Overlay) => void;
}

export interface Action {
  label: string;
  /** "Mod" is Ctrl, or Command on a Mac. */
  keys: string[];
  /** It changes the job. */
  edits?: boolean;
  /** It works on every tab, and with "field" also while one types. */
  reach?: "page" | "field";
  run?: (bench: Workbench, key: string) => unknown;
}

const DIRECTIONS: Record<string, Point> = {
  ArrowLeft: [-1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
  ArrowRight: [1, 0],
};
const ARROWS = Object.keys(DIRECTIONS);

const focus = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();

function step({ design }: Workbench, key: string) {
  const next = neighbour(design.selection.nodes[0] ?? design.edge?.source, DIRECTIONS[key] as Point, design.positions);
  if (next !== undefined) design.select(only(next));
}

function nextEdge({ design: { graph, edge, component, select } }: Workbench) {
  const leaving = graph.edges.filter(({ source }) => source === (component?.id ?? edge?.source));
  const next = leaving[((edge ? leaving.indexOf(edge) : -1) + 1) % leaving.length];
  if (next) select({ nodes: [], edges: [next.id] });
}

async function layOut({ design, flow }: Workbench) {
  const { file, text, draft } = design;
  const positions = await request<Record<string, Point>>("POST", "/api/design/layout", draft);
  if (file.state.text !== text || design.graph.components.size === 0) return;
  move(design, new Map(Object.entries(positions)));
  requestAnimationFrame(() => flow.fitView(FIT));
}

export function openChild({ checked, graph, base, enter }: Design, id = "") {
  const [child, component] = [checked?.components[id]?.child, graph.components.get(id)];
  const inline = component?.type?.settings.find(
    ({ role, name }) => role === "inline" && isObject(component.written[name]),
  );
  if (inline) enter([...base, "components", id, inline.name]);
  else if (child) navigate(href("jobs", child));
}

const table = {
  add: {
    label: "Add a component, after the selected one or into the selected edge",
    keys: ["a", "/"],
    edits: true,
    run: () => focus(".palette input"),
  },
  connect: {
    label: "Connect the selected component",
    keys: ["c"],
    edits: true,
    run: ({ design, show }) => design.component && show("connect"),
  },
  step: { label: "Select the next component", keys: ARROWS, run: step },
  nextEdge: { label: "Select the edges that leave it, in turn", keys: ["e"], run: nextEdge },
  selectAll: {
    label: "Select everything",
    keys: ["Mod+a"],
    run: ({ design }) => design.select({ nodes: [...design.positions.keys()], edges: [] }),
  },
  deselect: {
    label: "Leave a field, or select nothing",
    keys: ["Escape"],
    run: ({ design }) => design.select(NOTHING),
  },
  move: {
    label: "Move the selection",
    keys: ARROWS.map((key) => `Shift+${key}`),
    edits: true,
    run: ({ design }, key) => nudge(design, DIRECTIONS[key]?.map((sign) => sign * 2 * GRID) as Point),
  },
  configure: {
    label: "Go to its settings",
    keys: ["Enter"],
    run: () => focus(".settings :is(input, select, textarea, button)"),
  },
  rename: { label: "Rename it", keys: ["F2"], edits: true, run: () => focus(".inspector .name-input") },
  remove: {
    label: "Delete the selection",
    keys: ["Delete", "Backspace"],
    edits: true,
    run: ({ design }) => removeSelected(design),
  },
  // The browser turns these into clipboard events.
  clipboard: { label: "Copy, cut, paste", keys: ["Mod+c", "Mod+x", "Mod+v"] },
  undo: { label: "Undo", keys: ["Mod+z"], reach: "page", run: ({ design }) => design.file.undo() },
  redo: { label: "Redo", keys: ["Mod+Shift+z", "Mod+y"], reach: "page", run: ({ design }) => design.file.redo() },
  open: { label: "Open the child job", keys: ["o"], run: ({ design }) => openChild(design, design.component?.id) },
  preview: {
    label: "Preview a reader's first rows",
    keys: ["p"],
    edits: true,
    run: ({ design, show }) => design.checked?.components[design.component?.id ?? ""]?.canPreview && show("preview"),
  },
  layOut: { label: "Lay out automatically", keys: ["l"], edits: true, run: layOut },
  fit: { label: "Fit to view", keys: ["f"], run: ({ flow }) => flow.fitView(FIT) },
  save: { label: "Save", keys: ["Mod+s"], reach: "field", run: ({ design }) => design.file.save() },
  run: {
    label: "Save and run",
    keys: ["Mod+Enter"],
    reach: "page",
    run: async ({ design: { file } }) => (await file.save()) && navigate(href("run", file.path)),
  },
  help: { label: "Show these keys", keys: ["?"], reach: "page", run: ({ show }) => show("help") },
} satisfies Record<string, Action>;

export type ActionName = keyof typeof table;
export const ACTIONS: Record<ActionName, Action> = table;
