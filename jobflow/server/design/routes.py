"""The designer's routes. Text that is not saved may name any file or plugin, so only an admin may send it."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from jobflow.diagram.layout import layered
from jobflow.model.job import Job
from jobflow.model.project import Project
from jobflow.server.access import Admin, TheServer, Viewer
from jobflow.server.context import Server
from jobflow.server.design import models
from jobflow.server.design.catalogue import catalogue_of, ctl_functions
from jobflow.server.design.drafts import ConfinedProject, check_draft, job_inside
from jobflow.server.design.preview import preview_of
from jobflow.server.design.report import report_of
from jobflow.server.design.scopes import scope_of
from jobflow.server.limits import require_job_folder
from jobflow.server.models import Position, sendable
from jobflow.server.redaction import Redaction

router = APIRouter(prefix="/api/design", tags=["design"])


def _checked(server: Server, draft: models.Draft) -> tuple[Project, Job]:
    server.files.locate(draft.path)
    project = ConfinedProject(server.project.root)
    return project, job_inside(check_draft(project, draft.path, draft.text), draft.inside)


@router.get("/catalogue")
def get_catalogue(server: TheServer) -> models.Catalogue:
    """Every component type, the project's plugins included."""
    return catalogue_of(server.current_project())


@router.get("/functions")
def list_ctl_functions() -> list[models.Function]:
    return ctl_functions()


@router.get("/check", response_model=models.Checked)
def check_saved(
    path: str, caller: Viewer, server: TheServer, inside: Annotated[list[str] | None, Query()] = None
) -> Any:
    """Checks a job as a viewer reads it, with its passwords hidden."""
    server.files.job(path)
    project = server.current_project()
    if not caller.may("admin"):
        require_job_folder(project, path)
    redaction = Redaction(project, server.files.read(path).text)
    _, job = _checked(server, models.Draft(path=path, text=redaction.text(), inside=inside or []))
    report = report_of(job).model_dump()
    return report | {"problems": redaction.mask(report["problems"])}


@router.post("/check")
def check_unsaved(draft: models.Draft, caller: Admin, server: TheServer) -> models.Checked:
    return report_of(_checked(server, draft)[1])


@router.post("/scope")
def get_scope(draft: models.SettingDraft, caller: Admin, server: TheServer) -> models.Scope:
    """The records that a CTL setting reads and writes, even while it is empty."""
    return scope_of(*_checked(server, draft), draft)


@router.post("/layout")
def lay_out(draft: models.Draft, caller: Admin, server: TheServer) -> dict[str, Position]:
    """A new place for every component."""
    return layered(_checked(server, draft)[1]).positions


@router.post("/preview", response_model=models.Preview)
def preview_reader(draft: models.PreviewDraft, caller: Admin, server: TheServer) -> Any:
    """A reader's first rows. It writes nothing, and leaves no run in the history."""
    project, job = _checked(server, draft)
    server.audit.record(caller.name, "preview", job.name, component=draft.component)
    return sendable(preview_of(project, job, draft.component, draft.parameters).model_dump())
