import pickle
import shlex
import sys
from copy import deepcopy
from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import (
    Action,
    ActionSettings,
    Check,
    JobflowError,
    Project,
    Record,
    RecordField,
    Row,
    Slot,
    Step,
)

from . import python_call, python_source
from .capture import Capture
from .printing import Screen


class ExecutePython(Action):
    """Call a Python function for each token. An exception fails the step.

    Its module is in the project's root or `lib/`, or is installed. The input mapping writes keyword
    arguments to `$out.arguments`, and the result is `$in.result.value`. With a `timeout` the call runs
    in a process of its own, so that it can be stopped.
    """

    class Settings(ActionSettings):
        function: str = Field(description="`module:function`.", pattern=python_source.TARGET)
        arguments: dict[str, Any] = Field(
            {}, description="Keyword arguments, beside those of the input mapping."
        )
        returns: str = Field(
            "variant", description="The type of the value, such as `long` or `list[string]`."
        )

    def arguments(self, check: Check[Settings]) -> list[Slot]:
        return [Slot(Record(), "arguments", open=True)]

    def check(self, check: Check[Settings]) -> None:
        try:
            self._returns = api.parse_type(check.settings.returns)
        except JobflowError as error:
            check.error(error.message, error.hint, setting="returns")
            self._returns = api.parse_type("variant")
        self.result = Record([RecordField("value", self._returns)])
        super().check(check)
        if "function" not in check.unknown | self.assigned(0) and (
            function := python_source.check_function(check, check.settings.function)
        ):
            self._check_arguments(check, function)

    def _check_arguments(self, check: Check[Settings], function: python_source.Function) -> None:
        if "arguments" in check.unknown | self.assigned(0) or (
            self.input_mapping and self.input_mapping.program.problems
        ):
            return
        signature, given = function.args, check.settings.arguments.keys() | self.assigned(1)
        accepted = [each.arg for each in signature.args + signature.kwonlyargs]
        needed = accepted[: len(signature.args) - len(signature.defaults)]
        needed += [
            each.arg
            for each, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
            if not default
        ]
        unknown = [] if signature.kwarg else sorted(given - set(accepted))
        for name in unknown:
            check.error(
                f'{function.name}() has no argument "{name}".',
                api.did_you_mean(name, accepted),
                setting="function",
            )
        for name in (name for name in needed if name not in given and not unknown):
            hint = f"Set $out.arguments.{name} in the input mapping."
            check.error(
                f'{function.name}() needs the argument "{name}".', hint, setting="function", code="missing"
            )

    def referenced(self, project: Project, settings: Settings) -> list[str] | None:
        if not settings.function:
            return None
        # Once for each checked job: a child that runs 10,000 times must not parse it 10,000 times.
        known: dict[str, list[str]] = vars(self).setdefault("_code", {})
        if settings.function not in known:
            known[settings.function] = python_source.reachable_code(project, *settings.function.split(":"))
        return known[settings.function]

    async def execute(self, step: Step[Settings]) -> Row:
        settings = step.settings
        arguments = (deepcopy(settings.arguments) if settings.arguments else {}) | step.mapped["arguments"]
        if settings.timeout:
            value = await _call_in_subprocess(step, arguments)
        else:
            value = await step.blocking(_call_here, step, arguments)
        try:
            return {"value": api.coerce(value, self._returns, step.zone)}
        except JobflowError as error:
            raise JobflowError(
                f"{settings.function} returned the wrong type: {error.message}", 'See "returns".'
            ) from None


def _call_here(step: Step[ExecutePython.Settings], arguments: Row) -> Any:
    project, target = step.project, step.settings.function
    masker = step.run.session.masker
    step.resource(Screen, lambda: Screen(masker.mask)).cover(descriptors=not masker.is_empty)
    function = step.run.once(target, lambda: python_call.load(project, target))
    return python_call.call(project, function, arguments)


async def _call_in_subprocess(step: Step[ExecutePython.Settings], arguments: Row) -> Any:
    import os
    import tempfile
    from pathlib import Path

    output = Capture(step.project.home)
    with tempfile.TemporaryFile() as file:
        pickle.dump((step.project.code_root, step.settings.function, arguments), file)
        file.seek(0)
        command = shlex.join(["exec", sys.executable, "-P", "-m", python_call.__name__])
        code = await step.processes.run(command, Path.cwd(), {}, output.write, output.write, file.fileno())
        said = output.tail("utf-8", step.mask)
        output.close()
        if code:
            raise JobflowError(
                f"The Python process exited with status {code}" + (f": {said}" if said else ".")
            )
        if said:
            step.log(said)
        value, error = pickle.loads(os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0))
    if error:
        raise JobflowError(error)
    return value
