import { lazy } from "react";
import type { Route } from "../shell/router";
import { JobList } from "./JobList";

const Designer = lazy(() => import("../design/Designer"));

export function JobsPage({ route }: { route: Route }) {
  return route.path ? <Designer key={route.path} path={route.path} /> : <JobList />;
}
