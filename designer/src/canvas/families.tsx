import {
  Box,
  Database,
  FileInput,
  FileOutput,
  FolderOpen,
  GitBranch,
  Globe,
  Inbox,
  type LucideIcon,
  Puzzle,
  Shuffle,
  SquareTerminal,
  Workflow,
} from "lucide-react";
import type { Tone } from "../ui/Badge";

const LOOKS: Record<string, [LucideIcon, Tone]> = {
  control: [GitBranch, "neutral"],
  databases: [Database, "violet"],
  files: [FolderOpen, "warning"],
  intake: [Inbox, "warning"],
  jobs: [Workflow, "accent"],
  plugins: [Puzzle, "violet"],
  readers: [FileInput, "ok"],
  scripts: [SquareTerminal, "violet"],
  services: [Globe, "teal"],
  transformers: [Shuffle, "teal"],
  writers: [FileOutput, "accent"],
};

export function FamilyIcon({ family = "" }: { family?: string }) {
  const [Icon, tone] = LOOKS[family] ?? [Box, "neutral"];
  return (
    <span className={`family-icon tone-${tone}`}>
      <Icon />
    </span>
  );
}
