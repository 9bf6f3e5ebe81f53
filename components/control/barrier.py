from collections import Counter
from collections.abc import Callable
from typing import Literal

from pydantic import Field

from jobflow import api
from jobflow.api import (
    Check,
    Component,
    Context,
    Ctl,
    Group,
    Halt,
    Input,
    Port,
    Ports,
    Record,
    Row,
    Slot,
    Token,
    status,
)

from .combine import next_tuple

MAX_CAUSES_NAMED = 5


class _Party:
    """A group of tokens as it gathers."""

    def __init__(self, context: Context["Barrier.Settings"], passes: Callable[[Token], bool]) -> None:
        self._context = context
        self._passes = passes
        self._group = Group()
        self._failed = 0
        # For each of the first causes, how many tokens failed of it.
        self._causes: Counter[str] = Counter()
        self._merged: Row = {}
        self._held = context.holding() if context.settings.output == "all" else None

    def add(self, token: Token) -> None:
        self._group.add(token)
        if self._held:
            self._held.put(token)
        has_passed = self._passes(token)
        # In a clash, the merged token keeps the values of the token that decides the group.
        given = {name: value for name, value in token.row.items() if value is not None}
        is_telling = has_passed if self._context.settings.criteria == "or" else not self._failed
        self._merged = self._merged | given if is_telling else given | self._merged
        self._failed += not has_passed
        cause = None if has_passed else token.lineage.cause or token.row.get("errorMessage")
        if cause and (str(cause) in self._causes or len(self._causes) < MAX_CAUSES_NAMED):
            self._causes[str(cause)] += 1

    def _failure(self) -> str:
        said = f"{self._failed} of the group's {self._group.count} tokens failed"
        if not self._causes:
            return f"{said}."
        lines = [cause + f" ({count} tokens)" * (count > 1) for cause, count in self._causes.items()]
        if unnamed := self._failed - self._causes.total():
            lines.append(f"And {unnamed} more.")
        return f"{said}: {lines[0]}" if len(lines) == 1 else "\n  ".join([f"{said}:", *lines])

    async def release(self) -> None:
        context, size, joined = self._context, self._group.count, self._group.token()
        has_passed = self._failed == 0 if context.settings.criteria == "and" else self._failed < size
        output = context.output("out" if has_passed else "error")
        if has_passed:
            joined = joined.cleared()
        elif not output:
            raise Halt(self._failure(), token=joined)
        if self._held is None:
            await output.send(output.record.defaults | self._merged, joined)
            return
        async for token in self._held:
            await output.send(token.row, Token(token.id, token.row, joined.lineage))


class Barrier(Component):
    """Wait for a group of tokens, and route it by whether they report success."""

    class Settings(api.Settings):
        grouping: Literal["tuple", "all"] = Field(
            "tuple",
            description="A group is one token from each input, or all tokens once the inputs have ended.",
        )
        expression: Ctl = Field(
            "",
            description='Whether `$in.0` passes. By default its `status`, if it has one, must be "FINISHED_OK".',
        )
        criteria: Literal["and", "or"] = Field(
            "and", description="Whether all tokens must pass, or just one."
        )
        output: Literal["single", "all"] = Field(
            "single", description="Send one token, the group merged by field name, or each of its tokens."
        )

    inputs = Ports(Port("in"), more=True)
    outputs = Ports(
        Port("out", "Groups that pass."), Port("error", "Groups that fail. With no edge, the job fails.")
    )
    merges_inputs = True

    def check(self, check: Check[Settings]) -> None:
        if not check.inputs:
            check.error("Nothing is connected to its inputs.", code="open-port")
        self._code = None
        if check.settings.expression:
            self._code = check.expression("expression", {0: Slot(check.input or Record())})

    async def run(self, context: Context[Settings]) -> None:
        program = self._code and context.start(self._code)

        def passes(token: Token) -> bool:
            if program:
                return program.test(token, (token.row,))
            if (reported := token.row.get("status")) in status.FAILURES | {status.FINISHED_OK}:
                return bool(reported == status.FINISHED_OK)
            return not token.lineage.failures

        if context.settings.grouping == "all":
            party = _Party(context, passes)

            async def gather(port: Input) -> None:
                async for token in port:
                    party.add(token)

            await context.for_each_input(gather)
            await party.release()
            return
        hint = 'Lead failures here too, with "redirectErrorOutput", or use "grouping": "all".'
        while tokens := await next_tuple(context, may_be_incomplete=False, hint=hint):
            party = _Party(context, passes)
            for token in tokens.values():
                party.add(token)
            await party.release()
