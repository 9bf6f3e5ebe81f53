"""Puts the server together.

To add an area, put its router in ROUTERS, where every route needs at least a viewer; a route asks for more,
and for the server, through the annotations of `access`. Its background work goes in `start_tasks`, its
tables in `database`, and its record of who did what through `server.audit.record`.
"""

from collections.abc import Iterable
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from jobflow.errors import JobflowError
from jobflow.journal.store import JournalError
from jobflow.server import pages
from jobflow.server.access import require
from jobflow.server.alerting import SWEEP_SECONDS, Alerting
from jobflow.server.context import Server
from jobflow.server.design import routes as design
from jobflow.server.errors import HttpError, as_problem
from jobflow.server.guards import Guards
from jobflow.server.models import Problem, sendable
from jobflow.server.routes import files, history, jobs, runs, service, sessions, users
from jobflow.server.scheduler import routes as schedule

ROUTERS = [
    service.router,
    sessions.router,
    users.router,
    jobs.router,
    runs.router,
    history.router,
    files.router,
    schedule.router,
    design.router,
]
# These need no login, or check a credential of their own.
PUBLIC_ROUTERS = [
    service.public,
    sessions.public,
    schedule.public,
]


def start_tasks(server: Server) -> None:
    server.every(0.1, server.queue.dispatch)
    server.every(3600, server.queue.tidy)
    schedule.start_scheduler(server)
    server.every(SWEEP_SECONDS, Alerting(server))


def _as_refusal(error: Exception) -> JobflowError:
    if isinstance(error, JobflowError):
        return error
    if isinstance(error, HTTPException):
        return HttpError(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        # Without the values, which may be passwords.
        found = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}." for each in error.errors()[:10]]
        return HttpError(422, " ".join(found), "/api/openapi.json describes the request.")
    if isinstance(error, UnicodeEncodeError):
        return HttpError(422, "The request holds half of a character, which is no text.")
    if isinstance(error, OSError):
        return HttpError(503, f"The server cannot use its files: {error.strerror}.", "Check its disk.")
    return HttpError(500, "Something unexpected went wrong.", "The server's output has the details.")


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    refusal = _as_refusal(error)
    problem = sendable(as_problem(refusal))
    status = (
        refusal.status
        if isinstance(refusal, HttpError)
        else 503
        if isinstance(refusal, JournalError)
        else 422
    )
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if "retryAfter" in problem:
        headers["Retry-After"] = str(problem["retryAfter"])
    return JSONResponse(problem, status, headers)


def create_app(server: Server, allowed_hosts: Iterable[str]) -> ASGIApp:
    app = FastAPI(
        title="jobflow",
        version=version("jobflow-engine"),
        # FastAPI's own routes would need no login, and its pages load from a CDN.
        openapi_url=None,
        responses={"4XX": {"model": Problem, "description": "A refusal."}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.server = server
    for kind in (JobflowError, HTTPException, RequestValidationError, UnicodeEncodeError, Exception):
        app.add_exception_handler(kind, _refuse)
    for router in ROUTERS:
        app.include_router(router, dependencies=[Depends(require("viewer"))])
    for router in (*PUBLIC_ROUTERS, pages.router):
        app.include_router(router)
    return Guards(app, allowed_hosts)
