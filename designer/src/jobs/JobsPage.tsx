import type { Route } from "../shell/router";
import { JobList } from "./JobList";

export function JobsPage(_: { route: Route }) {
  return <JobList />;
}
