"""Enters a run in the journal, with what it inherits from the job's other runs."""

import os
import sqlite3
from typing import TYPE_CHECKING

from jobflow.ctl.types import Row
from jobflow.journal.locks import Lock
from jobflow.journal.recorder import create_run
from jobflow.journal.store import Exclusion
from jobflow.model.diagnostics import Refused
from jobflow.model.job import Job
from jobflow.runtime.session import Session
from jobflow.runtime.tokens import digest

if TYPE_CHECKING:
    from jobflow.runtime.run import Run


def exclude_others(session: Session, job: Job) -> Exclusion:
    lock = session.journal.exclude(digest(os.fsencode(session.project.key_of(job.name))).hex())
    if isinstance(lock, str):
        raise Refused(
            f"{job.name} is exclusive, and its run {lock} is still alive.",
            "Wait for it, or end it with `jobflow kill`.",
        )
    return lock


def _persistent(job: Job) -> list[str]:
    return [name for name, entry in job.interface.entries.items() if entry.persistent]


def starting_watermarks(session: Session, job: Job, stored: sqlite3.Row | None) -> Row:
    """The persistent entries as the last success left them; for a stored run, as it first found them."""
    if not (names := _persistent(job)):
        return {}
    if stored:
        recorded = session.codec.decode(stored["watermarks"])
    else:
        recorded = session.recall.watermarks(session.project.key_of(job.name), session.project.profile)
    return {name: job.interface.read_entry(name, recorded[name]) for name in names if name in recorded}


def keep_watermarks(run: "Run", started_from: Row) -> None:
    """Null is what the latest of no records comes to, so it does not replace a value or a default."""
    entries = {name: run.dictionary[name] for name in _persistent(run.job)}
    for name in (name for name, value in entries.items() if value is None):
        if (default := run.job.interface.dictionary.defaults[name]) is not None:
            entries[name] = default if started_from.get(name) is None else started_from[name]
            run.add_warning(f'The persistent entry "{name}" ended as null, so it keeps its earlier value.')
    if entries:
        project = run.session.project
        run.recorder.watermarks(project.key_of(run.job.name), project.profile, entries)


def enter(
    run: "Run", root_id: int | None, parent_step: int | None, watermarks: Row
) -> tuple[int, Lock | None]:
    """The new run's id, and its lock unless it lives under that of `root_id`."""
    session, request, job = run.session, run.request, run.job
    project, encode, mask = session.project, session.codec.encode, session.masker.mask
    return session.journal.call(
        create_run,
        {
            "parent_id": run.parent and run.parent.id,
            "parent_step": parent_step,
            "root_id": root_id,
            "job": job.name,
            "kind": job.kind,
            "definition": session.definition(job),
            "project": None if project.key_of(job.name) == job.name else str(project.root),
            "profile": project.profile,
            "label": request.label and mask(request.label),
            "execution_group": request.group and mask(request.group),
            "started_by": request.started_by,
            "seed": run.seed,
            "parameters": encode(run.given),
            "inputs": encode(run.entries),
            "watermarks": encode(watermarks),
        },
    )
