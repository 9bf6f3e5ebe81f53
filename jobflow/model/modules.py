"""Makes a project's Python files importable, in a process that may have run other projects before."""

import importlib
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

# The folders that are on the path, and since when.
_exposed: dict[str, float] = {}
guard = threading.RLock()


def is_exposed(folders: tuple[Path, ...]) -> bool:
    return list(_exposed) == [str(folder) for folder in folders]


def expose(folders: tuple[Path, ...]) -> None:
    """They come last on the path, so that a file such as csv.py cannot break the engine."""
    wanted = [str(folder) for folder in folders]
    loaded = _loaded_from_exposed()
    since = min(_exposed.values(), default=0)
    if is_exposed(folders) and not any(_has_changed(file, since) for file in loaded.values()):
        importlib.invalidate_caches()
        return
    for name in loaded:
        del sys.modules[name]
    for folder in _exposed:
        with suppress(ValueError):
            sys.path.remove(folder)
    _exposed.clear()
    _exposed.update(dict.fromkeys(wanted, time.time()))
    sys.path += wanted
    importlib.invalidate_caches()


def _loaded_from_exposed() -> dict[str, str]:
    """The modules that owe their names to those folders, but for a folder that was on the path anyway."""
    entries = list(map(os.path.abspath, sys.path))
    folders = tuple(os.path.join(folder, "") for folder in _exposed if entries.count(folder) <= 1)
    found: dict[str, str] = {}
    for name, module in list(sys.modules.items()) if folders else ():
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if file.startswith(folders) and (top := name.partition(".")[0]) != "jobflow":
            starts = tuple(folder + top + end for folder in folders for end in ("/", ".py"))
            found |= {name: file} if file.startswith(starts) else {}
    return found


def _has_changed(file: str, since: float) -> bool:
    return not os.path.exists(file) or os.path.getmtime(file) >= since
