"""Random values"""

from datetime import datetime
from decimal import Decimal
from typing import Any

from jobflow.ctl.environment import Environment
from jobflow.ctl.functions.dates import date2long, format_for, long2date
from jobflow.ctl.functions.guards import generated_length, guarded
from jobflow.ctl.functions.table import function
from jobflow.ctl.numbers import DECIMAL_CONTEXT, INTEGER_RANGE, LONG_RANGE, number_to_decimal


@guarded("void setRandomSeed(long seed)", environment=True, effect="random")
def set_random_seed(environment: Environment, seed: int) -> None:
    """Make this component's random values repeatable. They are not those that Java gives for the seed."""
    from random import Random

    environment.seeded_random = Random(seed % 2**64)


@function("number random()", environment=True, effect="random")
def random(environment: Environment) -> float:
    """A number from 0, below 1."""
    return environment.random().random()


@function("number randomGaussian()", environment=True, effect="random")
def random_gaussian(environment: Environment) -> float:
    """A normally distributed number with mean 0 and deviation 1."""
    return environment.random().normalvariate(0, 1)


@function("boolean randomBoolean()", "boolean randomBool()", environment=True, effect="random")
def random_boolean(environment: Environment) -> bool:
    """True or false."""
    return environment.random().random() < 0.5


def _check_order(low: Any, high: Any) -> None:
    if low > high:
        raise ValueError("the lower end is above the upper end")


def _between(environment: Environment, low: int, high: int) -> int:
    _check_order(low, high)
    return environment.random().randrange(low, high + 1)


@guarded(
    "integer randomInteger()",
    "integer randomInteger(integer min, integer max)",
    environment=True,
    effect="random",
)
def random_integer(environment: Environment, *ends: int) -> int:
    """An integer; both ends are included."""
    return _between(environment, *(ends or INTEGER_RANGE))


@guarded("long randomLong()", "long randomLong(long min, long max)", environment=True, effect="random")
def random_long(environment: Environment, *ends: int) -> int:
    """A long; both ends are included."""
    return _between(environment, *(ends or LONG_RANGE))


@guarded(
    "decimal randomDecimal()",
    "decimal randomDecimal(decimal min, decimal max)",
    environment=True,
    effect="random",
)
def random_decimal(
    environment: Environment, low: Decimal = Decimal(0), high: Decimal = Decimal(1)
) -> Decimal:
    """A decimal between the ends, by default 0 and 1."""
    _check_order(low, high)
    return DECIMAL_CONTEXT.fma(
        DECIMAL_CONTEXT.subtract(high, low), number_to_decimal(random(environment)), low
    )


@guarded("string randomString(integer minLength, integer maxLength)", environment=True, effect="random")
def random_string(environment: Environment, shortest: int, longest: int) -> str:
    """Letters from a to z."""
    if shortest < 0:
        raise ValueError("the length cannot be negative")
    length = _between(environment, shortest, generated_length(longest))
    return "".join(environment.random().choices("abcdefghijklmnopqrstuvwxyz", k=length))


@guarded(
    "date randomDate(date from, date to)",
    "date randomDate(long from, long to)",
    "date randomDate(string from, string to, string pattern, string locale?, string zone?)",
    environment=True,
    effect="random",
)
def random_date(environment: Environment, start: Any, end: Any, *form: Any) -> datetime:
    """A date between two dates, given as dates, milliseconds or text; both ends are included."""
    if form:
        parse = format_for(environment, *form).parse
        start, end = parse(start, False, environment.now), parse(end, False, environment.now)
    if isinstance(start, datetime):
        start, end = date2long(start), date2long(end)
    return long2date(_between(environment, start, end))


@function("string randomUUID()", environment=True, effect="random")
def random_uuid(environment: Environment) -> str:
    """A version 4 UUID. It is not fit to be a secret."""
    from uuid import UUID

    return str(UUID(int=environment.random().getrandbits(128), version=4))
