"""Gives a run its parameter values and connections, and tells the masker which of them are secret."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.masking import mask_urls
from jobflow.model import templates
from jobflow.model.interface import Parameters
from jobflow.model.job import Job
from jobflow.model.settings import settings_of
from jobflow.runtime.session import Session

if TYPE_CHECKING:
    from jobflow.runtime.intake import IntakeFile

SECRET_OPTIONS = ("password", "passphrase", "secretKey", "sessionToken", "token")


def _bind(session: Session, job: Job, given: Row, built_in: Callable[[str], Any]) -> Parameters:
    def outside(name: str) -> Any:
        secret = name.removeprefix(templates.SECRET_PREFIX)
        return built_in(name) if secret == name else session.secret(secret)

    return Parameters(job.interface, given, outside)


class Bindings:
    """One run's parameter values, and the connections that are made from them."""

    def __init__(
        self,
        session: Session,
        job: Job,
        given: Row,
        built_in: Callable[[str], Any],
        file: "IntakeFile | None",
    ) -> None:
        self._session, self._job, self._given, self._file = session, job, given, file
        self.parameters = parameters = _bind(session, job, dict(given), built_in)
        # CTL and scripts read the mapping as it stands, so it must hold all that they may ask for.
        for name in job.references_given(given):
            if name in job.interface.parameter_types or name.startswith(templates.SECRET_PREFIX):
                parameters[name] = parameters[name]
        for name in job.interface.parameters:
            with suppress(JobflowError):
                parameters[name]

    def connection(self, name: str) -> dict[str, Any]:
        """A named connection: its "url" and options, with parameters and secrets put in."""
        connections = self._job.interface.connections
        if name not in connections:
            raise JobflowError(f'There is no connection "{name}".', 'Declare it under "connections".')
        filled: dict[str, Any] = templates.fill(connections[name], self.parameters.__getitem__)
        return filled

    def usable_connections(self) -> dict[str, dict[str, Any]]:
        found = dict(self._file.connections()) if self._file else {}
        for name in self._job.interface.connections:
            with suppress(JobflowError):
                found[name] = self.connection(name)
        return found

    @cached_property
    def visible_parameters(self) -> Mapping[str, Any]:
        """For CTL, which can list them: without the secrets of jobflow.toml that the job does not name."""
        shared = self._session.project.parameters.keys() & self.parameters.keys()
        if not shared:
            return self.parameters
        named = {*self._job.references_given(self._given), *self._job.spec.parameters, *self._given}
        hidden = {name for name in shared - named if self.holds_secret(name)}
        return {name: value for name, value in self.parameters.items() if name not in hidden}

    def defaults_in_force(self) -> Row:
        """The values of the parameters that the job declares or uses and was not given, but for secrets."""
        job, given = self._job, self._given
        named = {*job.references_given(given), *job.spec.parameters} - given.keys()
        return {
            name: self.parameters[name]
            for name in job.interface.parameters
            if name in named and name in self.parameters and not self.holds_secret(name)
        }

    def holds_secret(self, name: str) -> bool:
        """Whether a parameter is secure, is made from a secret, or is a URL with a password."""
        parameter, value = self._job.interface.parameters.get(name), self.parameters[name]
        if parameter is None or not isinstance(value, str | list | dict):
            return False
        text = str(value)
        if parameter.secure or mask_urls(text) != text:
            return True
        # A fixed default that happens to contain a weak password's letters is no secret.
        is_derived = name in self._given or "${" in str(parameter.default)
        return is_derived and self._session.masker.mask(text) != text


def secret_name(parameter: str) -> str:
    """What the journal stores in place of a secure parameter's value."""
    return f"parameter {parameter}"


def protect(session: Session, job: Job, given: Row) -> None:
    """Learn a job's secrets before anything about its run is written down."""

    def not_yet(name: str) -> Any:
        raise JobflowError(f'"{name}" has no value yet.')

    parameters, masker = _bind(session, job, given, not_yet), session.masker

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
