"""What runs have recorded, as JSON-able data with secrets masked. Long lists are read a page at a time."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from jobflow.errors import JobflowError
from jobflow.journal import status
from jobflow.journal.codec import decode_masked, parse_stored
from jobflow.journal.store import DamagedRecord, Journal
from jobflow.model.values import to_json

Json = dict[str, Any]

PAGE_ROWS = 100
# Naming both columns lets the indexes serve.
TOP_LEVEL = "parent_id IS NULL AND parent_step IS NULL"
_STEP = "number, sequence, follows, component, token, attempt, status, redo, start_time, end_time, notes"
_LOGS = "logs WHERE run_id = ? AND step IS coalesce(?, step) AND component IS coalesce(?, component)"
_NOTABLE = """(status != 'FINISHED_OK' OR notes LIKE '%"tries":%' OR notes LIKE '%"warnings":%'
    OR (child_id IS NOT NULL AND (SELECT status FROM runs WHERE id = child_id) != 'FINISHED_OK'))"""


class RunFilter(NamedTuple):
    """Picks top-level runs. The times bound the start, in seconds since the epoch."""

    # As the `project` column has it, with "" for the project that holds the journal. None is any.
    project: str | None = None
    job: str | None = None
    statuses: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None

    def as_sql(self) -> tuple[str, list[Any]]:
        tests = {
            "coalesce(project, '') = ?": self.project,
            "job = ?": self.job,
            # The + keeps SQLite from picking the index of times, and then sorting all for each page.
            "+start_time >= ?": self.since,
            "start_time < ?": self.until,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        stored = [status.RUNNING if each == status.DEAD else each for each in self.statuses]
        by_status = [f"status IN ({', '.join('?' * len(stored))})"] if stored else []
        return " AND ".join([TOP_LEVEL, *given, *by_status]), [*given.values(), *stored]


def _moment(seconds: float | None) -> Any:
    return seconds and to_json(datetime.fromtimestamp(seconds, UTC))


def _shown(stored: str | None) -> Any:
    return to_json(decode_masked(stored))


class History:
    """`summarize` turns a row of `runs`, and whether the run is alive, into the object of `run --json`."""

    def __init__(self, journal: Journal, summarize: Callable[[Any, bool], Json]) -> None:
        self.journal = journal
        self._summarize = summarize

    def _paged(self, sql: str, key: str, *values: Any, after: int = 0) -> Iterator[sqlite3.Row]:
        """No read stays open between pages, as that would keep the write-ahead log from being reused."""
        sql = f"{sql} AND {key} > ? ORDER BY {key} LIMIT {PAGE_ROWS}"
        while True:
            rows = self.journal.read(sql, *values, after)
            yield from rows
            if len(rows) < PAGE_ROWS:
                return
            after = rows[-1][key]

    def _settled(self, row: sqlite3.Row) -> tuple[sqlite3.Row, bool]:
        """A run records its end and then frees its lock, so a free lock calls for a second look."""
        while row["status"] == status.RUNNING:
            if self.journal.is_alive(row["root_id"] or row["id"]):
                return row, True
            before, (row, *_) = row, self.journal.read("SELECT * FROM runs WHERE id = ?", row["id"]) or [row]
            if row["attempt"] == before["attempt"]:
                break
        return row, False

    def _summary(self, row: sqlite3.Row, is_alive: bool) -> Json:
        try:
            return self._summarize(row, is_alive)
        except (DamagedRecord, ValueError, TypeError, LookupError):
            # One damaged run must not hide the others.
            lost = dict.fromkeys(("outputs", "failure", "tracking"))
            warnings = json.dumps(
                ["Its record in the journal is damaged, so its outputs and error are not shown."]
            )
            return self._summarize(dict(row) | lost | {"warnings": warnings}, is_alive)

    def runs(self, wanted: RunFilter, before: int = 2**63 - 1) -> Iterator[Json]:
        """Top-level runs with ids below `before`, newest first."""
        where, values = wanted.as_sql()
        sql = f"SELECT * FROM runs WHERE {where} AND id < ? ORDER BY id DESC LIMIT {PAGE_ROWS}"
        while rows := self.journal.read(sql, *values, before):
            for row in rows:
                run = self._summary(*self._settled(row))
                if not wanted.statuses or run["status"] in wanted.statuses:
                    yield run
            before = rows[-1]["id"]

    def gist(self, run: Json) -> tuple[int, str | None]:
        """A run's attempt, and its error without the hint and all of the path but the last component."""
        for attempt, stored in self.journal.read(
            "SELECT attempt, failure FROM runs WHERE id = ?", run["runId"]
        ):
            if not (run["error"] and stored):
                return attempt, None
            failure = parse_stored(stored)
            names = [frame["component"] for frame in failure["path"] if frame["component"]]
            return attempt, ": ".join([*names[-1:], failure["message"]])
        return 1, None

    def jobs(self, project: str | None) -> list[str]:
        """The jobs that have top-level runs."""
        where, values = RunFilter(project).as_sql()
        return [row[0] for row in self.journal.read(f"SELECT DISTINCT job FROM runs WHERE {where}", *values)]

    def run(self, run_id: int) -> Json:
        """Any run, without its steps."""
        for row in self.journal.read("SELECT * FROM runs WHERE id = ?", run_id):
            return self._described(row)
        raise JobflowError(f"There is no run {run_id} in {self.journal.path}.", "`jobflow runs` lists them.")

    def _described(self, row: sqlite3.Row) -> Json:
        row, is_alive = self._settled(row)
        return self._summary(row, is_alive) | {
            "kind": row["kind"],
            "parentRunId": row["parent_id"],
            "parentStep": row["parent_step"],
            # The run whose process and lock it shares: its own id for a top-level run or a daemon.
            "rootRunId": row["root_id"] or row["id"],
            "attempt": row["attempt"],
            "pid": row["pid"],
            "label": row["label"],
            "executionGroup": row["execution_group"],
            "profile": row["profile"],
            "startedBy": row["started_by"],
            "parameters": _shown(row["parameters"]),
            "inputs": _shown(row["inputs"]),
            "tracking": parse_stored(row["tracking"] or "{}"),
        }

    def defaults(self, run_id: int) -> Json:
        """The parameters that it was not given. Not a part of `run`: a server's viewers may not see them all."""
        rows = self.journal.read("SELECT defaults FROM runs WHERE id = ?", run_id)
        return (_shown(rows[0][0]) if rows else None) or {}

    def definition(self, run_id: int) -> str | None:
        """The job file as it was."""
        sql = "SELECT text FROM definitions JOIN runs ON digest = definition WHERE id = ?"
        return next((row[0] for row in self.journal.read(sql, run_id)), None)

    def steps(
        self,
        run: Json,
        *,
        detailed: bool = False,
        notable_only: bool = False,
        after: int = 0,
        component: str | None = None,
    ) -> Iterator[Json]:
        """A run's steps as they began. Notable ones failed, warned, were retried or have yet to end."""
        results = "token_row, input, results" if detailed else "iif(status = 'FINISHED_OK', NULL, results)"
        sql = f"SELECT {_STEP}, child_id, {results} AS results FROM steps WHERE run_id = ?"
        sql += f" AND {_NOTABLE}" if notable_only else ""
        sql += " AND component = coalesce(?, component)"
        for row in self._paged(sql, "number", run["runId"], component, after=after):
            yield _step(row, run, detailed)

    def step(self, run: Json, number: int) -> Json:
        """One step in full, with its logs and child runs."""
        step = next(self.steps(run, detailed=True, after=number - 1), None)
        if step is None or step["step"] != number:
            hint = f"`jobflow show {run['runId']} --all` lists them."
            raise JobflowError(f"Run {run['runId']} has no step {number}.", hint)
        logs = list(self.logs(run["runId"], step=number))
        return step | {"logs": logs, "children": self.child_finder(run)(step)}

    def steps_before(self, run: Json, step: Json) -> Iterator[Json]:
        """The chain of steps that led to one, the latest first."""
        sql = (
            f"SELECT {_STEP}, child_id, NULL AS results FROM steps"
            " WHERE run_id = ?1 AND number <= ?2 AND sequence = ?2 ORDER BY number DESC LIMIT 1"
        )
        while step["follows"] and (rows := self.journal.read(sql, run["runId"], step["follows"])):
            yield (step := _step(rows[0], run, detailed=False))

    def routine_steps(self, run_id: int) -> list[Json]:
        """For each component, the count and total time of the steps that are not notable."""
        rows = self.journal.read(
            "SELECT component, count(*), total(end_time - start_time) FROM steps"
            f" WHERE run_id = ? AND {_NOTABLE} IS NOT TRUE GROUP BY component ORDER BY min(number)",
            run_id,
        )
        return [{"component": row[0], "steps": row[1], "duration": round(row[2] * 1000)} for row in rows]

    def count_steps(self, run_id: int) -> int:
        return int(self.journal.read("SELECT count(*) FROM steps WHERE run_id = ?", run_id)[0][0])

    def child_finder(self, run: Json) -> Callable[[Json], list[Json]]:
        """Gives a step's child runs, one for each try. One that a resume continued is under its last step."""
        continued = self.journal.read(
            "SELECT child_id, max(number) FROM steps CROSS JOIN runs ON id = child_id"
            " WHERE run_id = ? AND parent_step != number GROUP BY child_id",
            run["runId"],
        )
        last_steps = {row[0]: row[1] for row in continued}

        def children(step: Json) -> list[Json]:
            if step["childRunId"] is None and step["tries"] == 1:
                return []
            rows = self.journal.read(
                "SELECT * FROM runs WHERE (parent_id = ? AND parent_step = ?) OR id = ? ORDER BY id",
                *(run["runId"], step["step"], step["childRunId"]),
            )
            number = step["step"]
            return [self._described(row) for row in rows if last_steps.get(row["id"], number) == number]

        return children

    def children(self, run_id: int, after: int = 0) -> Iterator[Json]:
        """The runs that a run started, oldest first."""
        rows = self._paged("SELECT * FROM runs WHERE parent_id = ?", "id", run_id, after=after)
        return map(self._described, rows)

    def logs(
        self, run_id: int, after: int = 0, *, step: int | None = None, component: str | None = None
    ) -> Iterator[Json]:
        """`after` is the id of the last entry seen."""
        sql = f"SELECT rowid, * FROM {_LOGS}"
        for row in self._paged(sql, "rowid", run_id, step, component, after=after):
            fields = {name: row[name] for name in ("step", "component", "level", "message")}
            yield {"id": row["rowid"], "time": _moment(row["time"]), **fields}

    def log_before_last(self, run_id: int, count: int, *, step: int | None, component: str | None) -> int:
        """The `after` with which `logs` gives the last `count` entries."""
        sql = f"SELECT rowid FROM {_LOGS} ORDER BY rowid DESC LIMIT 1 OFFSET ?"
        return next((row[0] for row in self.journal.read(sql, run_id, step, component, count)), 0)

    def tokens(self, run_id: int, edge: str | None = None) -> list[Json]:
        """The first tokens on each edge."""
        return [
            {
                "id": row["id"].hex(),
                "edge": row["edge"],
                "position": row["position"],
                "parents": row["parents"].hex(" ", len(row["id"])).split(),
                "record": _shown(row["row"]),
            }
            for row in self.journal.read(
                "SELECT * FROM tokens WHERE run_id = ? AND edge = coalesce(?, edge) ORDER BY edge, position",
                run_id,
                edge,
            )
        ]

    def token_path(self, run_id: int, prefix: str) -> list[Json]:
        """The token whose id starts so, after those that it came from and before those that came from it."""
        tokens = {token["id"]: token for token in self.tokens(run_id)}
        matches = [id for id in tokens if id.startswith(prefix.lower())]
        if len(matches) != 1:
            raise JobflowError(
                f'Run {run_id} has {len(matches) or "no"} recorded tokens whose id starts with "{prefix}".',
                f"`jobflow show {run_id} --tokens` lists them.",
            )
        parents = {id: [each for each in token["parents"] if each in tokens] for id, token in tokens.items()}
        offspring = defaultdict(list)
        for id in tokens:
            for parent in parents[id]:
                offspring[parent].append(id)
        path = [*reversed(_reached(matches[0], parents)), *_reached(matches[0], offspring)[1:]]
        return [tokens[id] for id in path]

    def tree(self, run: Json) -> Json:
        """All that is recorded of a run and the runs below it. The long lists are iterators."""
        children = self.child_finder(run)
        steps = (
            step | {"children": map(self.tree, below) if (below := children(step)) else []}
            for step in self.steps(run, detailed=True)
        )
        return run | {"steps": steps, "tokens": self.tokens(run["runId"]), "logs": self.logs(run["runId"])}


def _reached(start: str, links: dict[str, list[str]]) -> list[str]:
    found, seen = [start], {start}
    for id in found:
        found += [each for each in links[id] if each not in seen]
        seen.update(links[id])
    return found


def _step(row: sqlite3.Row, run: Json, detailed: bool) -> Json:
    results, notes = _shown(row["results"]) or [], _shown(row["notes"]) or {}
    failed: Json = next((each for each in results if each.get("status") in status.FAILURES), {})
    is_cut_off = row["status"] == status.RUNNING and run["status"] != status.RUNNING
    step = {
        "step": row["number"],
        "component": row["component"],
        "status": status.DEAD if is_cut_off else row["status"],
        "error": failed.get("errorMessage"),
        "warnings": notes.get("warnings", []),
        "attempt": row["attempt"],
        "tries": notes.get("tries", 1),
        "superseded": row["redo"] == status.SUPERSEDED,
        "startTime": _moment(row["start_time"]),
        "endTime": _moment(row["end_time"]),
        "duration": row["end_time"] and round((row["end_time"] - row["start_time"]) * 1000),
        "token": row["token"].hex(),
        "sequence": row["sequence"],
        "follows": row["follows"] or None,
        "childRunId": row["child_id"],
    }
    if detailed:
        step |= {"record": _shown(row["token_row"]), "input": _shown(row["input"]), "results": results}
    return step
