"""The ledger: a table in the target database that says which files have been loaded into which tables.

Its row commits in the same transaction as the file's rows, so the two can never disagree.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from jobflow.api import IntakeFile, JobflowError, parse_type, storable

from .drivers.base import Driver
from .sessions import Session

TABLE = "jobflow_ledger"
OnChanged = Literal["fail", "replace", "append"]

# The first two are the key: hashes, since databases limit the length of one.
_COLUMNS = {
    "file_key": "string",
    "load_key": "string",
    "target_table": "string",
    "file_name": "string",
    "file_id": "long",
    "content_hash": "string",
    "writer": "string",
    "loaded_at": "string",
}


def _key(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()


class _Entry(NamedTuple):
    file_id: int
    content_hash: str
    writer: str


class Ledger:
    """One writer's load of one file. Use it within `session.using`."""

    def __init__(self, session: Session, target: str, file: IntakeFile, writer: str) -> None:
        self._session = session
        self._driver: Driver = session.driver
        self._name = [self._driver.fold(TABLE)]
        self._table = self._driver.qualified(self._name)
        self._target = target
        self._file = file
        self._writer = writer
        # By name and not by id, which would not outlive the journal.
        self._file_key = _key(target, file.canonical_name)

    def _run(self, sql: str, *values: Any) -> Any:
        marks = (self._driver.placeholder(number) for number in range(1, len(values) + 1))
        return self._driver.run(sql.format(*marks, ledger=self._table), values)

    def _require_table(self) -> None:
        driver, known = self._driver, self._session.pool.known_tables
        if TABLE in known or driver.has_table(self._name):
            self._session.on_commit.append(lambda: known.add(TABLE))
            return
        columns = [
            f"{name} {driver.column_type(parse_type(kind), name.endswith('_key'))} NOT NULL"
            for name, kind in _COLUMNS.items()
        ]
        definitions = ", ".join([*columns, "PRIMARY KEY (file_key, load_key)"])
        self._session.create_table(self._name, definitions)

    def claim(
        self, on_changed: OnChanged, is_sibling: Callable[[str], bool], id_column: Callable[[], str]
    ) -> bool:
        """Enter the load. False if it has been done before, so that the rows must not be written again.

        `is_sibling` tells the other writers of this job, which load parts of their own.
        """
        self._require_table()
        found = self._run(
            "SELECT file_id, content_hash, writer FROM {ledger} WHERE file_key = {0}", self._file_key
        )
        entries = [_Entry(*row) for row in found.fetchall()]
        same = [each for each in entries if each.content_hash == self._file.content_hash]
        if any(each.writer == self._writer or not is_sibling(each.writer) for each in same):
            return False
        if entries and not same and on_changed != "append":
            if on_changed == "fail":
                raise JobflowError(
                    f"{self._file.canonical_name} was loaded into {self._target} before, with other content.",
                    'Set "onChanged" to "replace" to take its old rows out, or to "append" to keep them.',
                )
            self._take_out({each.file_id for each in entries}, id_column())
        file, marks = self._file, ", ".join(f"{{{index}}}" for index in range(len(_COLUMNS)))
        self._run(
            f"INSERT INTO {{ledger}} ({', '.join(_COLUMNS)}) VALUES ({marks})",
            *(
                self._file_key,
                _key(file.content_hash, self._writer),
                self._target,
                storable(file.canonical_name),
            ),
            *(file.id, file.content_hash, self._writer, datetime.now(UTC).isoformat(timespec="seconds")),
        )
        return True

    def _take_out(self, file_ids: set[int], column: str) -> None:
        for file_id in file_ids:
            sql = "SELECT target_table, file_name FROM {ledger} WHERE file_id = {0} AND file_key <> {1}"
            for target, name in self._run(sql, file_id, self._file_key).fetchall():
                if target == self._target:
                    raise JobflowError(
                        f"The old rows of {self._file.canonical_name} cannot be told from those of {name}: "
                        f"both have the file id {file_id}, from different journals.",
                        f"Delete the old rows, and the file's rows in {TABLE}, by hand.",
                    )
            escaped = self._driver.escape_placeholders
            where = f"{escaped(column)} = {self._driver.placeholder(1)}"
            self._driver.run(f"DELETE FROM {escaped(self._target)} WHERE {where}", (file_id,))
        self._run("DELETE FROM {ledger} WHERE file_key = {0}", self._file_key)
