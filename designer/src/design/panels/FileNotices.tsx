import { Button } from "../../ui/Button";
import { ErrorNotice, Notice } from "../../ui/Notice";
import type { OpenFile } from "../state/OpenFile";

/** Why a file could not be saved, and the question about a change on disk. */
export function FileNotices({ file }: { file: OpenFile }) {
  const { conflict, error } = file.state;
  return (
    <>
      <ErrorNotice error={error} />
      {conflict && (
        <Notice tone="warning">
          <span className="grow">
            {file.path} has {conflict.text === null ? "been deleted" : "changed"} on disk, and your edits are not saved.
          </span>
          {conflict.text !== null && <Button onClick={() => file.reload(conflict)}>Discard my edits and reload</Button>}
          <Button kind="danger" onClick={file.overwrite}>
            {conflict.text === null ? "Save it again" : "Overwrite the file"}
          </Button>
        </Notice>
      )}
    </>
  );
}
