import time
from datetime import timedelta

from pydantic import Field

from jobflow import api
from jobflow.api import (
    Check,
    Component,
    Context,
    Ctl,
    Duration,
    JobflowError,
    Port,
    Ports,
    Record,
    Row,
    Slot,
    Step,
    Token,
)

_DELAY = Slot(Record.of(delay="string", delayMillis="long"))


class Sleep(Component):
    """Hold each token for a while, one after another. A resume waits only for what was left."""

    class Settings(api.Settings):
        delay: Duration | None = Field(None, description="How long.")
        input_mapping: Ctl = Field(
            "", description="Reads `$in.0`; writes `$out.0.delay` or `$out.0.delayMillis`."
        )

    inputs = Ports(Port("in", "With no edge, it sleeps once."))
    outputs = Ports(Port("out"), more=True)
    keeps_record = True
    sure_output = "out"

    def check(self, check: Check[Settings]) -> None:
        self._mapping = None
        if check.settings.input_mapping:
            self._mapping = check.program("inputMapping", check.input_slots(), {0: _DELAY})
        elif check.settings.delay is None and "delay" not in check.unknown:
            check.missing.add("delay")

    async def run(self, context: Context[Settings]) -> None:
        mapping = self._mapping and context.start(self._mapping)

        async def handle(token: Token) -> None:
            mapped: Row = {}
            if mapping and not mapping.transform(token, (token.row,), (mapped,)):
                return
            delay = _first_delay(mapped.get("delay"), mapped.get("delayMillis"), context.settings.delay)

            async def sleep(step: Step[Sleep.Settings]) -> list[Row]:
                began = step.recall("began", time.time)
                await step.pause(began + delay.total_seconds() - time.time())
                return [{}]

            if outcome := await context.perform(context.new_step(token, compared=False), sleep):
                for output in context.outputs.values():
                    await output.send(output.record.defaults | token.row, outcome.token)

        await context.for_each_token(handle)


def _first_delay(*candidates: object) -> timedelta:
    try:
        return api.parse_duration(next(each for each in candidates if each is not None))
    except StopIteration:
        raise JobflowError("The input mapping set neither delay nor delayMillis.") from None
    except ValueError as error:
        raise JobflowError(f"{error}.") from None
