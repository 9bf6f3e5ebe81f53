"""Jobs as files."""

from datetime import datetime
from functools import cache
from posixpath import dirname
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field

from jobflow.masking import map_strings
from jobflow.model.diagnostics import InvalidJob
from jobflow.model.values import to_json
from jobflow.server.access import Admin, TheServer, Viewer
from jobflow.server.accounts import Caller
from jobflow.server.checks import inspect_job, masker_for
from jobflow.server.context import Server
from jobflow.server.errors import HttpError
from jobflow.server.job_files import Content
from jobflow.server.limits import is_open, require_job_folder
from jobflow.server.models import Body, Diagnostic, Problem, Reply, sendable
from jobflow.server.redaction import Redaction

router = APIRouter(prefix="/api/jobs", tags=["jobs"])


class JobSummary(Reply):
    path: str
    kind: Literal["jobflow", "graph"]
    modified_time: datetime
    in_job_folder: bool = Field(description="If not, it is never scheduled, and only an admin may start it.")


class JobList(Reply):
    items: list[JobSummary]
    skipped: list[str] = Field(description="Folders that are too large to search in full.")


class Version(Reply):
    path: str
    version: str


class FileText(Version):
    text: str
    masked: bool = Field(default=False, description="Passwords are hidden, so this is not the exact text.")


class Conflict(Problem):
    text: str | None = Field(description="What is on disk now. Null if the file is gone.")
    version: str | None


class NewFile(Body):
    path: str
    text: str = '{\n  "version": 1,\n  "kind": "jobflow",\n  "components": {},\n  "edges": []\n}\n'


class Edit(Body):
    text: str
    version: str | None = Field(default=None, description="The version that was read.")
    force: bool = Field(default=False, description="Overwrite whatever is on disk.")


class Input(Reply):
    name: str
    type: str
    default: Any = Field(description="Null if it is secure or looks like a password.")
    required: bool = Field(description="A run needs a value from the caller.")
    secure: bool = False
    description: str
    declared: bool = Field(default=True, description="False for a parameter that only jobflow.toml has.")
    settable: bool = Field(default=True, description="Whether the caller's role may set it.")


class JobInterface(Reply):
    path: str
    kind: Literal["jobflow", "graph"]
    description: str
    parameters: list[Input]
    dictionary: list[Input] = Field(description="The input entries.")
    profiles: list[str]
    diagnostics: list[Diagnostic]


def _read(server: Server, caller: Caller, path: str) -> Content:
    if not caller.may("admin"):
        server.files.job(path)
    return server.files.read(path)


@router.get("", response_model=JobList)
def list_jobs(server: TheServer) -> Any:
    found, skipped = server.files.jobs()
    try:
        project = server.current_project()
    except InvalidJob:
        project = server.project
    is_job_folder = cache(lambda folder: project.is_job_folder(project.resolve(folder)))
    items = [each._asdict() | {"inJobFolder": is_job_folder(dirname(each.path))} for each in found]
    return {"items": items, "skipped": sendable(skipped)}


@router.post("", status_code=201, response_model=FileText)
def create_file(body: NewFile, caller: Admin, server: TheServer) -> Any:
    """409 if it exists."""
    content = server.files.create(body.path, body.text)
    server.audit.record(caller.name, "create", content.path, version=content.version)
    return content._asdict()


@router.get("/{path:path}/version", response_model=Version)
def get_version(path: str, caller: Viewer, server: TheServer) -> Any:
    """For polling."""
    return _read(server, caller, path)._asdict()


@router.get("/{path:path}/interface")
def get_interface(path: str, caller: Viewer, server: TheServer, profile: str | None = None) -> JobInterface:
    """What a form that starts the job asks for. Send only the values that the user changed."""
    server.files.job(path)
    project = server.current_project(profile)
    if not caller.may("admin"):
        require_job_folder(project, path)
    job = inspect_job(project, path)
    interface, redaction = job.interface, Redaction(project, job.document.text)
    masker = masker_for(project, job, {})

    def shown(name: str, default: Any) -> Any:
        return (
            None if redaction.is_secure(name) else map_strings(redaction.mask(to_json(default)), masker.mask)
        )

    parameters = [
        Input(
            name=name,
            type=str(each.type),
            default=shown(name, each.default),
            required=each.required and each.default is None,
            secure=each.secure,
            description=each.description,
            declared=name in job.spec.parameters,
            settable=caller.may("admin") or is_open(job, name),
        )
        for name, each in interface.parameters.items()
    ]
    dictionary = [
        Input(
            name=field.name,
            type=str(field.type),
            default=shown(field.name, field.default),
            required=interface.entries[field.name].required and field.default is None,
            description=interface.entries[field.name].description,
        )
        for field in interface.inputs
    ]
    return JobInterface(
        path=job.name,
        kind=job.kind,
        description=redaction.mask(job.spec.description),
        parameters=parameters,
        dictionary=dictionary,
        profiles=list(project.config.profiles),
        diagnostics=redaction.mask([each.to_json() for each in job.problems()]),
    )


@router.get("/{path:path}")
def read_file(path: str, caller: Viewer, server: TheServer) -> FileText:
    """A job's text. An admin gets it exactly, and may also read .json, .ctl, .sql and .sh files."""
    content = _read(server, caller, path)
    text = content.text if caller.may("admin") else Redaction(server.current_project(), content.text).text()
    return FileText(path=content.path, version=content.version, text=text, masked=text != content.text)


@router.put("/{path:path}", response_model=Version, responses={409: {"model": Conflict}})
def save_file(path: str, body: Edit, caller: Admin, server: TheServer) -> Any:
    """Saves the exact text, valid or not, if the file is still at `version`."""
    if body.version is None and not body.force:
        raise HttpError(422, 'Give the "version" that was read, or "force": true.')
    content, has_changed = server.files.save(path, body.text, None if body.force else body.version)
    if has_changed:
        server.audit.record(caller.name, "edit", content.path, version=content.version, forced=body.force)
    return content._asdict()
