import json
import shutil
import sqlite3
from contextlib import closing

import pytest

READ = {"type": "FlatFileReader", "fileURL": "dict:path"}
LOAD = {
    "type": "DatabaseWriter",
    "connection": "db",
    "table": "t",
    "createTable": True,
    "fileIdColumn": "file_id",
}
EDGES = [{"from": "read", "to": "load", "record": "Row"}]


def intake(db, components=None, edges=EDGES, process=None, **settings):
    job = {
        "kind": "graph",
        "components": components or {"read": READ, "load": LOAD | settings},
        "edges": edges,
    }
    process = {
        "type": "ProcessFiles",
        "incomingURL": "${FROM}",
        "archiveURL": "done",
        "failURL": "bad",
        "job": job,
    } | (process or {})
    records = {"Row": {"n": "long"}, "Keyed": {"id": "long", "n": "long"}}
    db.job({"intake": process}, kind="jobflow", records=records, parameters={"FROM": "in"})


def send(db, name, *numbers):
    folder, _, name = name.rpartition("/")
    db.project.write(f"{folder or 'in'}/{name}", "".join(f"{each}\n" for each in ("n", *numbers)))
    return db.project.run(parameters={"FROM": folder or "in"})


def stored(db):
    return sorted(db.sql("select n, file_id from t"))


def test_a_file_sent_again_is_not_loaded_again(db):
    intake(db)
    assert all(send(db, name, 1, 2).ok for name in ("a.csv", "a.csv", "b.csv"))
    assert stored(db) == [(1, 1), (1, 2), (2, 1), (2, 2)]


def test_a_failed_load_leaves_no_ledger_row(db):
    intake(db)
    assert not send(db, "a.csv", 1, "x").ok
    assert send(db, "a.csv", 1, 2).ok
    assert stored(db) == [(1, 1), (2, 1)]


@pytest.mark.parametrize(("choice", "numbers"), [("fail", [1]), ("replace", [2]), ("append", [1, 2])])
def test_new_content_under_an_old_name(db, choice, numbers):
    intake(db, onChanged=choice)
    send(db, "a.csv", 1)
    send(db, "other.csv", 9)
    result = send(db, "a.csv", 2)
    send(db, "a.csv", 2)
    assert stored(db) == [*((each, 1) for each in numbers), (9, 2)]
    assert result.ok or 'Set "onChanged" to "replace"' in result.error
    assert result.ok == (choice != "fail")


def test_two_writers_each_load_their_part_once(sqlite):
    split = {"type": "Filter", "filterExpression": "$in.0.n < 2"}
    edges = [
        {"from": "read", "to": "split", "record": "Row"},
        {"from": "split", "to": "low"},
        {"from": "split:1", "to": "high"},
    ]
    intake(sqlite, {"read": READ, "split": split, "low": LOAD, "high": LOAD | {"phase": 1}}, edges)
    assert send(sqlite, "a.csv", 1, 2).ok and send(sqlite, "a.csv", 1, 2).ok
    intake(sqlite)
    assert send(sqlite, "a.csv", 1, 2).ok
    assert stored(sqlite) == [(1, 1), (2, 1)]


def test_the_ledger_outlives_the_journal_and_never_deletes_another_files_rows(sqlite):
    intake(sqlite, onChanged="replace")
    send(sqlite, "a.csv", 1)
    shutil.rmtree(sqlite.project / ".jobflow")
    send(sqlite, "b.csv", 2)
    assert send(sqlite, "a.csv", 1).ok
    assert "cannot be told from those of in/b.csv" in send(sqlite, "a.csv", 3).error
    assert stored(sqlite) == [(1, 1), (2, 1)]


def test_the_ledger_on_its_own(sqlite):
    sqlite.project.write("a.csv", "n\n1\n")
    sqlite.job(
        {"read": READ | {"fileURL": "a.csv"}, "load": LOAD | {"ledger": True}},
        *EDGES,
        records={"Row": {"n": "long"}},
    )
    sqlite.project.succeed()
    sqlite.project.succeed()
    assert stored(sqlite) == [(1, 1)]


def test_another_spelling_of_the_table_is_the_same_table(db):
    spellings = {"sqlite": "MAIN.T", "postgresql": "public.T", "mariadb": f"{db.url.rpartition('/')[2]}.t"}
    for table in ("t", spellings.get(db.kind, "T")):
        intake(db, table=table)
        assert send(db, "a.csv", 1).ok
    assert stored(db) == [(1, 1)]


@pytest.mark.parametrize("choice", ["fail", "replace"])
def test_one_name_from_two_folders_is_two_files(db, choice):
    intake(db, onChanged=choice)
    assert send(db, "acme/a.csv", 1).ok and send(db, "bolt/a.csv", 2).ok and send(db, "acme/a.csv", 1).ok
    assert send(db, "bolt/a.csv", 3).ok == (choice == "replace")
    assert stored(db) == [(1, 1), (3 if choice == "replace" else 2, 2)]


def test_the_audit_tells_namesakes_apart(sqlite):
    intake(sqlite)
    assert send(sqlite, "acme/a.csv", 1).ok and send(sqlite, "bolt/a.csv", 2).ok

    def sources(wanted):
        return [each["source"] for each in json.loads(sqlite.project.cli("files", wanted, "--json").stdout)]

    assert sources("a.csv") == sources("a.*") == ["bolt", "acme"]
    assert sources("acme/*") == ["acme"]


@pytest.mark.parametrize(("source", "rows"), [("acme", [(1, 1)]), ("bolt", [(1, 1), (1, 2)])])
def test_the_same_file_from_another_folder_needs_a_word_on_its_sender(sqlite, source, rows):
    intake(sqlite)
    assert send(sqlite, "acme/empty.csv").ok and send(sqlite, "bolt/empty.csv").ok
    shutil.rmtree(sqlite.project / ".jobflow")
    send(sqlite, "acme/a.csv", 1)
    assert 'set "fileSource" to "acme"' in send(sqlite, "bolt/a.csv", 1).error
    intake(sqlite, process={"fileSource": source})
    assert send(sqlite, "bolt/a.csv", 1).ok
    assert stored(sqlite) == rows


def test_a_named_source_spans_folders(sqlite):
    intake(sqlite, process={"fileSource": "acme"}, onChanged="replace")
    assert send(sqlite, "monday/a.csv", 1).ok and send(sqlite, "tuesday/a.csv", 2).ok
    assert stored(sqlite) == [(2, 1)]


@pytest.mark.parametrize("order", [("acme", "bolt"), ("bolt", "acme")])
def test_a_ledger_without_sources_neither_reloads_nor_gives_its_rows_to_another_folder(sqlite, order):
    intake(sqlite, process={"fileSource": ""}, onChanged="replace")
    send(sqlite, "acme/a.csv", 1)
    assert sqlite.sql("select file_name from jobflow_ledger") == [("a.csv",)]
    intake(sqlite, onChanged="replace")
    results = {each: send(sqlite, f"{each}/a.csv", 1 if each == "acme" else 2) for each in order}
    assert "its rows stay" in results["bolt"].warnings[0]
    assert stored(sqlite) == [(1, 1), (2, 2)]
    assert send(sqlite, "acme/a.csv", 3).ok and send(sqlite, "bolt/a.csv", 4).ok
    assert stored(sqlite) == [(3, 1), (4, 2)]


def test_a_secret_in_a_folders_name_stays_out_of_the_ledger(sqlite, monkeypatch):
    intake(sqlite, process={"incomingURL": "${secret:PLACE}"})
    for number, place in enumerate(("hidden-one", "hidden-two")):
        monkeypatch.setenv("JOBFLOW_SECRET_PLACE", place)
        assert send(sqlite, f"{place}/a.csv", number).ok
    assert stored(sqlite) == [(0, 1), (1, 2)]
    assert b"hidden-" not in sqlite.project.stored_bytes() + (sqlite.project / "data/test.db").read_bytes()


def test_namesakes_without_sources_that_went_to_two_tables_each_keep_their_rows(sqlite):
    def load(partner, number, **process):
        intake(sqlite, process=process, table=partner, onChanged="replace")
        (sqlite.project / "job.json").rename(sqlite.project / f"{partner}.json")
        sqlite.project.write(f"{partner}/a.csv", f"n\n{number}\n")
        result = sqlite.project.run(f"{partner}.json", parameters={"FROM": partner})
        assert (result.status, result.warnings) == ("FINISHED_OK", [])
        assert sqlite.sql(f"select n from {partner}") == [(number,)]

    for number, process in enumerate(({"fileSource": ""}, {}, {})):
        load("acme", number, **process)
        load("bolt", number + 10, **process)


@pytest.mark.parametrize("is_same_second", [False, True])
def test_a_folder_does_not_replace_what_another_loaded_after_it_without_a_source(sqlite, is_same_second):
    intake(sqlite, process={"fileSource": ""}, onChanged="replace")
    assert send(sqlite, "acme/a.csv", 1).ok and send(sqlite, "bolt/a.csv", 2).ok
    with closing(sqlite3.connect(sqlite.project / ".jobflow/journal.sqlite")) as journal, journal:
        journal.execute(
            "update file_events set time = time + ? where run_id = 2", [60 if is_same_second else -60]
        )
    intake(sqlite, onChanged="replace")
    if is_same_second:
        assert "does not say where" in send(sqlite, "acme/a.csv", 3).error
        sqlite.sql("update jobflow_ledger set file_name = 'bolt/a.csv'")
    assert send(sqlite, "acme/a.csv", 3).ok
    assert stored(sqlite) == [(2, 1), (3, 2)]


@pytest.mark.parametrize("is_pruned", [True, False], ids=["pruned", "lost"])
def test_rows_whose_folder_the_history_has_forgotten_are_not_given_to_the_first_comer(sqlite, is_pruned):
    intake(sqlite, process={"fileSource": ""}, onChanged="replace")
    assert send(sqlite, "acme/a.csv", 1).ok
    if is_pruned:
        assert sqlite.project.cli("prune", "--older-than", "1ms").returncode == 0
    else:
        shutil.rmtree(sqlite.project / ".jobflow")
    intake(sqlite, onChanged="replace")
    assert "does not say where" in send(sqlite, "bolt/a.csv", 2).error
    assert stored(sqlite) == [(1, 1)]
    if is_pruned:
        sqlite.sql("update jobflow_ledger set file_name = 'acme/a.csv'")
        assert send(sqlite, "bolt/a.csv", 2).ok and send(sqlite, "acme/a.csv", 3).ok
        assert stored(sqlite) == [(2, 2), (3, 3)]


UPSERT = LOAD | {"mode": "upsert", "key": "id", "onChanged": "append"}
KEYED = [EDGES[0] | {"record": "Keyed"}]


def send_version(db, number):
    db.project.write("in/a.csv", f"id,n\n1,{number}\n")
    db.project.succeed()


def test_an_upsert_follows_a_return_to_an_earlier_version(db):
    intake(db, edges=KEYED, **UPSERT)
    for number in (1, 2, 1, 2, 1):
        send_version(db, number)
        assert stored(db) == [(number, 1)]
    db.sql("update t set n = 7")
    send_version(db, 1)
    assert stored(db) == [(7, 1)]


def test_an_insert_loads_an_earlier_version_only_once(sqlite):
    intake(sqlite, onChanged="append")
    assert all(send(sqlite, "a.csv", number).ok for number in (1, 2, 1))
    assert stored(sqlite) == [(1, 1), (2, 1)]


@pytest.mark.parametrize("source", [{}, {"fileSource": ""}])
@pytest.mark.parametrize("times", [("2020", "2021"), ("2020", "2020"), ("2020", "2999")])
def test_an_upsert_reads_a_ledger_timed_in_seconds_or_by_a_fast_clock(sqlite, times, source):
    intake(sqlite, process=source, edges=KEYED, **UPSERT)
    send_version(sqlite, 1)
    send_version(sqlite, 2)
    for row, year in enumerate(times, 1):
        sqlite.sql(f"update jobflow_ledger set loaded_at = '{year}-01-01T00:00:00+00:00' where rowid = {row}")
    intake(sqlite, edges=KEYED, **UPSERT)
    for number in (1, 2):
        send_version(sqlite, number)
        assert stored(sqlite) == [(number, 1)]


def test_two_upserts_into_one_table_both_follow_a_return(sqlite):
    upsert = UPSERT | {"key": "n"}
    split = {"type": "Filter", "filterExpression": "$in.0.n < 2"}
    edges = [EDGES[0] | {"to": "split"}, {"from": "split", "to": "low"}, {"from": "split:1", "to": "high"}]
    intake(sqlite, {"read": READ, "split": split, "low": upsert, "high": upsert}, edges)
    assert send(sqlite, "a.csv", 1, 2).ok and send(sqlite, "a.csv", 0, 3).ok
    sqlite.sql("delete from t")
    assert send(sqlite, "a.csv", 1, 2).ok
    assert stored(sqlite) == [(1, 1), (2, 1)]
