import gzip
import json
import os
import sqlite3
import sys
import zipfile
from contextlib import closing
from itertools import pairwise

import pytest

from tests.projects import wait_until
from tests.runtime.parts import FAIL, FIXED, SEEN, keep, script

FOLDERS = {"type": "ProcessFiles", "incomingURL": "in", "archiveURL": "done", "failURL": "bad"}
TO_SCRIPT = "$out.environment.FILE = dictionary.path; $out.environment.NAME = dictionary.name;"
LOAD = {
    "kind": "graph",
    "components": {
        "read": {"type": "FlatFileReader", "fileURL": "dict:path"},
        "load": {
            "type": "DatabaseWriter",
            "connection": "db",
            "table": "t",
            "createTable": True,
            "fileIdColumn": "file_id",
        },
    },
    "edges": [{"from": "read", "to": "load", "record": "Row"}],
}


def step(name, then="true", **settings):
    return script(f'echo "{name} $NAME" >> trace; {then}', inputMapping=TO_SCRIPT, **settings)


def chain(**components):
    ids = list(components)
    return {
        "components": components,
        "edges": [{"from": a, "to": b} for a, b in pairwise(ids)],
    }


def intake(project, job, *edges, others=None, **settings):
    project.job(
        {"intake": {**FOLDERS, "job": job, **settings}, **(others or {})},
        *edges,
        records={"Row": {"n": "long"}},
        connections={"db": "sqlite:///db.sqlite"},
        dictionary=SEEN,
    )


def drop(project, **files):
    for name, content in files.items():
        project.write(f"in/{name}.csv", content)


def where(project):
    return sorted(
        str(path.relative_to(project.root))
        for folder in ("in", "done", "bad")
        for path in (project / folder).glob("*")
    )


def rows(project):
    with closing(sqlite3.connect(project / "db.sqlite")) as database:
        return sorted(database.execute("select n, file_id from t"))


@pytest.mark.parametrize(
    ("policy", "own", "outcome", "ran", "places"),
    [
        ("die", "fail", "ERROR", "1a 2a 1b", "bad/b done/a in/c"),
        ("defer", "fail", "ERROR", "1a 2a 1b 1c 2c", "bad/b done/a done/c"),
        ("skip", "fail", "FINISHED_OK", "1a 2a 1b 1c 2c", "bad/b done/a done/c"),
        ("ignore", "fail", "FINISHED_OK", "1a 2a 1b 2b 1c 2c", "bad/b done/a done/c"),
        ("ignore", "die", "ERROR", "1a 2a 1b", "bad/b done/a in/c"),
        ("die", "skip", "FINISHED_OK", "1a 2a 1b 1c 2c", "bad/b done/a done/c"),
        ("die", "ignore", "FINISHED_OK", "1a 2a 1b 2b 1c 2c", "bad/b done/a done/c"),
        ("die", "warn", "FINISHED_OK", "1a 2a 1b 2b 1c 2c", "done/a done/b done/c"),
    ],
)
def test_on_error(project, policy, own, outcome, ran, places):
    drop(project, c="good", a="good", b="poor")
    intake(project, chain(one=step(1, 'grep -q good "$FILE"', onError=own), two=step(2)), onError=policy)
    result = project.run()
    assert result.status == outcome
    assert [line[0] + line[2] for line in project.lines("trace")] == ran.split()
    assert where(project) == [f"{each}.csv" for each in places.split()]
    assert bool(result.warnings) == result.ok
    assert own == "warn" or "b.csv" in (result.error or result.warnings[-1])


def test_nothing_is_overwritten(project):
    intake(project, chain(one=step(1)), pattern="*.csv")
    for turn in range(5):
        drop(project, a=str(turn))
        project.write("in/other.txt", "")
        project.succeed()
    assert [project.read(f"done/a{n}.csv") for n in ("", "-2", "-3", "-4", "-5")] == list("01234")
    assert "in/other.txt" in where(project)


def test_the_summary_and_the_files_port(project):
    drop(project, a="n\n1\n2\n", b="n\nx\n")
    others = {
        "sum": keep('$in.0.fileCount + "/" + $in.0.failedCount + "/" + $in.0.recordCount'),
        "each": keep("$in.0.name + $in.0.status"),
    }
    intake(project, LOAD, "intake > sum", "intake:files > each", others=others, onError="skip")
    assert sorted(project.succeed()["seen"]) == ["2/1/2", "a.csvFINISHED_OK", "b.csvERROR"]


def test_a_missing_folder_is_a_failure_that_the_job_can_handle(project):
    intake(project, LOAD, "intake:error > keep", others={"keep": keep("$in.0.errorMessage")})
    assert "No such file" in project.succeed()["seen"][0]


def test_a_child_that_renames_the_file_returns_its_path(project):
    drop(project, a="")
    rename = {"type": "SetJobOutput", "mapping": '$out.0.path = dictionary.path + "_bak";'}
    intake(project, chain(one=step(1, 'mv "$FILE" "${FILE}_bak"'), rename=rename))
    project.succeed()
    assert where(project) == ["done/a.csv_bak"]


@pytest.mark.parametrize("via_fail", [False, True])
@pytest.mark.parametrize("repaired_in", ["bad", "in"])
def test_resume_finds_a_repaired_file(project, repaired_in, via_fail):
    drop(project, a="n\n1\n", b="n\nx\n", c="n\n3\n")
    intake(project, LOAD, *["intake:error > fail"] * via_fail, others={"fail": FAIL} if via_fail else {})
    assert "b.csv" in project.fail()
    (project / "bad/b.csv").unlink()
    project.write(f"{repaired_in}/b.csv", "n\n2\n")
    assert project.resume().ok
    assert where(project) == ["done/a.csv", "done/b.csv", "done/c.csv"]
    assert rows(project) == [(1, 1), (2, 2), (3, 3)]


def test_resume_goes_on_inside_a_file_that_was_unpacked(project):
    project.write("in/a.csv.gz", gzip.compress(b"x"))
    project.write("in/b.csv.gz", gzip.compress(b"y"))
    intake(
        project, chain(unzip=step(1, 'gunzip "$FILE"'), use=step(2, f'test -e "${{FILE%.gz}}" && {FIXED}'))
    )
    project.fail()
    assert where(project) == ["bad/a.csv", "in/b.csv.gz"]
    project.write("fixed", "")
    assert project.resume().ok
    assert [line[:3] for line in project.lines("trace")] == ["1 a", "2 a", "2 a", "1 b", "2 b"]
    assert where(project) == ["done/a.csv", "done/b.csv"]


def test_an_edit_of_the_child_leaves_archived_files_alone(project):
    drop(project, a="good", b="poor")
    intake(project, chain(one=step("old", 'grep -q good "$FILE"')))
    project.fail()
    intake(project, chain(one=step("new")))
    assert project.resume().ok
    assert project.lines("trace") == ["old a.csv", "old b.csv", "new b.csv"]


def test_from_finds_the_files_in_the_archive_and_loads_nothing_twice(project):
    drop(project, a="n\n1\n")
    intake(project, LOAD, "intake > last", others={"last": script(FIXED)})
    project.fail()
    project.write("fixed", "")
    assert project.resume(start_from="intake").ok
    assert (where(project), rows(project)) == (["done/a.csv"], [(1, 1)])


def test_two_spellings_of_one_file_that_differ_are_not_processed_together(project):
    project.write("in/a.csv", "n\n1\n")
    project.write("in/a.csv.gz", gzip.compress(b"n\n2\n"))
    intake(project, LOAD, onError="skip", executorsNumber=4)
    assert "one file by name, but differ" in project.run().warnings[0]
    assert where(project) == ["bad/a.csv", "done/a.csv.gz"]


def test_the_audit_follows_a_file_across_names_and_runs(project):
    intake(project, LOAD)
    drop(project, a="n\n1\n2\n")
    project.succeed()
    project.write("in/a.csv.gz", gzip.compress(b"n\n1\n2\n"))
    project.succeed()
    [file] = json.loads(project.cli("files", "a.csv.gz", "--json").stdout)
    assert (file["fileId"], file["name"]) == (1, "a.csv")
    assert [(each["rootRunId"], each["name"], each["recordCount"]) for each in file["steps"]] == [
        (1, "a.csv", 2),
        (1, "a.csv", None),
        (3, "a.csv.gz", 0),
        (3, "a.csv.gz", None),
    ]
    assert "was loaded before" in project.cli("files", "1").stdout
    assert "a.csv" in project.cli("files").stdout
    assert project.cli("files", "nope.csv").returncode == 2


def test_a_crash_after_the_commit_never_doubles_the_rows(project):
    drop(project, a="n\n1\n")
    hang = script(f"{FIXED} || {{ touch hanging; sleep 600; }}", phase=1)
    intake(project, LOAD | {"components": LOAD["components"] | {"hang": hang}})
    engine = project.start("run", "job.json")
    wait_until((project / "hanging").exists)
    engine.kill()
    engine.wait()
    project.write("fixed", "")
    project.succeed()
    assert (where(project), rows(project)) == (["done/a.csv"], [(1, 1)])


def test_a_remote_folder(project, sftp_server, tmp_path):
    folder = sftp_server.root / tmp_path.name
    (folder / "in").mkdir(parents=True)
    (folder / "in" / "a [1] $(x).csv").write_text("n\n1\n")
    project.write(
        "load.json",
        json.dumps(
            LOAD
            | {
                "records": {"Row": {"n": "long"}},
                "connections": {"db": "sqlite:///db.sqlite"},
                "dictionary": {"path": {"input": True}},
            }
        ),
    )
    urls = {key: f"{tmp_path.name}/{name}" for key, name in FOLDERS.items() if key != "type"}
    project.job(
        {"intake": FOLDERS | urls | {"jobURL": "load.json", "connection": "partner"}},
        connections={"partner": sftp_server.connection()},
    )
    project.succeed()
    assert [each.name for each in (folder / "done").iterdir()] == ["a [1] $(x).csv"]
    assert rows(project) == [(1, 1)]


def test_a_job_written_in_place_is_checked_in_place_and_shares_parameters(project):
    inner = {
        "components": {
            "say": script('echo "$WORD" > said', inputMapping="$out.environment.X = dictionary.nmae;")
        }
    }
    project.job({"call": {"type": "ExecuteJobflow", "job": inner}}, parameters={"WORD": {"required": True}})
    [problem] = project.check()
    assert "dictionary.nmae" in problem.place.text
    del inner["components"]["say"]["inputMapping"]
    project.job({"call": {"type": "ExecuteJobflow", "job": inner}}, parameters={"WORD": {"required": True}})
    project.succeed(parameters={"WORD": "hi"})
    assert project.read("said") == "hi\n"
    assert "say" in project.cli("diagram", "--run", 2).stdout


UNZIP = {
    "type": "ExtractFiles",
    "replace": True,
    "inputMapping": "$out.0.sourceURL = dictionary.path;",
    "outputMapping": "dictionary.path = $in.result.resultURL;",
}


def drop_zip(project, name, **entries):
    with zipfile.ZipFile(project.write(f"in/{name}.zip", ""), "w") as archive:
        for entry, content in entries.items():
            archive.writestr(f"{entry}.csv", content)


@pytest.mark.parametrize("executor", ["inline", "processes"])
def test_unpacking_never_overwrites_a_file_that_waits(project, executor):
    drop_zip(project, "a", data="packed")
    drop(project, data="waiting")
    intake(project, chain(unzip=UNZIP), onError="skip", incomingURL="in/", executor=executor)
    assert "is an incoming file too" in project.run().warnings[0]
    assert where(project) == ["bad/a.zip", "done/data.csv"]
    assert project.read("done/data.csv") == "waiting"


@pytest.mark.parametrize(("executors", "failures"), [(1, 0), (2, 1)])
def test_two_archives_with_one_entry_name_never_mix(project, executors, failures):
    drop_zip(project, "a", data="a")
    drop_zip(project, "b", data="b")
    hold = step(1, f"until [ $(ls bad | wc -l) = {failures} ]; do sleep 0.01; done", timeout="20s")
    intake(project, chain(unzip=UNZIP, hold=hold), onError="skip", executorsNumber=executors)
    assert len(project.run().warnings) == failures
    failed = [each[4] for each in where(project) if each.startswith("bad")]
    archived = [path.read_text() for path in (project / "done").iterdir()]
    assert sorted(failed + archived) == ["a", "b"]


def test_the_incoming_folder_is_never_archived(project):
    drop_zip(project, "a", x="", y="")
    drop(project, b="")
    intake(project, chain(unzip=UNZIP), pattern="*.zip")
    assert "a folder of its own" in project.run().warnings[0]
    assert where(project) == ["in/b.csv", "in/x.csv", "in/y.csv"]


def test_a_file_that_became_a_folder_can_fail_and_resume(project):
    drop_zip(project, "a", x="", y="")
    intake(project, chain(unzip=UNZIP | {"targetURL": "parts"}, one=step(1, "test -e fixed")))
    assert "status 1" in project.fail()
    assert where(project) == ["bad/parts"]
    project.write("fixed", "")
    assert project.resume().ok
    assert where(project) == ["done/parts"]


def test_a_file_replaced_after_its_load_is_not_archived_unloaded(project):
    drop(project, a="n\n1\n")
    project.write("newer.csv", "n\n1\n2\n")
    load = LOAD["components"]["load"] | {"onChanged": "replace"}
    sender = script("test ! -e newer.csv || mv newer.csv in/a.csv", phase=1)
    intake(project, LOAD | {"components": LOAD["components"] | {"load": load, "sender": sender}})
    assert "stays for the next run" in project.run().warnings[0]
    assert not project.run().warnings
    assert (rows(project), where(project)) == ([(1, 1), (2, 1)], ["done/a.csv"])


@pytest.mark.skipif(sys.platform == "darwin", reason="its file names are always UTF-8")
def test_a_name_that_is_not_utf8_is_loaded(project):
    drop(project, **{"caf\udce9": "n\n1\n"})
    intake(project, LOAD)
    project.succeed()
    assert (rows(project), where(project)) == ([(1, 1)], ["done/caf\udce9.csv"])


def test_versions_that_the_regex_makes_one_file_are_taken_in_turn(project):
    drop(project, a_1="n\n1\n", a_2="n\n2\n")
    load = LOAD["components"]["load"] | {"onChanged": "replace"}
    intake(project, LOAD | {"components": LOAD["components"] | {"load": load}}, regex=r"(a)_\d")
    project.succeed()
    assert (rows(project), where(project)) == ([(2, 1)], ["done/a_1.csv", "done/a_2.csv"])


def test_a_child_that_takes_too_long_fails_its_file(project):
    drop(project, a="slow", b="quick")
    intake(project, chain(one=step(1, 'grep -q quick "$FILE" || sleep 60')), timeout="2s")
    assert "a.csv: It did not finish within its timeout" in project.fail()
    assert where(project) == ["bad/a.csv", "in/b.csv"]
    project.write("bad/a.csv", "quick")
    assert project.resume().ok
    assert where(project) == ["done/a.csv", "done/b.csv"]


@pytest.mark.parametrize(("attempts", "place"), [(2, "bad"), (5, "done")])
def test_a_retry_of_the_child_loads_the_file_once(project, attempts, place):
    project.write("in/a.csv.gz", gzip.compress(b"n\n1\n"))
    load = {
        "type": "ExecuteGraph",
        "job": LOAD | {"dictionary": {"path": {"input": True}}},
        "inputMapping": "$out.dictionary.path = dictionary.path;",
    }
    job = chain(unzip=UNZIP, load=load, one=step(1, "test $(wc -l < trace) = 3"))
    intake(project, job, retry={"attempts": attempts, "delay": "1ms"})
    assert project.run().ok == (place == "done")
    assert len(project.lines("trace")) == min(attempts, 3)
    assert (rows(project), where(project)) == ([(1, 1)], [f"{place}/a.csv"])


@pytest.mark.parametrize("executor", ["inline", "processes"])
def test_a_file_unpacked_into_the_scratch_folder_is_archived(project, executor):
    drop_zip(project, "a", x="kept")
    intake(project, chain(unzip=UNZIP | {"targetURL": "${RUN_DIR}/"}), executor=executor)
    project.succeed()
    assert project.read("done/x.csv") == "kept"
    assert not list(project.root.rglob("scratch-*"))


def test_a_file_encrypted_anew_is_the_same_file(project):
    key = {"key": "00" * 16}
    seal = {"type": "EncryptFiles", "sourceURL": "a.csv", "targetURL": "in/", "makeParentDirs": True, **key}
    project.job({"seal": seal}, name="send.json")
    load = {
        "type": "ExecuteGraph",
        "job": LOAD | {"dictionary": {"path": {"input": True}}},
        "inputMapping": "$out.dictionary.path = dictionary.path;",
    }
    decrypt = {name: value for name, value in UNZIP.items() if name != "replace"} | key
    intake(project, chain(decrypt=decrypt | {"type": "DecryptFiles"}, load=load))
    for number, is_ok in ((1, True), (1, True), (2, False)):
        project.write("a.csv", f"n\n{number}\n")
        project.succeed("send.json")
        assert project.run().ok == is_ok
    assert rows(project) == [(1, 1)]


def test_two_runs_take_turns_at_one_folder(project):
    drop(project, **dict.fromkeys("abcdef", ""))
    intake(project, chain(one=step(1, "sleep 0.1")))
    both = [project.start("run", "job.json", "--json") for _ in range(2)]
    results = [json.loads(each.communicate()[0]) for each in both]
    assert [(each["status"], each["warnings"]) for each in results] == [("FINISHED_OK", [])] * 2
    assert project.lines("trace") == [f"1 {name}.csv" for name in "abcdef"]


def test_a_resume_takes_up_just_the_deferred_files(project):
    drop(project, a="n\nx\n", b="n\n2\n", c="n\ny\n")
    intake(project, LOAD, onError="defer")
    result = project.run()
    assert "a.csv" in result.error and "c.csv" in result.warnings[0]
    project.write("bad/a.csv", "n\n1\n")
    project.write("bad/c.csv", "n\n3\n")
    result = project.resume()
    assert (result.status, result.warnings) == ("FINISHED_OK", [])
    assert rows(project) == [(1, 1), (2, 2), (3, 3)]


def test_a_newer_version_waits_for_a_deferred_one(project):
    drop(project, a_1="n\nx\n", a_2="n\n2\n")
    load = LOAD["components"]["load"] | {"onChanged": "replace"}
    job = LOAD | {"components": LOAD["components"] | {"load": load}}
    intake(project, job, regex=r"(a)_\d", onError="defer")
    project.fail()
    project.write("bad/a_1.csv", "n\n1\n")
    assert project.resume().ok
    assert rows(project) == [(2, 1)]


def test_two_passes_of_one_run_take_turns_at_one_folder(project):
    drop(project, a="", b="")
    job = chain(one=step(1, FIXED))
    intake(project, job, others={"other": FOLDERS | {"job": job}})
    project.fail()
    project.write("fixed", "")
    assert project.resume().warnings == []
    assert project.lines("trace") == ["1 a.csv", "1 a.csv", "1 b.csv"]
    assert where(project) == ["done/a.csv", "done/b.csv"]


def test_a_pass_that_would_wait_for_itself_is_refused(project):
    drop(project, a="")
    again = FOLDERS | {"job": chain(one=step(1))}
    intake(project, chain(inner=again))
    assert "cannot wait for that folder" in project.fail()
    intake(project, LOAD, "intake:files > other", others={"other": again})
    assert "would wait for this very folder" in project.check()[0].message


def test_a_remote_rename_may_return_its_plain_path(project, ftp_server, tmp_path):
    folder = ftp_server.root / tmp_path.name
    (folder / "in").mkdir(parents=True)
    (folder / "in/a 1.csv").write_text("")
    rename = {
        "type": "MoveFiles",
        "inputMapping": '$out.0.sourceURL = dictionary.path; $out.0.targetURL = dictionary.path + ".seen";',
        "outputMapping": "dictionary.path = $in.result.path;",
    }
    process = FOLDERS | {"job": chain(rename=rename), "connection": "partner"}
    project.job({"intake": process}, connections={"partner": ftp_server.connection(tmp_path.name)})
    project.succeed()
    assert [each.name for each in (folder / "done").iterdir()] == ["a 1.csv.seen"]


@pytest.mark.parametrize(("sent", "numbers"), [(None, [1]), ("n\n2\n3\n", [2, 3])])
def test_a_resume_after_a_crash_between_commit_and_archive(project, sent, numbers):
    drop(project, a="n\n1\n")
    load = LOAD["components"]["load"] | {"onChanged": "replace"}
    hang = script(f"{FIXED} || {{ touch hanging; sleep 600; }}", phase=1, repeatable=True)
    intake(project, LOAD | {"components": LOAD["components"] | {"load": load, "hang": hang}})
    engine = project.start("run", "job.json")
    wait_until((project / "hanging").exists)
    engine.kill()
    engine.wait()
    project.write("fixed", "")
    if sent:
        drop(project, a=sent)
    assert project.resume().ok
    assert (where(project), rows(project)) == (["done/a.csv"], [(each, 1) for each in numbers])


def test_a_failure_says_where_the_file_is_and_what_is_left(project):
    drop(project, a="n\nx\n", b="", c="")
    intake(project, LOAD)
    assert (
        "bad/a.csv. A resume takes it from there; a new run does not. Not tried: 2 files." in project.fail()
    )


@pytest.mark.parametrize(
    ("first", "place", "executor"),
    [({}, "in", "inline"), ({}, "in", "processes"), ({"first": script("true")}, "bad", "inline")],
)
def test_a_file_waits_out_an_outage_unless_its_job_has_done_something_unrepeatable(
    project, first, place, executor
):
    drop(project, a="n\n1\n")
    intake(project, LOAD | {"components": LOAD["components"] | first}, executor=executor)
    project.write("job.json", project.read("job.json").replace("db.sqlite", "db.sqlite?timeout=0"))
    with closing(sqlite3.connect(project / "db.sqlite")) as other:
        other.execute("begin immediate")
        assert ("The file stays" in project.fail()) == (place == "in")
    assert where(project) == [f"{place}/a.csv"]
    assert project.run().ok and project.resume().warnings == []
    assert (where(project), rows(project)) == (["done/a.csv"], [(1, 1)])


def test_a_late_resume_does_not_load_an_old_version_over_a_newer_one(project):
    load = LOAD["components"]["load"] | {"onChanged": "replace", "phase": 1}
    intake(project, LOAD | {"components": LOAD["components"] | {"load": load, "ready": script(FIXED)}})
    drop(project, a="n\n1\n")
    project.fail()
    project.write("fixed", "")
    drop(project, a="n\n2\n")
    project.succeed()
    assert "Run 3 has processed a.csv in the meantime" in project.resume().error
    (project / "bad/a.csv").unlink()
    assert project.resume().ok
    assert rows(project) == [(2, 1)]


def test_young_files_wait_and_an_empty_night_can_be_a_failure(project):
    drop(project, a="n\n1\n")
    intake(project, LOAD, minAge="1h", allowEmpty=False)
    assert 'beside 1 younger than "minAge"' in project.fail()
    os.utime(project / "in/a.csv", (1, 1))
    assert project.resume().ok
    assert where(project) == ["done/a.csv"]


def test_the_audit_says_what_each_writer_did(project):
    load = LOAD["components"]["load"] | {"onChanged": "replace"}
    job = LOAD | {"components": LOAD["components"] | {"load": load, "copy": load | {"table": "u"}}}
    intake(project, job | {"edges": [*LOAD["edges"], LOAD["edges"][0] | {"to": "copy"}]})
    for content in ("n\n1\n2\n", "n\n3\n"):
        drop(project, a=content)
        project.succeed()
    [_, (message,)] = project.journal("select message from file_events where record_count")
    assert all(each in message for each in ("2 old rows deleted from `t`", "t: 1 written", "u: 1 written"))


def test_a_name_that_recurs_does_not_wait_where_the_next_would_overwrite_it(project):
    drop(project, a="n\n1\n")
    intake(project, LOAD)
    project.succeed()
    drop(project, a="n\n2\n")
    project.write("job.json", project.read("job.json").replace("db.sqlite", "db.sqlite?timeout=0"))
    with closing(sqlite3.connect(project / "db.sqlite")) as other:
        other.execute("begin immediate")
        assert "holds a lock" in project.fail()
    assert where(project) == ["bad/a.csv", "done/a.csv"]


COUNTS = {"sum": keep('$in.0.fileCount + "/" + $in.0.youngCount + "/" + $in.0.takenCount')}


def age(project, *names):
    for name in names:
        os.utime(project / f"in/{name}.csv", (1, 1))


def test_a_resume_leaves_files_that_are_being_sent_again(project):
    drop(project, a="n\nx\n", b="n\n2\n", c="n\n3\n")
    age(project, "a", "b")
    intake(project, LOAD, "intake > sum", others=COUNTS, minAge="1h")
    project.fail()
    drop(project, a="n\n1", b="n\n2")
    assert 'a.csv is younger than "minAge"' in project.resume().error
    assert where(project) == ["bad/a.csv", "in/a.csv", "in/b.csv", "in/c.csv"]
    drop(project, a="n\n10\n")
    age(project, "a")
    assert project.resume().dictionary["seen"] == ["1/2/0"]
    assert rows(project) == [(10, 1)]
    assert where(project) == ["bad/a.csv", "done/a.csv", "in/b.csv", "in/c.csv"]


def test_a_repair_in_the_fail_folder_need_not_be_old(project):
    drop(project, a="n\nx\n")
    age(project, "a")
    intake(project, LOAD, minAge="1h")
    project.fail()
    project.write("bad/a.csv", "n\n1\n")
    assert project.resume().ok
    assert rows(project) == [(1, 1)]


def test_the_summary_tells_why_no_file_was_processed(project):
    intake(project, LOAD, "intake > sum", others=COUNTS, minAge="1h")
    project.write("job.json", project.read("job.json").replace("db.sqlite", "db.sqlite?timeout=0"))
    drop(project, a="n\n1\n")
    assert project.succeed()["seen"] == ["0/1/0"]
    age(project, "a")
    with closing(sqlite3.connect(project / "db.sqlite")) as other:
        other.execute("begin immediate")
        project.fail()
    assert project.succeed()["seen"] == ["1/0/0"]
    assert project.resume(2).dictionary["seen"] == ["0/0/1"]
    assert project.succeed()["seen"] == ["0/0/0"]
