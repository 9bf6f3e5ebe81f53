"""What has been edited in a run's job files since it ran."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jobflow.errors import JobflowError
from jobflow.journal.recorder import FAMILY
from jobflow.journal.store import Journal
from jobflow.masking import MASK
from jobflow.server.job_files import JobFiles

# Deep enough to name a component's setting.
_DEPTH = 3
_WITHOUT_EFFECT = ("$schema", "description", "layout", "triggers", "expectBy")
_RECORDED = f"""{FAMILY} SELECT DISTINCT job, text FROM definitions
    JOIN (SELECT DISTINCT job, definition FROM runs WHERE id IN family) ON digest = definition ORDER BY job"""


def _differences(old: Any, new: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(old, dict) and isinstance(new, dict) and len(keys) < _DEPTH:
        for key in old | new:
            if keys or key not in _WITHOUT_EFFECT:
                yield from _differences(old.get(key), new.get(key), (*keys, key))
    # The journal has no secrets, so a value that held one cannot be compared.
    elif old != new and MASK not in json.dumps(old):
        yield keys


def edits_since(journal: Journal, files: JobFiles, run_id: int) -> list[str]:
    """Places such as "day.json > read > nullValues". They hold names only, and no values."""
    places: dict[str, None] = {}
    for job, text in journal.read(_RECORDED, run_id):
        # A job written in place is part of its caller's file, and so is no file that can be read.
        with suppress(JobflowError, ValueError):
            for keys in _differences(json.loads(text), json.loads(files.read(job).text)):
                places[" > ".join((job, *(keys[1:] if keys[:1] == ("components",) else keys)))] = None
    return list(places)
