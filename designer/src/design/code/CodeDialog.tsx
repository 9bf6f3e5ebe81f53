import { type ReactNode, useCallback, useState } from "react";
import { useLeaveGuard } from "../../shell/router";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { ErrorNotice } from "../../ui/Notice";
import { FileNotices } from "../panels/FileNotices";
import { useDesign } from "../state/design";
import type { OpenFile } from "../state/OpenFile";
import { useFileState, useOpenFile } from "../state/useOpenFile";
import type { Json } from "../text/json";
import { styleOf } from "../text/render";
import { type CodePlace, CodeWorkspace } from "./CodeWorkspace";
import { codeOf, fileOf, withPlainLineEnds, writtenAs } from "./written";

interface Props {
  place: CodePlace;
  value: Json;
  onChange: (value: Json) => void;
  onClose: () => void;
}

const HINTS = {
  ctl: "Click a field on the left and then one on the right, or drag it across. Type $ for fields, or a function's first letters.",
  sql: "Type $ for parameters. They are bound as values.",
  script: "Type $ for parameters. They arrive as environment variables.",
};

function Frame({
  place,
  onClose,
  buttons,
  children,
}: Pick<Props, "place" | "onClose"> & { buttons?: ReactNode; children: ReactNode }) {
  const footer = (
    <>
      <span className="grow muted">{HINTS[place.role]}</span>
      {buttons}
      <Button kind="primary" onClick={onClose}>
        Done
      </Button>
    </>
  );
  return (
    <Dialog
      title={`${place.component} · ${place.setting}`}
      size={place.role === "ctl" ? "wide" : "medium"}
      onClose={onClose}
      buttons={footer}
    >
      {children}
    </Dialog>
  );
}

function InJob({ place, value, onChange, onClose }: Props) {
  const [form] = useState(value);
  return (
    <Frame place={place} onClose={onClose}>
      <CodeWorkspace
        {...place}
        code={withPlainLineEnds(codeOf(value))}
        onChange={(code) => onChange(writtenAs(code, form))}
      />
    </Frame>
  );
}

/** Code in a file of its own is saved there when the editor closes. */
function InOpenFile({ place, file, onClose }: Pick<Props, "place" | "onClose"> & { file: OpenFile }) {
  const { check } = useDesign();
  const { text, saved } = useFileState(file);
  const save = () => file.save().finally(check.checkAgain);
  const saveFirst = useCallback(async (leave: () => void) => (await file.save()) && leave(), [file]);
  useLeaveGuard(file.isDirty ? saveFirst : undefined);
  const buttons = file.isDirty && (
    <>
      <Button onClick={() => file.reload(saved)}>Discard</Button>
      <Button onClick={save}>Save and check</Button>
    </>
  );
  return (
    <Frame place={place} onClose={async () => (await save()) && onClose()} buttons={buttons}>
      <p className="muted">
        This is the file <code>{file.path}</code>. Done saves it.
      </p>
      <FileNotices file={file} />
      <CodeWorkspace
        {...place}
        code={withPlainLineEnds(text)}
        onChange={(code) => file.edit(code.replaceAll("\n", styleOf(saved.text).lineEnd))}
        isUnchecked={file.isDirty}
      />
    </Frame>
  );
}

function InFile({ path, ...rest }: Pick<Props, "place" | "onClose"> & { path: string }) {
  const { file, error } = useOpenFile(path);
  if (file) return <InOpenFile file={file} {...rest} />;
  return error ? (
    <Frame {...rest}>
      <ErrorNotice error={error} />
    </Frame>
  ) : null;
}

export function CodeDialog(props: Props) {
  const path = fileOf(props.value);
  return path ? <InFile path={path} place={props.place} onClose={props.onClose} /> : <InJob {...props} />;
}
