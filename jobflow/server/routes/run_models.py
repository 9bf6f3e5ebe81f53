"""Recorded runs, in the shapes of `jobflow runs --json` and `jobflow show --json`."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from jobflow.server.models import Json, Position, Reply

RunStatus = Literal["RUNNING", "FINISHED_OK", "ERROR", "ABORTED", "TIMEOUT", "DEAD"]


class Timed(Reply):
    start_time: str
    end_time: str | None
    duration: int | None = Field(description="In milliseconds.")


class RunTime(Timed):
    run_id: int
    status: RunStatus


class RunSummary(RunTime):
    job: str
    dictionary: Json = Field(description="The output entries.")
    warnings: list[str]
    error: str | None
    started_by: str | None = Field(default=None, description="Null for a run from the command line.")


class ListedRun(RunSummary):
    cause: str | None = Field(default=None, description="The error without its path.")


class Run(RunSummary):
    kind: Literal["jobflow", "graph"]
    parent_run_id: int | None
    parent_step: int | None
    root_run_id: int
    attempt: int
    pid: int | None
    label: str | None
    execution_group: str | None
    profile: str | None
    parameters: Json
    inputs: Json
    tracking: Json = Field(description="The state of its `components`, and the counts on its `edges`.")


class Place(Reply):
    job: str
    component: str | None
    run_id: int | None


class Frame(Place):
    run: str | None = Field(default=None, description="A child run's label or parameters.")


class Failure(Reply):
    path: list[Frame] = Field(description="Through the nested jobs, outermost first.")
    message: str
    hint: str | None


class RunDetails(Run):
    resume_time: datetime | None = Field(default=None, description="When its latest resume began.")
    callers: list[Place] = Field(description="The runs above it, outermost first.")
    failure: Failure | None = Field(description="The parts of `error`.")


class Step(Timed):
    step: int
    component: str
    status: str
    error: str | None
    warnings: list[str]
    attempt: int
    tries: int
    superseded: bool
    token: str
    sequence: int
    follows: int | None
    child_run_id: int | None


class ListedStep(Step):
    child_label: str | None = Field(default=None, description="Under ProcessFiles, the file's name.")


class LogEntry(Reply):
    id: int
    time: str
    step: int | None
    component: str | None
    level: str
    message: str


class StepDetails(Step):
    record: Any = Field(description="The token.")
    input: Any = Field(description="What the input mapping set.")
    results: list[Any]
    logs: list[LogEntry] = Field(description="The first 1,000. `/logs?step=` has them all.")
    children: list[Run]


class EdgeToken(Reply):
    id: str
    edge: str
    position: int
    parents: list[str]
    record: Any


class DefinedEdge(Reply):
    name: str = Field(description="Its key in `tracking` and for `/tokens`.")
    source: str
    output: str
    target: str
    input: str


class DefinedComponent(Reply):
    id: str
    type: str
    family: str
    description: str
    phase: int
    disabled: bool
    action: bool = Field(description="It takes a step for each token.")
    opens: bool = Field(description="It runs a child job.")
    inputs: list[str]
    outputs: list[str]
    position: Position = Field(description="From the job's layout, or else worked out.")


class Definition(Reply):
    job: str
    text: str = Field(description="The job as it was, with secrets masked. An inline job stands alone.")
    components: list[DefinedComponent]
    edges: list[DefinedEdge]


class Span(ListedStep):
    run_id: int
    job: str
    depth: int = Field(description="0 for the run's own steps, 1 for its children's, and so on.")


class Timeline(Timed):
    spans: list[Span] = Field(description="Each step is followed by those of its child runs.")
    truncated: bool
