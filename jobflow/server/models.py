"""The base classes of the API's bodies, and the shapes that several areas share."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from jobflow.masking import map_strings
from jobflow.text import storable

T = TypeVar("T")

LAST_ID = 2**63 - 1

Json = dict[str, Any]
Id = Annotated[int, Path(ge=1, le=LAST_ID)]
Cursor = Annotated[int, Query(ge=0, le=LAST_ID, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=1000)]
# Tools that read OpenAPI stumble over the `prefixItems` of a tuple.
Position = Annotated[
    tuple[float, float],
    WithJsonSchema({"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}),
]


class Reply(BaseModel):
    """Fields are snake_case in Python and camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, json_schema_serialization_defaults_required=True
    )


class Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")


class Diagnostic(Reply):
    file: str
    line: int
    column: int
    severity: Literal["error", "warning"]
    code: str
    message: str
    hint: str | None
    component: str | None
    setting: str | None


class Problem(Reply):
    """The body of every refusal."""

    message: str
    hint: str | None = None
    diagnostics: list[Diagnostic] = []


class Page(Reply, Generic[T]):
    items: list[T]
    next: int | None = Field(description="Pass it as `before` or `after` for more. Null on the last page.")


class QueueEntry(Reply):
    id: int
    job: str
    state: Literal["WAITING", "STARTING", "STARTED", "ENDED", "REFUSED", "CANCELLED"]
    run_id: int | None = Field(description="Null until the run has started.")
    resumes: int | None
    profile: str | None
    started_by: str
    submit_time: datetime
    refusal: Problem | None


def sendable(value: T) -> T:
    """Recorded file names may hold bytes that are no text, which JSON cannot carry."""
    cleaned: T = map_strings(value, storable)
    return cleaned


def page(items: Iterable[Json], limit: int, key: str) -> Json:
    found = list(islice(items, limit + 1))
    return {"items": sendable(found[:limit]), "next": found[limit - 1][key] if found[limit:] else None}
