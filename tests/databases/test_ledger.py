import shutil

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


def intake(db, components=None, edges=EDGES, **settings):
    job = {
        "kind": "graph",
        "components": components or {"read": READ, "load": LOAD | settings},
        "edges": edges,
    }
    process = {
        "type": "ProcessFiles",
        "incomingURL": "in",
        "archiveURL": "done",
        "failURL": "bad",
        "job": job,
    }
    db.job({"intake": process}, kind="jobflow", records={"Row": {"n": "long"}})


def send(db, name, *numbers):
    db.project.write(f"in/{name}", "".join(f"{each}\n" for each in ("n", *numbers)))
    return db.project.run()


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
    assert "cannot be told from those of b.csv" in send(sqlite, "a.csv", 3).error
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
