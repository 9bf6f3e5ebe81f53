"""Parameters, logging and errors"""

import re
import time

from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.functions.table import function
from jobflow.ctl.text.display import display


@guarded("string getParamValue(string name)", null=None, environment=True, effect="parameters")
def get_param_value(environment: Environment, name: str) -> str | None:
    """A parameter's value as text; null if there is no such parameter."""
    value = environment.parameters.get(name)
    return None if value is None else display(value, environment.zone)


@function("map[string,string] getParamValues()", environment=True, effect="parameters")
def get_param_values(environment: Environment) -> dict[str, str | None]:
    """Every parameter's value as text."""
    return {name: get_param_value(environment, name) for name in environment.parameters}


@guarded("string resolveParams(string text)", null=None, environment=True, effect="parameters")
def resolve_params(environment: Environment, text: str) -> str:
    """The text with each `${NAME}` replaced by the parameter's value; an unknown name stays as written."""

    def resolve(reference: re.Match[str]) -> str:
        value = get_param_value(environment, reference[1])
        return reference[0] if value is None else value

    return re.sub(r"\$\{(\w+)\}", resolve, text)


@guarded("void printLog(level severity, variant item)", environment=True, effect="log")
def print_log(environment: Environment, level: str, message: object) -> None:
    """Write to the run's log at the level `trace`, `debug`, `info`, `warn`, `error` or `fatal`."""
    environment.log(level, display(message, environment.zone))


@function("void printErr(variant message, boolean printLocation?)", environment=True, effect="log")
def print_err(environment: Environment, message: object, print_location: bool | None = False) -> None:
    """Write to the run's log at the level `error`; `printLocation` has no effect."""
    print_log(environment, "error", message)


@function("void raiseError(string message)", effect="log")
def raise_error(message: str | None) -> None:
    """Fail the record with this message."""
    raise CtlError(message or "raiseError was called without a message.")


@guarded("void sleep(long milliseconds)", environment=True, effect="sleep")
def sleep(environment: Environment, milliseconds: int) -> None:
    """Wait. It can hold up the rest of the run, which the component Sleep does not."""
    end = time.monotonic() + milliseconds / 1000
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, 0.05))
        environment.pulse()
