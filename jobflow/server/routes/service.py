"""The server itself: its health, its project, its description and its audit."""

from datetime import datetime
from importlib.metadata import version
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import Field

from jobflow.server.access import TheServer, Viewer
from jobflow.server.audit import AuditFilter
from jobflow.server.models import LAST_ID, Cursor, Json, Limit, Page, Reply, page
from jobflow.server.routes.history import TheHistory

router = APIRouter(prefix="/api", tags=["server"])
public = APIRouter(tags=["server"])


class Health(Reply):
    status: Literal["ok"] = "ok"


class ProjectInfo(Reply):
    name: str
    version: str
    time_zone: str
    profiles: list[str]
    max_runs: int


class AuditEntry(Reply):
    id: int
    time: datetime
    user: str
    action: str
    subject: str
    details: Json
    run_id: int | None = Field(description="The run that a start led to.")


@public.get("/health")
def health(server: TheServer, history: TheHistory) -> Health:
    """503 if the journal or the server's database cannot be read, or the latter is damaged."""
    server.database.verify()
    history.journal.read("SELECT * FROM runs ORDER BY id DESC LIMIT 1")
    return Health()


@router.get("/openapi.json")
def openapi(request: Request) -> Json:
    """This description."""
    description: Json = request.app.openapi()
    return description


@router.get("/project")
def get_project(server: TheServer) -> ProjectInfo:
    project = server.current_project()
    return ProjectInfo(
        name=project.root.name,
        version=version("jobflow-engine"),
        time_zone=str(project.zone),
        profiles=list(project.config.profiles),
        max_runs=server.queue.max_runs,
    )


@router.get("/audit", response_model=Page[AuditEntry])
def list_audit(
    server: TheServer,
    caller: Viewer,
    user: str | None = None,
    action: str | None = None,
    subject: str | None = None,
    before: Cursor = LAST_ID,
    limit: Limit = 100,
) -> Any:
    """Who did what, newest first. The subject of an edit, a start, a resume or a kill is the job's path."""
    wanted = AuditFilter(user, action, subject, with_accounts=caller.may("admin"))
    return page(server.audit.entries(wanted, before, limit + 1), limit, "id")
