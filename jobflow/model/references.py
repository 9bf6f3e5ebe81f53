"""The parameters of a job that is being checked: which exist, and which values are known before a run."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from jobflow.ctl.types import STRING
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model import templates
from jobflow.model.diagnostics import Diagnostic, Place
from jobflow.model.document import Pointer
from jobflow.model.interface import BUILT_IN_PARAMETERS, NotYetKnown, Parameters
from jobflow.model.job import Job
from jobflow.model.project import Project


class References:
    def __init__(self, job: Job, project: Project, given: Mapping[str, Any]) -> None:
        self._job = job
        self._project = project
        accepted = job.interface.accept_parameters(given, complete=False)
        self.values = Parameters(job.interface, accepted, self._outside_value)

    def _outside_value(self, name: str) -> str:
        if name == "PROJECT_DIR":
            return str(self._project.root)
        raise NotYetKnown(name)

    def is_known(self, name: str) -> bool:
        try:
            self.values[name]
        except (NotYetKnown, JobflowError):
            return False
        return True

    def value_or_reference(self, name: str) -> Any:
        return self.values[name] if self.is_known(name) else f"${{{name}}}"

    def fill(self, text: str) -> str:
        """Put parameters into the name of a file that the check itself must read."""
        try:
            return str(templates.fill(text, self.values.__getitem__))
        except NotYetKnown as unknown:
            raise JobflowError(f'"{text}" is read before the run, so "{unknown}" needs a default.') from None

    def refer(
        self, name: str, place: Callable[[], Place], component: str | None = None, setting: str | None = None
    ) -> bool:
        """Note a use of `${name}`. False, and reported, if there is no such parameter."""
        known = self._job.interface.parameter_types
        if name in known or name.startswith(templates.SECRET_PREFIX):
            self._job.references.add(name)
            return True
        hint = (
            did_you_mean(name, known) or f'Declare it under "parameters", or write $${{{name}}} for the text.'
        )
        message = f'There is no parameter "{name}".'
        self._job.add(Diagnostic(place(), "unknown-parameter", message, hint, component, setting))
        return False

    def refer_within(
        self, value: Any, base: Pointer, component: str | None = None, setting: str | None = None
    ) -> list[str]:
        """Note each use in a JSON value, and give the names that exist."""
        place_within, names = self._job.document.place_within, []
        for pointer, match in templates.references(value, base):
            if self.refer(match["name"], partial(place_within, pointer, *match.span()), component, setting):
                names.append(match["name"])
        for pointer, match in templates.references(value, base, templates.LOOKALIKE):
            if not templates.IN_SETTING.fullmatch(match[0]):
                message = f"{match[0]} refers to nothing, and stays as it is written."
                hint = (
                    "There are ${NAME}, ${secret:NAME} and ${dictionary.name}. "
                    "Compute other values in a mapping, or write $${ for the text."
                )
                place = place_within(pointer, *match.span())
                self._job.add(Diagnostic(place, "suspicious", message, hint, component, setting, "warning"))
                break
        return names

    def check_declarations(self) -> None:
        job = self._job
        for name, parameter in job.interface.parameters.items():
            place = partial(job.interface.place, ("parameters", name, "default"))
            if name in BUILT_IN_PARAMETERS:
                message = f'"{name}" is a built-in parameter.'
                job.add(Diagnostic(place(), "bad-value", message, "Choose another name."))
            if parameter.secure and parameter.type != STRING:
                message = f'"{name}" is secure, so it must be a string: only text can be masked.'
                job.add(Diagnostic(place(), "bad-value", message))
            for _, match in templates.references(parameter.default):
                self.refer(match["name"], place)
            try:
                self.values[name]
            except NotYetKnown:
                pass
            except JobflowError as error:
                job.add(Diagnostic(place(), "bad-value", error.message, error.hint))
        # A default's references count only where that default is in force.
        job.references.clear()
