import { CalendarClock, Files, History, type LucideIcon, Users, Workflow } from "lucide-react";
import type { ComponentType } from "react";
import { JobsPage } from "../jobs/JobsPage";
import type { Route } from "./router";
import type { Role } from "./session";

interface PageEntry {
  view: ComponentType<{ route: Route }>;
  /** The entry of the navigation to mark, if it is not the page's own. */
  section?: string;
}

/** By the first part of the address. */
export const PAGES: Record<string, PageEntry> = {
  jobs: { view: JobsPage },
};

export const NAVIGATION: { page: string; label: string; icon: LucideIcon; role: Role }[] = [
  { page: "jobs", label: "Jobs", icon: Workflow, role: "viewer" },
  { page: "runs", label: "Runs", icon: History, role: "viewer" },
  { page: "files", label: "Files", icon: Files, role: "viewer" },
  { page: "schedule", label: "Schedule", icon: CalendarClock, role: "viewer" },
  { page: "users", label: "Users", icon: Users, role: "admin" },
];
