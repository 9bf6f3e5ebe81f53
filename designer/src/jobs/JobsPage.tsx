import { lazy, useEffect } from "react";
import type { Route } from "../shell/router";
import { JobList } from "./JobList";

const load = () => import("../design/Designer");
const Designer = lazy(load);

export function JobsPage({ route }: { route: Route }) {
  // While the user picks a job, the browser loads the designer and the server imports the components.
  const isListing = !route.path;
  useEffect(() => {
    if (isListing) Promise.allSettled([load(), fetch("/api/design/catalogue")]);
  }, [isListing]);
  return route.path ? <Designer key={route.path} path={route.path} /> : <JobList />;
}
