"""All that a running CTL program can reach outside itself."""

from collections.abc import Mapping
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Any, Protocol

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError

if TYPE_CHECKING:
    from random import Random


class CtlError(JobflowError):
    """A run-time error in CTL. `offset` is where in the program's source it arose."""

    offset: int | None = None


class LookupTable(Protocol):
    def find(self, key: tuple[Any, ...]) -> list[Row]: ...

    def put(self, row: Row) -> None: ...


class NumberSequence(Protocol):
    def next(self) -> int: ...

    def current(self) -> int: ...

    def reset(self) -> None: ...


class Environment:
    """The runtime overrides `now`, `new_random` and `log`, so that a resumed run sees the same values."""

    def __init__(
        self,
        parameters: Mapping[str, Any] | None = None,
        dictionary: Row | None = None,
        zone: tzinfo = UTC,
        lookups: Mapping[str, LookupTable] | None = None,
        sequences: Mapping[str, NumberSequence] | None = None,
    ) -> None:
        self.parameters = {} if parameters is None else parameters
        self.dictionary = {} if dictionary is None else dictionary
        self.zone = zone
        self.lookups = {} if lookups is None else lookups
        self.sequences = {} if sequences is None else sequences
        self.seeded_random: Random | None = None
        self.default_random: Random | None = None

    def now(self) -> datetime:
        return datetime.now(UTC)

    def new_random(self) -> "Random":
        from random import Random

        return Random()

    def random(self) -> "Random":
        """The generator for every random function: the one of `setRandomSeed`, if it was called."""
        if self.seeded_random is not None:
            return self.seeded_random
        if self.default_random is None:
            self.default_random = self.new_random()
        return self.default_random

    def log(self, level: str, message: str) -> None:
        """`level` is trace, debug, info, warn, error or fatal. Outside a run, messages are dropped."""

    def pulse(self) -> None:
        """Called now and then by loops and calls. To stop them, raise a BaseException: CTL can catch any other."""
