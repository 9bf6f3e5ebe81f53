"""The persistent entries that jobs' next runs start from, for people to see and to change."""

from typing import Any

from jobflow.ctl.types import Row
from jobflow.journal.codec import Codec, decode_masked
from jobflow.journal.store import Journal
from jobflow.masking import Masker


def saved(journal: Journal, profile: str | None) -> list[tuple[str, Row, int | None]]:
    """Each job's key, its entries, and the run that left them unless that is pruned or they were set by hand."""
    rows = journal.read(
        "SELECT watermarks.job, entries, id FROM watermarks LEFT JOIN runs"
        " ON id = run_id AND status = 'FINISHED_OK' AND watermarks.job IN (runs.job, project || '/' || runs.job)"
        " AND coalesce(runs.profile, '') = ?1 WHERE watermarks.profile = ?1 ORDER BY watermarks.job",
        profile or "",
    )
    return [(job, decode_masked(entries), run_id) for job, entries, run_id in rows]


def change(journal: Journal, job: str, profile: str | None, values: Row, dropped: set[str]) -> None:
    """It counts as the work of the next run to start, so that no run that exists can undo it."""
    codec, key = Codec(Masker()), (job, profile or "")
    with journal.transaction(sync=True) as connection:
        row = connection.execute(
            "SELECT entries FROM watermarks WHERE job = ? AND profile = ?", key
        ).fetchone()
        before: dict[str, Any] = codec.decode(row[0]) if row else {}
        entries = {name: value for name, value in before.items() if name not in dropped} | values
        connection.execute(
            "INSERT OR REPLACE INTO watermarks"
            " VALUES (?, ?, 1 + coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'runs'), 0), ?)",
            (*key, codec.encode(entries)),
        )
