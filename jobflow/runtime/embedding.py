"""Runs a subgraph: a child run that streams through its caller's ports and acts within its caller's step."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from copy import copy
from typing import TYPE_CHECKING, Any

from jobflow.runtime.children import execute_within
from jobflow.runtime.effects import Effects, TransactionT
from jobflow.runtime.failures import StepFailed
from jobflow.runtime.step import Step
from jobflow.runtime.turns import InnerTurns, Turns

if TYPE_CHECKING:
    from jobflow.runtime.context import Context
    from jobflow.runtime.run import RunRequest
    from jobflow.storage import Location, Staged


class _EarlyEffects(Effects):
    """Keeps the whole files of a phase that others follow. Only they are safe to write again."""

    def __init__(self, caller: Effects) -> None:
        super().__init__()
        self._caller = caller

    def stage(self, target: "Location", *, append: bool = False, make_dirs: bool = False) -> "Staged":
        stage = self._caller.stage if append else super().stage
        return stage(target, append=append, make_dirs=make_dirs)

    def transaction(self, key: object, begin: Callable[[], TransactionT]) -> TransactionT:
        return self._caller.transaction(key, begin)


class Host:
    """The component that runs a subgraph, as the subgraph sees it."""

    def __init__(self, context: "Context[Any]") -> None:
        assert context.step
        self.inputs, self.output = context.inputs, context.output
        # In a jobflow the caller is one step, which has left the turns and holds all its input.
        self.turns = InnerTurns(context.flow.turns) if context.is_graph else Turns(is_ordered=False)
        self._step = context.step

    @asynccontextmanager
    async def phase(self, *, is_last: bool) -> AsyncIterator[Step[Any]]:
        """The step that a phase of the subgraph acts in. Later phases can read the files that it writes."""
        caller = self._step
        if is_last:
            yield caller
            return
        step = copy(caller)
        step.effects = effects = _EarlyEffects(caller.effects)

        def publish() -> None:
            for rename in effects.commit(lambda _: None):
                step.files.publish(rename)

        try:
            yield step
            if effects:
                await step.blocking(publish, grace=None)
        finally:
            caller.effects.is_in_doubt |= effects.is_in_doubt
            if effects:
                await step.cleaning_up(effects.roll_back)


async def run_subgraph(context: "Context[Any]", request: "RunRequest") -> None:
    caller, step = context.run, context.step
    assert step
    child = type(caller)(caller.session, request, (caller, context.component))
    child.host = Host(context)
    child.caller_token = caller.caller_token + context.origin.id
    child.open(step.number)
    try:
        result = await execute_within(step, child)
    finally:
        caller.is_destructive |= child.is_destructive
    if not result.ok:
        raise StepFailed(str(result.error), inner=result.failure)
