from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import Component, Context, Input, Port, Ports, Token, to_text


class Trash(Component):
    """Discard the records of any number of inputs."""

    class Settings(api.Settings):
        debug_print: bool = Field(False, description="Log each record.")

    inputs = Ports(Port("in"), more=True)

    async def run(self, context: Context[Any]) -> None:
        async def drain(port: Input) -> None:
            while (item := await port.item()) is not None:
                if context.settings.debug_print:
                    for row in [item.row] if isinstance(item, Token) else item.rows():
                        context.log(to_text(row))

        if context.inputs:
            await context.for_each_input(drain)
