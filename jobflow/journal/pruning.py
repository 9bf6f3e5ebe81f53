"""Removes old runs, while others write.

A run first leaves `runs` for `pruned` in one transaction, and its records then go in many short ones. So
an interrupted prune never leaves half a run to be resumed, and the next one finishes the work.
"""

import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from jobflow.journal.history import RunFilter
from jobflow.journal.locks import Lock
from jobflow.journal.store import Journal

ROWS_PER_STATEMENT = 200
PAGES_PER_TRANSACTION = 500
TRANSACTION_SECONDS = 0.02
# Lets a waiting writer take its turn.
PAUSE_SECONDS = 0.001

# Each table of a run's records, with a column by which to take them a few at a time.
_RECORDS = {
    "steps": "number",
    "outputs": "rowid",
    "facts": "key",
    "tokens": "edge",
    "logs": "rowid",
    "file_events": "rowid",
    "kill_requests": "run_id",
    "watched": "attempt",
}
# The run ?1 and the daemons below it, with when each was last heard of.
_LOCK_HOLDERS = """
    WITH RECURSIVE below(id) AS (SELECT ?1 UNION ALL SELECT runs.id FROM runs JOIN below ON parent_id = below.id)
    SELECT id, coalesce(
        end_time, (SELECT start_time FROM steps WHERE run_id = id ORDER BY number DESC LIMIT 1), start_time
    ) FROM below CROSS JOIN runs USING (id) WHERE root_id IS NULL
"""


class Policy(NamedTuple):
    """A top-level run goes if it ended before `before` and is not among the `keep` newest of its job."""

    runs: RunFilter
    before: float | None = None
    keep: int = 0


def prune(journal: Journal, policy: Policy, *, dry_run: bool = False, limit: int | None = None) -> list[int]:
    """Remove whole trees of runs, and give the ids of their top-level runs. Live ones stay."""
    removed: list[int] = []
    for run_id in sorted(_candidates(journal, policy))[:limit]:
        with ExitStack() as locks:
            holders = _idle_holders(journal, run_id, policy, None if dry_run else locks)
            if holders and not dry_run:
                _retire(journal, holders)
        removed += [run_id] if holders else []
    if not dry_run and journal.read("SELECT 1 FROM pruned LIMIT 1"):
        _sweep(journal)
        _give_space_back(journal)
    return removed


def _candidates(journal: Journal, policy: Policy) -> Iterator[int]:
    where, values = (policy.runs if policy.keep else policy.runs._replace(until=policy.before)).as_sql()
    seen: Counter[tuple[str | None, str]] = Counter()
    sql = f"SELECT id, project, job FROM runs WHERE {where} ORDER BY {'id' if policy.keep else 'start_time'} DESC"
    for run_id, project, job in journal.read(sql, *values):
        seen[project, job] += 1
        if seen[project, job] > policy.keep:
            yield run_id


def _idle_holders(journal: Journal, run_id: int, policy: Policy, locks: ExitStack | None) -> list[int]:
    """The runs of a tree that have locks of their own, now locked. Empty if the tree must stay."""
    held: set[int] = set()
    while True:
        # Read again once the locks are ours: a resume may just have ended, or a daemon started another.
        last_heard = {row[0]: row[1] for row in journal.read(_LOCK_HOLDERS, run_id)}
        if policy.before is not None and any(moment >= policy.before for moment in last_heard.values()):
            return []
        if last_heard.keys() <= held:
            return list(last_heard)
        for id in last_heard.keys() - held:
            if journal.is_alive(id):
                return []
            if locks is not None:
                if not (lock := Lock.take(journal.lock_path(id))):
                    return []
                locks.callback(lock.release)
            held.add(id)


def _retire(journal: Journal, run_ids: list[int]) -> None:
    with journal.transaction() as connection:
        _move_to_pruned(connection, run_ids)
    for run_id in run_ids:
        shutil.rmtree(journal.folder_of(run_id), ignore_errors=True)


def _move_to_pruned(connection: sqlite3.Connection, run_ids: list[int]) -> None:
    rows = [(id,) for id in run_ids]
    connection.executemany("INSERT INTO pruned SELECT id FROM runs WHERE id = ?", rows)
    connection.executemany("DELETE FROM runs WHERE id = ?", rows)


def _sweep(journal: Journal) -> None:
    # An interrupted prune may have left a folder.
    for (run_id,) in journal.read("SELECT run_id FROM pruned"):
        shutil.rmtree(journal.folder_of(run_id), ignore_errors=True)
    has_more = True
    while has_more:
        with journal.transaction() as connection:
            deadline = time.monotonic() + TRANSACTION_SECONDS
            while (has_more := _remove_some(connection)) and time.monotonic() < deadline:
                pass
        time.sleep(PAUSE_SECONDS)
    with journal.transaction() as connection:
        # An alert that is still to be sent outlives its run.
        connection.execute(
            "DELETE FROM alerts WHERE due_time IS NULL AND NOT EXISTS (SELECT 1 FROM runs WHERE id = run_id)"
        )
        connection.execute(
            "DELETE FROM definitions WHERE NOT EXISTS (SELECT 1 FROM runs WHERE definition = digest)"
        )


def _remove_some(connection: sqlite3.Connection) -> bool:
    """False if nothing was left."""
    (run_id,) = connection.execute("SELECT max(run_id) FROM pruned").fetchone()
    if run_id is None:
        return False
    batch = (run_id, ROWS_PER_STATEMENT)
    children = [
        row[0] for row in connection.execute("SELECT id FROM runs WHERE parent_id = ? LIMIT ?", batch)
    ]
    _move_to_pruned(connection, children)
    counts = [len(children)]
    for table, key in _RECORDS.items():
        some = f"SELECT {key} FROM {table} WHERE run_id = ?1 LIMIT ?2"
        counts.append(
            connection.execute(f"DELETE FROM {table} WHERE run_id = ?1 AND {key} IN ({some})", batch).rowcount
        )
    if max(counts) < ROWS_PER_STATEMENT:
        connection.execute("DELETE FROM pruned WHERE run_id = ?", (run_id,))
    return True


def _give_space_back(journal: Journal) -> None:
    free = journal.read("PRAGMA freelist_count")[0][0]
    for done in range(0, free, PAGES_PER_TRANSACTION):
        with journal.transaction() as connection:
            # Python steps a statement that has no columns only once, which frees one page.
            for _ in range(min(PAGES_PER_TRANSACTION, free - done)):
                connection.execute("PRAGMA incremental_vacuum(1)").close()
        time.sleep(PAUSE_SECONDS)
