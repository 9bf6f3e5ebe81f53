"""CTL programs at run time: their clock and random values are ones that a resume can repeat."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar

from jobflow import ctl
from jobflow.ctl.environment import CtlError, Environment, NumberSequence
from jobflow.ctl.text.regexes import MAX_RUNAWAYS, RunawayRegex
from jobflow.ctl.types import Row
from jobflow.errors import JobflowError
from jobflow.model.job import Code
from jobflow.runtime.sequences import Replayable
from jobflow.runtime.tokens import Token

if TYPE_CHECKING:
    from random import Random

    from jobflow.runtime.context import Context

T = TypeVar("T")

# How often a long loop asks whether to stop. On a worker, that is a round trip to the coordinator.
PULSE_SECONDS = 0.5


class _RunEnvironment(Environment):
    def __init__(self, context: "Context[Any]", setting: str) -> None:
        flow = context.flow
        sequences: Mapping[str, NumberSequence] = flow.sequences
        if sequences and not context.is_graph:
            sequences = {name: Replayable(each, self.recall) for name, each in flow.sequences.items()}
        parameters = context.run.bindings.visible_parameters
        super().__init__(parameters, context.dictionary, context.zone, flow.tables, sequences)
        self._context = context
        self._name = f"{context.component}/{setting}"
        self._token = b""
        self._readings = 0
        self._next_look = time.monotonic() + PULSE_SECONDS

    def focus(self, token: Token) -> None:
        """Tie what follows to a token, so that it does not depend on which tokens came before."""
        self._token, self._readings, self.default_random = token.id, 0, None

    def recall(self, read: Callable[[], T]) -> T:
        # A graph's phase runs whole or not at all, so nothing in it is ever replayed.
        if self._context.run.job.kind == "graph":
            return read()
        self._readings += 1
        return self._context.run.recall(f"{self._name}/{self._token.hex()}/{self._readings}", read)

    def now(self) -> datetime:
        moment = self.recall(lambda: datetime.now(UTC))
        return moment.replace(microsecond=moment.microsecond // 1000 * 1000)

    def new_random(self) -> "Random":
        from random import Random

        return Random(self._context.run.seed + self._name.encode() + self._token)

    def pulse(self) -> None:
        if (now := time.monotonic()) >= self._next_look:
            self._next_look = now + PULSE_SECONDS
            # This frees the event loop, which then sees the timeout or the request to stop.
            if self._context.run.is_due_to_stop():
                raise asyncio.CancelledError

    def log(self, level: str, message: str) -> None:
        self._context.log(message, level)


class RunningProgram:
    """A started CTL setting. Its globals last until the component ends."""

    def __init__(self, context: "Context[Any]", code: Code) -> None:
        self.code = code
        self.program = program = code.program
        self._flow = context.flow
        self._environment = _RunEnvironment(context, code.setting)
        self._varies = not program.effects.isdisjoint(("clock", "random", "sequence"))
        self._writes_dictionary = "writes-dictionary" in program.effects
        self._functions: dict[str, Callable[..., Any]] = {}
        self._runaways = 0
        try:
            self.instance = program.start(self._environment)
        except CtlError as error:
            raise self.located(error) from error

    @property
    def is_hopeless(self) -> bool:
        """Whether so many records have used up a regular expression's time that the rest must not be tried."""
        return self._runaways >= MAX_RUNAWAYS

    def located(self, error: CtlError) -> JobflowError:
        self._runaways += isinstance(error, RunawayRegex)
        often = f" That has happened {self._runaways} times." if self.is_hopeless else ""
        where = "" if error.offset is None else f" at {self.code.source.place(error.offset, error.offset)}"
        return JobflowError(f"In {self.code.setting}{where}: {error.message}{often}", error.hint)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """For loops over many rows, which call `instance.function(name)` directly."""
        try:
            yield
        except CtlError as error:
            raise self.located(error) from error

    def call(
        self, name: str, token: Token, inputs: Sequence[Row], outputs: Sequence[Row] = (), *arguments: Any
    ) -> Any:
        """Call a function of the program on behalf of a token."""
        if self._varies:
            self._environment.focus(token)
        if self._writes_dictionary and token.lineage.failures:
            self._flow.failures_in_dictionary.update(token.lineage.failures)
        function = self._functions.get(name) or self._functions.setdefault(name, self.instance.function(name))
        try:
            return function(inputs, outputs, *arguments)
        except CtlError as error:
            raise self.located(error) from error

    def transform(self, token: Token, inputs: Sequence[Row], outputs: Sequence[Row]) -> bool:
        """Run a mapping. False if it returned SKIP; STOP is an error."""
        code = self.call("transform", token, inputs, outputs)
        if code is None or code <= ctl.STOP:
            raise self.stopped(code)
        return bool(code != ctl.SKIP)

    def test(self, token: Token, inputs: Sequence[Row]) -> bool:
        """Evaluate a boolean expression."""
        verdict: bool | None = self.call("evaluate", token, inputs)
        if verdict is None:
            raise JobflowError(f"{self.code.setting} is null, which is neither true nor false.")
        return verdict

    def stopped(self, code: int | None) -> JobflowError:
        with self.locating_errors():
            message = self.instance.message()
        returned = "STOP" if code == ctl.STOP else "null" if code is None else code
        return JobflowError(f"{self.code.setting} returned {returned}" + (f": {message}" if message else "."))

    def finish(self) -> None:
        try:
            self.instance.finish()
        except CtlError as error:
            raise self.located(error) from error
