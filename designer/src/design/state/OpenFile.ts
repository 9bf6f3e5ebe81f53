import { ApiError, jobUrl, request } from "../../api/client";

export interface FileText {
  text: string;
  version: string;
}

/** What is on disk instead of the text that was read. Both are null if the file is gone. */
type Conflict = FileText | { text: null; version: null };

interface State {
  text: string;
  saved: FileText;
  past: string[];
  future: string[];
  conflict?: Conflict;
  error?: Error;
  isSaving?: boolean;
}

const MAX_UNDO_STEPS = 500;
/** A longer pause in typing starts a new undo step. */
const TYPING_PAUSE_MS = 1000;

/** A file of the project that is being edited. Its text is the only state that there is. */
export class OpenFile {
  state: State;
  private listeners = new Set<() => void>();
  private lastEdit: { group?: string; time: number } = { time: 0 };

  constructor(
    readonly path: string,
    saved: FileText,
  ) {
    this.state = { text: saved.text, saved, past: [], future: [] };
  }

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  get isDirty() {
    return this.state.text !== this.state.saved.text;
  }

  private update(changes: Partial<State>) {
    this.state = { ...this.state, ...changes };
    for (const listener of this.listeners) listener();
  }

  /** Edits of one `group` that follow closely on each other are undone together. */
  edit(text: string, group?: string) {
    const { text: before, past } = this.state;
    if (text === before) return;
    const continues = group && group === this.lastEdit.group && Date.now() - this.lastEdit.time < TYPING_PAUSE_MS;
    this.lastEdit = { group, time: Date.now() };
    this.update({ text, past: continues ? past : [...past.slice(1 - MAX_UNDO_STEPS), before], future: [] });
  }

  undo = () => this.travel("past", "future");
  redo = () => this.travel("future", "past");

  private travel(from: "past" | "future", to: "past" | "future") {
    const text = this.state[from].at(-1);
    this.lastEdit = { time: 0 };
    if (text !== undefined)
      this.update({ text, [from]: this.state[from].slice(0, -1), [to]: [...this.state[to], this.state.text] });
  }

  /** Whether the text is on disk afterwards. */
  save = async () => !this.isDirty || this.write(this.state.saved.version);

  /** Replaces the version that the user was asked about, and no later one. */
  overwrite = () => this.write(this.state.conflict?.version ?? null);

  private async write(replaced: string | null): Promise<boolean> {
    const { text, isSaving } = this.state;
    if (isSaving) return false;
    this.update({ isSaving: true, error: undefined });
    try {
      const { version } = await request<FileText>("PUT", jobUrl(this.path), {
        text,
        version: replaced,
        force: !replaced,
      });
      this.update({ isSaving: false, saved: { text, version }, conflict: undefined });
      return true;
    } catch (error) {
      const isConflict = error instanceof ApiError && error.status === 409;
      this.update({
        isSaving: false,
        ...(isConflict ? { conflict: error.body as unknown as Conflict } : { error: error as Error }),
      });
      return false;
    }
  }

  /** The history goes too, since undoing would quietly take back what someone else has changed. */
  reload(saved: FileText) {
    this.update({ text: saved.text, saved, past: [], future: [], conflict: undefined });
  }

  /** Follows a change on disk if nothing would be lost, and otherwise notes the conflict. */
  async notice(version: string) {
    const { saved, conflict } = this.state;
    if (version === (conflict ?? saved).version) return;
    const found = await request<FileText>("GET", jobUrl(this.path)).catch(() => undefined);
    if (!found || this.state.isSaving || this.state.saved !== saved) return;
    if (found.version === saved.version) this.update({ conflict: undefined });
    else if (!this.isDirty || found.text === this.state.text) this.reload(found);
    else this.update({ conflict: found });
  }
}
