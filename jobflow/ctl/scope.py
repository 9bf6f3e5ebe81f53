"""What a program may refer to."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from jobflow.ctl.types import Record, Type

# What `transform()` and its kin return.
ALL = 2**31 - 1
OK = 0
SKIP = -1
STOP = -2


class Slot(NamedTuple):
    """A record of `$in` or `$out`, reached by its number or its `name`.

    An open output starts with the fields of `record`, and gains one for each that is assigned.
    """

    record: Record
    name: str | None = None
    open: bool = False


class Scope(NamedTuple):
    inputs: Mapping[int, Slot]
    outputs: Mapping[int, Slot]
    dictionary: Record = Record()
    parameters: Mapping[str, Type] = {}
    records: Mapping[str, Record] = {}
    # Gives the text of an imported file, or raises JobflowError. The path arrives as it is written.
    read_import: Callable[[str], str] | None = None
    # Each lookup table's record and key fields.
    lookups: Mapping[str, tuple[Record, tuple[str, ...]]] = {}
    sequences: Mapping[str, Type] = {}
