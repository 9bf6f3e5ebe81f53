import "./runs.css";
import type { Route } from "../shell/router";
import { RunList } from "./RunList";
import { RunView } from "./RunView";

export function RunsPage({ route: { path, query } }: { route: Route }) {
  return path ? <RunView key={path} runId={path} query={query} /> : <RunList query={query} />;
}
