import { CalendarClock, Files, History, type LucideIcon, ScrollText, Users, Workflow } from "lucide-react";
import type { ComponentType } from "react";
import { FilesPage } from "../files/FilesPage";
import { JobsPage } from "../jobs/JobsPage";
import { RunForm } from "../runs/RunForm";
import { RunsPage } from "../runs/RunsPage";
import { SchedulePage } from "../schedule/SchedulePage";
import { AccountPage } from "../users/AccountPage";
import { ActivityPage } from "../users/ActivityPage";
import { UsersPage } from "../users/UsersPage";
import type { Route } from "./router";
import type { Role } from "./session";

interface PageEntry {
  view: ComponentType<{ route: Route }>;
  /** The entry of the navigation to mark, if it is not the page's own. */
  section?: string;
}

/** By the first part of the address. */
export const PAGES: Record<string, PageEntry> = {
  account: { view: AccountPage },
  activity: { view: ActivityPage },
  files: { view: FilesPage },
  jobs: { view: JobsPage },
  run: { view: RunForm, section: "runs" },
  runs: { view: RunsPage },
  schedule: { view: SchedulePage },
  users: { view: UsersPage },
};

export const NAVIGATION: { page: string; label: string; icon: LucideIcon; role: Role }[] = [
  { page: "jobs", label: "Jobs", icon: Workflow, role: "viewer" },
  { page: "runs", label: "Runs", icon: History, role: "viewer" },
  { page: "files", label: "Files", icon: Files, role: "viewer" },
  { page: "schedule", label: "Schedule", icon: CalendarClock, role: "viewer" },
  { page: "activity", label: "Activity", icon: ScrollText, role: "viewer" },
  { page: "users", label: "Users", icon: Users, role: "admin" },
];
