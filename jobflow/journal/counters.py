"""Where persistent sequences stand. Runs in any process reserve blocks of values here."""

from typing import NamedTuple

from jobflow.journal.store import Journal


class Key(NamedTuple):
    name: str
    profile: str


def reserve(journal: Journal, key: Key, start: int, span: int) -> int:
    """The first value of a block that nobody else gets, even after a crash."""
    with journal.transaction(sync=True) as connection:
        row = connection.execute(
            "SELECT upcoming FROM sequences WHERE name = ? AND profile = ?", key
        ).fetchone()
        first = int(row[0]) if row else start
        connection.execute("INSERT OR REPLACE INTO sequences VALUES (?, ?, ?)", (*key, str(first + span)))
    return first


def give_back(journal: Journal, key: Key, unused: int, end: int) -> None:
    """Return the rest of a block, unless another run has reserved beyond it."""
    sql = "UPDATE sequences SET upcoming = ? WHERE name = ? AND profile = ? AND upcoming = ?"
    journal.write(sql, str(unused), *key, str(end))


def reset(journal: Journal, key: Key) -> None:
    journal.write("DELETE FROM sequences WHERE name = ? AND profile = ?", *key)
