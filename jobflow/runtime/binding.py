"""Gives a run its parameter values and connections, and tells the masker which of them are secret."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.model import templates
from jobflow.model.interface import Parameters
from jobflow.model.job import Job
from jobflow.model.settings import settings_of
from jobflow.runtime.session import Session

SECRET_OPTIONS = ("password", "passphrase", "secretKey", "sessionToken", "token")


def bind(session: Session, job: Job, given: Row, built_in: Callable[[str], Any]) -> Parameters:
    def outside(name: str) -> Any:
        secret = name.removeprefix(templates.SECRET_PREFIX)
        return built_in(name) if secret == name else session.secret(secret)

    return Parameters(job.interface, given, outside)


def secret_name(parameter: str) -> str:
    """What the journal stores in place of a secure parameter's value."""
    return f"parameter {parameter}"


def protect(session: Session, job: Job, given: Row) -> None:
    """Learn a job's secrets before anything about its run is written down."""

    def not_yet(name: str) -> Any:
        raise JobflowError(f'"{name}" has no value yet.')

    parameters, masker = bind(session, job, given, not_yet), session.masker

    def learn(name: str, template: Any, *, is_secret: bool) -> None:
        # What cannot be worked out cannot leak either. It is an error only where it is used.
        with suppress(JobflowError):
            value = templates.fill(template, parameters.__getitem__)
            if isinstance(value, dict):
                masker.notice_headers(value)
            elif isinstance(value, str):
                masker.notice(value)
                if is_secret:
                    masker.add(name, value)

    for name in sorted(job.references):
        if name.startswith(templates.SECRET_PREFIX):
            learn(name, f"${{{name}}}", is_secret=False)
    for name, parameter in job.interface.parameters.items():
        learn(secret_name(name), f"${{{name}}}", is_secret=parameter.secure)
    for name, connection in job.interface.connections.items():
        for option, template in connection.items():
            learn(f"{option} of {name}", template, is_secret=option in SECRET_OPTIONS)
    for node in job.every_node.values():
        fields = settings_of(node.component.Settings)
        for name, template in node.written.items():
            if name in fields and fields[name].role in ("password", "url", "headers"):
                learn(f"{name} of {node.id}", template, is_secret=fields[name].role == "password")
    for name, own in job.spec.parameters.items():
        if own.secure:
            learn(f"default of {name}", own.default, is_secret=True)


def require_secrets(session: Session, job: Job, given: Mapping[str, Any]) -> None:
    """Refuse a run now, rather than hours into it, if it or a child names a secret that is not set."""
    for member in job.family():
        for name in sorted(member.references_given(given if member is job else {})):
            if name.startswith(templates.SECRET_PREFIX):
                session.secret(name.removeprefix(templates.SECRET_PREFIX))
