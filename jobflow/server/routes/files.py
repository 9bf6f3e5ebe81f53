"""The files that runs have taken in, and what was done to each."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from jobflow.journal import audit
from jobflow.server.access import TheServer
from jobflow.server.errors import HttpError
from jobflow.server.models import LAST_ID, Cursor, Id, Limit, Page, Reply, page
from jobflow.server.routes.history import TheHistory

router = APIRouter(prefix="/api/files", tags=["files"])


class Named(Reply):
    file_id: int
    name: str
    source: str = Field(description="Its incoming folder, or its `fileSource`. Empty if it has none.")


class FileSummary(Named):
    """With its latest event."""

    status: str | None
    message: str | None
    time: str | None
    run_id: int | None


class FileEvent(Reply):
    time: str
    run_id: int
    root_run_id: int
    step: int
    job: str
    component: str
    name: str
    status: str
    message: str | None
    record_count: int | None


class FileHistory(Named):
    events: list[FileEvent]


@router.get("", response_model=Page[FileSummary])
def list_files(
    server: TheServer,
    history: TheHistory,
    name: Annotated[
        str,
        Query(
            max_length=500,
            description="Part of the name, or a pattern with * and ?. With a /, of SOURCE/NAME.",
        ),
    ] = "",
    before: Cursor = LAST_ID,
    limit: Limit = 50,
) -> Any:
    """Newest first."""
    pattern = name if "*" in name or "?" in name else f"*{name}*"
    return page(audit.files(history.journal, server.project.scope, pattern, before), limit, "fileId")


@router.get("/{file_id}", response_model=FileHistory)
def get_file(file_id: Id, server: TheServer, history: TheHistory) -> Any:
    """Every step on the file, oldest first."""
    sql = "SELECT name FROM files WHERE id = ? AND project = ?"
    for (stored,) in history.journal.read(sql, file_id, server.project.scope):
        source, _, name = stored.rpartition("/")
        events = audit.history(history.journal, file_id)
        return {"fileId": file_id, "name": name, "source": source, "events": events}
    raise HttpError(404, f"There is no file {file_id}.")
