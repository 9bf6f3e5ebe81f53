"""The bodies of the designer's requests and replies."""

from typing import Any

from pydantic import Field

from jobflow.server.models import Body, Diagnostic, Json, Position, Reply


class Draft(Body):
    path: str
    text: str = Field(description="The job, which need not be saved or valid.")
    inside: list[str] = Field(
        default=[], description="For a job written in place: the components that lead to it."
    )


class ComponentDraft(Draft):
    component: str


class PreviewDraft(ComponentDraft):
    parameters: Json = {}


class SettingDraft(ComponentDraft):
    setting: str


class Catalogue(Reply):
    components: list[Json] = Field(
        description="As `jobflow components --json` gives them, with the settings that are `leading` in a form."
    )
    declarations: dict[str, list[Json]] = Field(description="The settings of a job, a parameter and so on.")
    unloadable: list[str] = Field(description="Why some plugins are left out.")


class Function(Reply):
    name: str
    signatures: list[str]
    summary: str


class TypedField(Reply):
    name: str
    type: str


class Record(Reply):
    name: str | None
    fields: list[TypedField] | None = Field(description="Null if an error, or only the data, decides them.")


class PlacedProblem(Diagnostic):
    start: int | None = Field(description="Where it is in the setting's code, in UTF-16 units.")
    end: int | None


class CheckedComponent(Reply):
    inputs: list[str]
    outputs: list[str]
    child: str | None = Field(description="The path of the job that it runs.")
    can_preview: bool


class Checked(Reply):
    problems: list[PlacedProblem]
    components: dict[str, CheckedComponent]
    records: list[Record]
    edges: dict[str, int] = Field(description='By "id:output>id:input", an index into `records`.')
    positions: dict[str, Position] = Field(description="The job's layout, completed.")
    parameters: list[TypedField]
    dictionary: list[TypedField]
    connections: list[str]


class Slot(Record):
    reference: str = Field(description='How code names it: "$in.0", "$out.parameters".')
    is_open: bool = Field(description="Assigning to a new name adds a field.")
    assigned: list[str]


class Scope(Reply):
    reads: list[Slot]
    writes: list[Slot]


class Preview(Reply):
    fields: list[TypedField]
    rows: list[list[Any]]
    has_more: bool
    error: str | None
    record: Json | None = Field(
        default=None, description="If the reader has no declared record, one that fits."
    )
    parameters: list[str] = Field(
        default=[], description="The required ones that the reader uses, with no default."
    )
