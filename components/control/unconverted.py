from typing import Any

from pydantic import Field

from jobflow import api
from jobflow.api import Check, Component, Port, Ports
from jobflow.ctl.types import UNKNOWN


class Unconverted(Component):
    """Stand for what `jobflow import` could not convert. The job fails its check until this is replaced."""

    class Settings(api.Settings):
        problems: list[str] = Field(min_length=1, description="What was not converted, and what to do.")
        original: dict[str, Any] = Field({}, description="What stood here, as far as it could be converted.")

    inputs = Ports(Port("in"), more=True)
    outputs = Ports(Port("out"), Port("error", numbered=False), more=True)

    def check(self, check: Check[Any]) -> None:
        for problem in check.settings.problems:
            check.error(problem, "Then replace or remove this component.", code="unconverted")
        for port in check.outputs:
            check.provide(port, check.declared(port) or UNKNOWN)
