"""The ledger: a table in the target database that says which files have been loaded into which tables.

Its row commits in the same transaction as the file's rows, so the two can never disagree.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from jobflow.api import Context, IntakeFile, JobflowError, Step, parse_type, storable

from .drivers.base import Driver
from .reporting import report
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


class Twin(JobflowError):
    """The same file has come from another folder. Its load is entered, should the caller go on."""


class _Entry(NamedTuple):
    load_key: str
    # With its source, if it has one.
    file_name: str
    file_id: int
    content_hash: str
    writer: str
    loaded_at: str

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.loaded_at)


def _is_latest(content_hash: str, entries: list[_Entry]) -> bool:
    """Entries that are timed in whole seconds may tie, and then neither is known to be the latest."""
    last = max(each.moment for each in entries)
    return all(each.content_hash == content_hash for each in entries if each.moment == last)


class Ledger:
    """One writer's load of one file. Use it within `session.using`."""

    def __init__(
        self, session: Session, target: str, file: IntakeFile, writer: str, owner: Context[Any] | Step[Any]
    ) -> None:
        self._session = session
        self._driver: Driver = session.driver
        self._name = [self._driver.fold(TABLE)]
        self._table = self._driver.qualified(self._name)
        self._target = target
        self._file = file
        self._writer = writer
        self._owner = owner
        # By name and not by id, which would not outlive the journal. Namesakes of all sources share it.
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
        # The second key is the one way to index file_id that all databases spell alike.
        keys = ["PRIMARY KEY (file_key, load_key)", "UNIQUE (file_id, file_key, load_key)"]
        self._session.create_table(self._name, ", ".join([*columns, *keys]))

    def claim(
        self,
        on_changed: OnChanged,
        is_sibling: Callable[[str], bool],
        id_column: Callable[[], str],
        is_upsert: bool,
    ) -> bool:
        """Enter the load. False if it has been done before, so that the rows must not be written again.

        `is_sibling` tells the other writers of this job, which load parts of their own.
        An upsert overwrites earlier versions, so for it only the latest content counts as done.
        """
        self._require_table()
        file, bare_name = self._file, storable(self._file.canonical_name)
        found = self._run(
            f"SELECT {', '.join(_Entry._fields)} FROM {{ledger}}"
            " WHERE file_key = {0} AND (file_name IN ({1}, {2}) OR content_hash = {3})",
            *(self._file_key, file.full_name, bare_name, file.content_hash),
        )
        entries = [_Entry(*row) for row in found.fetchall()]
        # An entry without a source may be anybody's: its content is not loaded again, but its rows are
        # this file's only if the history says so. An equal id may be from another journal.
        unplaced = [each for each in entries if each.file_name == bare_name]
        own = {each for each in entries if each.file_name == file.full_name}
        same = [each for each in (*own, *unplaced) if each.content_hash == file.content_hash]
        is_known = bool(same)
        siblings = set(filter(is_sibling, {each.writer for each in entries} - {self._writer}))
        if any(each.writer not in siblings for each in same):
            versions = [each for each in (*own, *unplaced) if each.writer not in siblings]
            if not is_upsert or _is_latest(file.content_hash, versions):
                return False
            same = [each for each in same if each.writer in siblings]
        if not (own or same) and on_changed != "append":
            own = {each for each in unplaced if self._has_made(each)}
        if own and not same and on_changed != "append":
            if on_changed == "fail":
                raise JobflowError(
                    f"{file.canonical_name} was loaded into {self._target} before, with other content.",
                    'Set "onChanged" to "replace" to take its old rows out, or to "append" to keep them.',
                )
            self._take_out(own, id_column())
        elif unplaced and not (own or same) and on_changed != "append":
            self._owner.warn(
                f"Another {file.canonical_name} was loaded into {self._target} before. It is not known to have "
                f"come from {file.source}, so its rows stay. They have the file id {unplaced[0].file_id}."
            )
        self._enter(entries)
        twins = (each for each in entries if each.content_hash == file.content_hash)
        if not (is_known or file.is_source_named) and (twin := next(twins, None)):
            other = twin.file_name.rpartition("/")[0]
            raise Twin(
                f"{file.canonical_name} was loaded into {self._target} from {other}, with the same content.",
                f'If it is that file again, set "fileSource" to "{other}". '
                f'If it is another sender\'s, set "fileSource" to "{file.source}".',
            )
        return True

    def _has_made(self, entry: _Entry) -> bool:
        file, second = self._file, entry.moment.replace(microsecond=0).timestamp()
        verdict = file.was_loaded_as(self._owner.run, entry.file_id, second)
        if verdict is None:
            raise JobflowError(
                f"{TABLE} does not say where the {entry.file_name} that is in {self._target} came from.",
                f'In its row with the load_key {entry.load_key}, set file_name to "{file.full_name}" if it came '
                "from there, or else to the same with the other folder.",
            )
        return verdict and (entry.writer == self._writer or entry.file_id == file.id)

    def _enter(self, earlier: list[_Entry]) -> None:
        file, marks = self._file, ", ".join(f"{{{index}}}" for index in range(len(_COLUMNS)))
        load_key = _key(file.content_hash, self._writer, file.source)
        if any(each.load_key == load_key for each in earlier):
            self._forget(load_key)
        # The times give the order of the versions, even if another machine's clock was ahead.
        moment = max([datetime.now(UTC), *(each.moment + timedelta(microseconds=1) for each in earlier)])
        self._run(
            f"INSERT INTO {{ledger}} ({', '.join(_COLUMNS)}) VALUES ({marks})",
            *(self._file_key, load_key, self._target, file.full_name),
            *(file.id, file.content_hash, self._writer, moment.isoformat(timespec="microseconds")),
        )

    def _forget(self, load_key: str) -> None:
        self._run("DELETE FROM {ledger} WHERE file_key = {0} AND load_key = {1}", self._file_key, load_key)

    def _take_out(self, entries: set[_Entry], column: str) -> None:
        for each in entries:
            self._forget(each.load_key)
        for file_id in {each.file_id for each in entries}:
            sql = "SELECT target_table, file_name FROM {ledger} WHERE file_id = {0}"
            for target, name in self._run(sql, file_id).fetchall():
                if target == self._target:
                    raise JobflowError(
                        f"The old rows of {self._file.full_name} cannot be told from those of {name}: "
                        f"both have the file id {file_id}, from different journals.",
                        f"Delete the old rows, and the file's rows in {TABLE}, by hand.",
                    )
            escaped = self._driver.escape_placeholders
            where = f"{escaped(column)} = {self._driver.placeholder(1)}"
            cursor = self._driver.run(f"DELETE FROM {escaped(self._target)} WHERE {where}", (file_id,))
            deleted = f"{cursor.rowcount:,} old row{'s' * (cursor.rowcount != 1)} deleted from {self._target}"
            report(self._owner, f"{self._file.name} has changed: {deleted}.")
