"""How much memory there is: the machine's, or less inside a container."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

# Several components, and several runs, may be holding records at once.
_SHARE = 4


@cache
def machine_memory() -> int:
    """In bytes."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def default_limit() -> int:
    return machine_memory() // _SHARE


def cgroup_limits(memberships: Path, root: Path) -> Iterator[int]:
    """The limits of this process's control groups and of those above them, in version 2 or 1."""
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            file = root / controllers / folder / ("memory.limit_in_bytes" if controllers else "memory.max")
            # Most groups have no such file, or it says "max".
            with suppress(OSError, ValueError):
                yield int(file.read_text())
