"""The shape of a test file."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from jobflow.model.jobfile import Connection
from jobflow.model.settings import Duration, Settings

SUFFIX = ".test.json"

Text = str | list[str]
Fields = dict[str, Any]


def _listed(item: Any) -> BeforeValidator:
    """Lets one item stand for a list of one."""
    return BeforeValidator(
        lambda value: value if isinstance(value, list) else [value], json_schema_input_type=item | list[item]
    )


def _short_for_text(spec: type[Settings]) -> BeforeValidator:
    return BeforeValidator(
        lambda value: value if isinstance(value, dict) else {"text": value},
        json_schema_input_type=spec | Text,
    )


class GivenFile(Settings):
    text: Text = Field("", description="The content: text, or a list of lines.")
    copy_: str | None = Field(None, description="A file or folder of the project to copy instead.")


GivenFiles = dict[str, Annotated[GivenFile, _short_for_text(GivenFile)]]


class Answer(Settings):
    """What a replaced component does when it is called."""

    result: Annotated[list[Fields], _listed(Fields)] = Field(
        [{}], description="An action's result fields. A list sends a token for each."
    )
    dictionary: Fields = Field({}, description="A child job's output entries.")
    records: list[Fields] | dict[str, list[Fields]] = Field(
        [], description="What any other component sends: to its first output, or by port."
    )
    files: GivenFiles = Field({}, description="Files that it leaves behind.")
    fail: str | None = Field(None, min_length=1, description="Fail with this message.")


class ExpectedFile(Settings):
    exists: bool = Field(True, description="Whether it is there.")
    text: Text | None = Field(None, description="Its whole content: text, or a list of lines.")
    contains: Annotated[list[str], _listed(str)] = Field([], description="Text that it holds somewhere.")
    same_as: str | None = Field(None, description="A file of the project with the same bytes.")


class ExpectedTokens(Settings):
    from_: str | None = Field(None, description='An output: "id", "id:error" or "caller/id".')
    to: str | None = Field(None, description="An input. With `from`, the edge between the two.")
    count: int | None = Field(None, ge=0, description="How many tokens pass.")
    records: list[Fields] | None = Field(None, description="Every token, each by the fields that matter.")
    any_order: bool = Field(False, description="Accept the records in any order.")


class Expectations(Settings):
    status: Literal["FINISHED_OK", "ERROR"] | None = Field(
        None, description="By default FINISHED_OK, or ERROR if `error` is given."
    )
    error: Annotated[list[str], _listed(str)] = Field([], description="Text that the error holds.")
    warnings: list[str] | None = Field(None, description="Every warning, each by text that it holds.")
    dictionary: Fields = Field({}, description="Entries as the run leaves them.")
    tokens: list[ExpectedTokens] = Field([], description="What passes along edges and ports.")
    calls: dict[str, Annotated[int, Field(ge=0)] | list[Fields]] = Field(
        {}, description="By component: how often it is called, or the settings and arguments of every call."
    )
    files: dict[str, Annotated[ExpectedFile, _short_for_text(ExpectedFile)]] = Field(
        {}, description="Files as the run leaves them."
    )


class CaseSpec(Settings):
    name: str = Field("", description="What the case shows.")
    description: str = ""
    job: str | None = Field(None, description="The job; for x.test.json by default x.json beside it.")
    profile: str | None = Field(None, description="A profile of jobflow.toml.")
    parameters: Fields = Field({}, description="The job's parameters.")
    dictionary: Fields = Field({}, description="Input entries, and where persistent entries start.")
    secrets: dict[str, str] = Field({}, description="Values of ${secret:NAME}. The real ones are never read.")
    connections: dict[str, Connection] = Field({}, description="Connections to use in place of the job's.")
    allow: list[str] = Field([], description="Connections, servers and outside folders that the job may use.")
    files: GivenFiles = Field(
        {}, description="Files that are there at the start. A name ending in / is a folder."
    )
    replace: dict[str, Annotated[list[Answer], Field(min_length=1), _listed(Answer)]] = Field(
        {}, description='By "id" or "caller/id": an answer, or one for each call, the last of which repeats.'
    )
    real_time: bool = Field(
        False, description="Wait out Sleep and the delays between attempts, and heed ProcessFiles' `minAge`."
    )
    timeout: Duration = Field("1m", validate_default=True, description="Fail the case after this long.")
    expect: Expectations = Field(default_factory=Expectations.model_construct)


class TestFile(CaseSpec):
    """One case, or what its `cases` share."""

    schema_: str | None = Field(None, alias="$schema")
    cases: list[CaseSpec] = Field([], min_length=1, description="Each adds to what the file gives.")
