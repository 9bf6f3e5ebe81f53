import "./design.css";
import "./forms/forms.css";
import "./code/code.css";
import { ReactFlowProvider, useReactFlow } from "@xyflow/react";
import { useState } from "react";
import { useAttempt, useGet } from "../api/hooks";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { ACTIONS, type Overlay } from "./board/actions";
import { Board } from "./board/Board";
import { ConnectDialog } from "./board/ConnectDialog";
import { HelpDialog } from "./board/HelpDialog";
import { Palette } from "./board/Palette";
import { PreviewDialog } from "./board/PreviewDialog";
import { type Perform, useKeys } from "./board/useKeys";
import { JsonTab } from "./code/JsonTab";
import type { Catalogue, Problem } from "./job/types";
import { SHEETS } from "./panels/Declarations";
import { FileNotices } from "./panels/FileNotices";
import { Inspector } from "./panels/Inspector";
import { LeaveDialog } from "./panels/LeaveDialog";
import { ProblemList } from "./panels/ProblemList";
import { Toolbar } from "./panels/Toolbar";
import { type Base, DesignContext, only, useDesignState } from "./state/design";
import type { OpenFile } from "./state/OpenFile";
import { useOpenFile } from "./state/useOpenFile";

const TABS = ["Canvas", "Parameters", "Dictionary", "Records", "Connections", "JSON"] as const;

export default function Designer({ path }: { path: string }) {
  const { file, error } = useOpenFile(path);
  const catalogue = useGet<Catalogue>("/api/design/catalogue");
  const [base, enter] = useState<Base>([]);
  const failure = error ?? catalogue.error;
  if (failure)
    return (
      <Page title={path}>
        <ErrorNotice error={failure} />
      </Page>
    );
  if (!file || !catalogue.data) return <div className="empty">Opening {path}…</div>;
  return (
    <ReactFlowProvider key={base.join("/")}>
      <Workbench file={file} catalogue={catalogue.data} base={base} enter={enter} />
    </ReactFlowProvider>
  );
}

interface Props {
  file: OpenFile;
  catalogue: Catalogue;
  base: Base;
  enter: (base: Base) => void;
}

function Workbench({ file, catalogue, base, enter }: Props) {
  const [design, flow] = [useDesignState(file, catalogue, base, enter), useReactFlow()];
  const [tab, setTab] = useState<(typeof TABS)[number]>(design.isBroken ? "JSON" : "Canvas");
  const [overlay, show] = useState<Overlay>();
  const [shownProblem, setShownProblem] = useState<Problem>();
  const { error, attempt } = useAttempt();
  const Sheet = tab === "Canvas" || tab === "JSON" ? undefined : SHEETS[tab];

  const perform: Perform = (name, key = "") => {
    const { edits, run } = ACTIONS[name];
    if (!(edits && design.isReadOnly)) attempt(async () => run?.({ design, flow, show }, key));
  };
  useKeys(design, perform, !Sheet);

  function showProblem(problem: Problem) {
    const edge = design.graph.edges.find(({ index }) => index === problem.edge);
    const selection = edge ? { nodes: [], edges: [edge.id] } : problem.component !== null && only(problem.component);
    if (selection) design.select(selection);
    if (selection && tab !== "JSON") return setTab("Canvas");
    if (problem.file !== file.path) return;
    setShownProblem({ ...problem });
    setTab("JSON");
  }

  const close = () => show(undefined);
  return (
    <DesignContext value={design}>
      <div className="designer">
        <Toolbar perform={perform}>
          <Tabs names={TABS} current={tab} onChange={setTab} />
        </Toolbar>
        <FileNotices file={file} />
        <ErrorNotice error={error} />
        <div className="workspace">
          {tab === "Canvas" && design.mayEdit && <Palette />}
          <div className="middle">
            <div className="stage">
              {/* Covered rather than removed, so that it keeps its view. */}
              <div inert={!!Sheet}>
                <Board />
              </div>
              {Sheet && <Sheet />}
              {design.isBroken && (
                <Notice tone="warning">
                  The JSON is broken. This is the job as it last was; repair it in the JSON tab.
                </Notice>
              )}
            </div>
            <ProblemList onShow={showProblem} />
          </div>
          {tab === "Canvas" && <Inspector perform={perform} />}
          {tab === "JSON" && <JsonTab shown={shownProblem} />}
        </div>
      </div>
      {overlay === "help" && <HelpDialog onClose={close} />}
      {overlay === "connect" && design.component && <ConnectDialog source={design.component} onClose={close} />}
      {overlay === "preview" && design.component && <PreviewDialog component={design.component.id} onClose={close} />}
      <LeaveDialog file={file} />
    </DesignContext>
  );
}
