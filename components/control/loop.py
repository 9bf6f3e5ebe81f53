from pydantic import Field

from jobflow import api
from jobflow.api import Check, Component, Context, Ctl, Halt, JobflowError, Port, Ports, Record, Slot, Token

_PROGRESS = Slot(Record.of(iterationNumber="long"), "loop")


class Loop(Component):
    """Send each token round a body while a condition holds. One token goes round at a time."""

    class Settings(api.Settings):
        while_condition: Ctl = Field(
            description="Tested before each pass, on the token `$in.0` and on `$in.1.iterationNumber`, from 0."
        )

    inputs = Ports(
        Port("in", required=True),
        Port("back", "Exactly one token for each that `body` sends.", required=True, closes_cycle=True),
    )
    outputs = Ports(Port("done", "The condition is false."), Port("body", "It is true.", required=True))
    keeps_record = True

    def check(self, check: Check[Settings]) -> None:
        if not check.missing:
            self._code = check.expression("whileCondition", {0: Slot(check.inputs["in"]), 1: _PROGRESS})

    async def run(self, context: Context[Settings]) -> None:
        program = context.start(self._code)
        back, body, done = context.inputs["back"], context.output("body"), context.output("done")
        async for entry in context.inputs["in"]:
            token: Token | None = entry
            iteration = 0
            while token:
                # The id comes from the entry and the pass, so it does not depend on the way round.
                token = entry.nth(iteration).following(token)
                if not program.test(token, (token.row, {"iterationNumber": iteration})):
                    await done.send(token.row, token)
                    break
                await body.send(token.row, token)
                token = await back.token(or_stall=True)
                iteration += 1
            else:
                where = context.last_reader_after("body")
                hint = 'Every way through the body, error ports included, must lead to "back".'
                raise Halt(
                    f'The token of pass {iteration} did not come back: it was lost at "{where}".', hint
                )
        body.close()
        if await back.token(or_stall=True):
            raise JobflowError(
                "The body returned more than one token for a pass.", "Join them with a Barrier."
            )
