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
    loaded = {name: file for folder in _exposed for name, file in _loaded_from(folder).items()}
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


def _loaded_from(folder: str) -> dict[str, str]:
    """The modules that owe their names to the folder, unless it was on the path anyway."""
    if sum(os.path.abspath(entry) == folder for entry in sys.path) > 1:
        return {}
    files = {
        name: vars(module).get("__file__") or ""
        for name, module in list(sys.modules.items())
        if hasattr(module, "__dict__")
    }
    return {
        name: file
        for name, file in files.items()
        if file.startswith(tuple(os.path.join(folder, name.partition(".")[0]) + end for end in ("/", ".py")))
        and not name.startswith("jobflow.")
        and name != "jobflow"
    }


def _has_changed(file: str, since: float) -> bool:
    return not os.path.exists(file) or os.path.getmtime(file) >= since
