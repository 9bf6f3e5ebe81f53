import { useEffect, useMemo, useSyncExternalStore } from "react";
import { jobUrl } from "../../api/client";
import { useGet } from "../../api/hooks";
import { type FileText, OpenFile } from "./OpenFile";

const POLL_MS = 1500;

export function useOpenFile(path: string) {
  const { data, error } = useGet<FileText>(jobUrl(path));
  return { file: useMemo(() => data && new OpenFile(path, data), [path, data]), error };
}

/** The file's state, kept in step with the disk. */
export function useFileState(file: OpenFile) {
  const { data } = useGet<{ version: string }>(`${jobUrl(file.path)}/version`, POLL_MS);
  useEffect(() => {
    if (data) file.notice(data.version);
  }, [file, data]);
  return useSyncExternalStore(file.subscribe, () => file.state);
}
