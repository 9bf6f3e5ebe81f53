"""Where jobs receive files. A file that a partner delivers there must never be scheduled as a job."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from jobflow.errors import JobflowError
from jobflow.model import templates
from jobflow.model.document import read_text
from jobflow.model.interface import Interface, Parameters
from jobflow.model.job import Job
from jobflow.model.project import Project
from jobflow.model.triggers import FileTrigger

DATA_SETTINGS = ("incomingURL", "archiveURL", "failURL", "targetURL", "sourceURL", "fileURL")

_WRITTEN = re.compile(rf'"(?:file|{"|".join(DATA_SETTINGS)})"\s*:\s*"([^"]*)"')


def _urls(job: Job) -> Iterator[tuple[Interface, Any]]:
    for member in job.family():
        for node in member.nodes.values():
            yield from ((member.interface, node.written.get(setting)) for setting in DATA_SETTINGS)
    for trigger in job.plan.triggers if job.plan else ():
        if isinstance(spec := trigger.spec, FileTrigger):
            base = trigger.interface.connections.get(spec.connection or "", {}).get("url", "")
            yield trigger.interface, os.path.join(str(base), spec.file)
    if job.diagnostics:
        # A slip in the job must not lift the protection.
        yield from ((job.interface, url) for url in _WRITTEN.findall(read_text(job.path, job.name)))


def data_folders(job: Job, project: Project) -> frozenset[Path]:
    """As far as they are known before a run, and leaving out those that hold the job itself."""

    def outside(name: str) -> str:
        return str(project.root) if name == "PROJECT_DIR" else "*"

    found = set()
    for interface, url in _urls(job):
        if isinstance(url, str):
            with suppress(JobflowError):
                filled = str(templates.fill(url, Parameters(interface, {}, outside).__getitem__))
                fixed, *wild = re.split(r"[*?]", filled.removeprefix("file://"), maxsplit=1)
                found.add(project.resolve(os.path.dirname(fixed) if wild else fixed))
    return frozenset(folder for folder in found if not job.path.is_relative_to(folder))


def place_among(path: Path, folders: Collection[Path]) -> Path | None:
    return next((each for each in (path, *path.parents) if each in folders), None) if folders else None


def receivers(claims: Mapping[Path, frozenset[Path]], known: Collection[Path]) -> dict[Path, Path]:
    """The job that receives files at each folder. A file in the folder of a known job has no say."""
    trusted = {folder: job for job in claims if job in known for folder in claims[job]}
    return {
        folder: job for job in claims if not place_among(job, trusted) for folder in claims[job]
    } | trusted
