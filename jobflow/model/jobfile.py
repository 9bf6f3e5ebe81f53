"""The shape of a job file."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from jobflow.model.settings import Duration, JobUrl, Settings, Size

FORMAT_VERSION = 1


def _short_for(key: str, spec: type[Settings], short: Any = str) -> BeforeValidator:
    """Lets a bare value stand for an object that has only `key`."""
    return BeforeValidator(
        lambda value: value if isinstance(value, dict) else {key: value}, json_schema_input_type=spec | short
    )


class ParameterSpec(Settings):
    type: str = Field("string", description="The type of the value.")
    default: Any = Field(None, description="The value unless the caller or jobflow.toml gives one.")
    required: bool = Field(False, description="Refuse to run without a value.")
    secure: bool = Field(False, description="Mask the value, and never store it.")
    description: str = ""


class EntrySpec(Settings):
    type: str = Field("string", description="The type of the value.")
    default: Any = Field(None, description="The value at the start, unless the caller gives one.")
    input: bool = Field(False, description="The caller may set it.")
    output: bool = Field(False, description="The caller may read it afterwards.")
    required: bool = Field(False, description="An input must be given; an output must be set by the end.")
    persistent: bool = Field(False, description="A successful run's value starts the next run.")
    description: str = ""


class FieldSpec(Settings):
    type: str = Field("string", description="The type of the value.")
    format: str | None = Field(None, description="A date or number pattern, for the field as text.")
    nullable: bool = Field(True, description="Whether the field may be null.")
    default: Any = Field(None, description="The value unless one is assigned.")
    label: str | None = Field(None, description="The field's heading in files, if it is not its name.")
    aliases: list[str] = Field([], description="Other headings to accept. /.../ is a regular expression.")
    locale: str | None = Field(None, description='The locale of `format`, such as "de.DE".')
    time_zone: str | None = Field(None, description="The zone of `format`, if it is not the project's.")
    description: str = ""


class NodeSpec(Settings):
    """What every component has beside its own settings."""

    type: str = Field(description="The kind of component.")
    description: str = ""
    phase: int = Field(0, description="Phases run in ascending order, each after the last has succeeded.")
    enabled: bool = Field(True, description="A disabled component passes its tokens straight on.")


class EdgeSpec(Settings):
    from_: str = Field(description='The source: "id", "id:1" or "id:error".')
    to: str = Field(description='The target: "id", "id:1" or "id:back".')
    record: str | None = Field(None, description="The record it carries; inferred unless given.")


class NextSpec(Settings):
    job: JobUrl = Field(description="The job to start.")
    on: Literal["success", "failure", "always"] = Field("success", description="When to start it.")
    parameters: dict[str, Any] = Field({}, description="Its parameters.")


class RangeSpec(Settings):
    start: str = Field(description="The field that holds the lower bound. Null is no bound.")
    end: str = Field(description="The field that holds the upper bound. Null is no bound.")
    include_start: bool = True
    include_end: bool = False


class LookupSpec(Settings):
    record: str = Field(description="The record of its rows.")
    key: list[str] = Field([], description="The fields that must equal the arguments of `get`.")
    ranges: list[RangeSpec] = Field([], description="Ranges that must hold the arguments after those.")
    duplicates: Literal["all", "first", "last"] = Field("all", description="Which rows of one key to keep.")
    data: list[dict[str, Any]] = Field([], description="Rows written in place.")
    source: dict[str, Any] | None = Field(
        None, description="A reader, written like a component, that fills it."
    )


class SequenceSpec(Settings):
    type: Literal["integer", "long", "string"] = "long"
    start: int = Field(1, description="The first value.")
    step: int = Field(1, description="What each value adds to the one before.")
    persistent: bool = Field(False, description="Carry on across runs, shared by all jobs that use the name.")


Parameter = Annotated[ParameterSpec, _short_for("default", ParameterSpec, str | float | bool)]
Connection = str | dict[str, Any]


class JobFile(Settings):
    schema_: str | None = Field(None, alias="$schema")
    version: Literal[1] = Field(1, description="The version of this format.")
    kind: Literal["jobflow", "graph"] = Field(
        description="In a jobflow each action on each token is a step; in a graph each phase is one."
    )
    description: str = ""
    exclusive: bool = Field(False, description="Refuse a second run while one is alive.")
    warn_after: Duration | None = Field(None, description="Send an alert if a run takes longer than this.")
    memory_limit: Size | None = Field(None, description="The default memoryLimit of its components.")
    parameters: dict[str, Parameter] = {}
    dictionary: dict[str, Annotated[EntrySpec, _short_for("type", EntrySpec)]] = {}
    records: dict[str, dict[str, Annotated[FieldSpec, _short_for("type", FieldSpec)]]] = {}
    connections: dict[str, Connection] = Field({}, description="A URL, or an object with `url` and options.")
    lookups: dict[str, LookupSpec] = {}
    sequences: dict[str, SequenceSpec] = {}
    components: dict[str, dict[str, Any]] = {}
    edges: list[EdgeSpec] = []
    next: list[Annotated[NextSpec, _short_for("job", NextSpec)]] = Field(
        [], description="Jobs to start when a top-level run of this one ends."
    )
    # Checked by jobflow.model.trigger_check, which a job without them never imports.
    triggers: list[dict[str, Any]] = Field([], description="What makes `jobflow serve` start it.")
    expect_by: str | dict[str, Any] | None = Field(
        None, description='Raise an alert unless it has succeeded by this time, such as "06:00".'
    )
    layout: dict[str, tuple[float, float]] = Field({}, description="Each component's place on the canvas.")
