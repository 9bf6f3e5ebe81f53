import csv
import json
import pickle
import random

import pytest

from jobflow.api import Batch, Origin, Record
from jobflow.errors import JobflowError
from jobflow.model.control_files import parse_control_file

READ = {"type": "FlatFileReader", "fileURL": "in.csv"}
GOOD = {"type": "FlatFileWriter", "fileURL": "good.csv"}
BAD = {"type": "FlatFileWriter", "fileURL": "bad.csv"}


def failing(project, settings, *, read=READ, edge="read > check > good", **keys):
    return project.job(
        {"read": read, "check": {"type": "Validate", **settings}, "good": GOOD},
        edge,
        **{"kind": "graph"} | keys,
    )


def diverted(project, settings, *, read=READ, edge="read > check > good", **keys):
    components = {"read": read, "check": {"type": "Validate", **settings}, "good": GOOD, "bad": BAD}
    project.succeed(project.job(components, edge, "check:error > bad", **{"kind": "graph"} | keys))
    with (project / "bad.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def write_rows(project, rows):
    with (project / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.mark.parametrize("copies", [1, 600], ids=["rows", "columns"])
@pytest.mark.parametrize(
    ("rule", "passing", "refused"),
    [
        ({"required": True}, ["0", " "], [""]),
        ({"length": 3}, ["", "abc", "žžž"], ["abcd"]),
        ({"length": {"min": 2, "max": 3}}, ["ab"], ["ž", "abcd"]),
        ({"integer": True}, ["0", "+75", "-6", "9" * 30], ["1.0", "-", " 1", "1e3", "0x10", "1_0", "١"]),
        ({"float": True}, ["419.", ".419", "-12"], [".", "-", "1e3", "inf", "NaN", "1.2.3"]),
        ({"range": [1, 50]}, ["01", "50", "50.0"], ["0", "50.0000000000000000001", "a", "1e1"]),
        ({"range": {"min": -0.5}}, ["-0.5", "0", "9" * 30], ["-0.51", "-1", "inf"]),
        ({"date": "yyyy-MM-dd"}, ["2024-02-29"], ["2023-02-29", "24-02-01", "01/02/2024", "2024-02-01x"]),
        ({"date": "%d %b %Y at %H:%M"}, ["01 Mar 2024 at 23:59"], ["01 Mar 2024 at 24:01"]),
        ({"regex": r"\d{3}-\d"}, ["123-4"], ["x123-4", "123-45"]),
        ({"regex": r"^a|b$"}, ["a", "b"], ["ab"]),
        ({"regex": r"(?!00)\d+"}, ["01"], ["001"]),
        ({"values": ["open", 7]}, ["open", "7", ""], ["Open", "07"]),
        ({"ctl": "str2integer($in.0.v) > 1"}, ["2", ""], ["1", "x"]),
    ],
)
def test_each_rule(project, rule, passing, refused, copies):
    write_rows(project, [("id", "v"), *[("padding" * 3, each) for each in passing + refused] * copies])

    bad = diverted(project, {"rules": {"v": rule}})

    assert [row["errorValue"] for row in bad] == refused * copies
    assert len(project.lines("good.csv")) == 1 + len(passing) * copies


def test_frames_and_tokens_agree(project):
    chance = random.Random(5)
    rules = {
        "a": {"required": True, "integer": True, "range": [-5, 10.5], "length": {"min": 2}},
        "b": {"float": True, "range": {"max": 0.1}, "regex": r"-?[0-9.]+"},
        "c": {"date": "yyyy-MM-dd", "length": 10},
        "d": {"range": [2, 7], "values": [1, 2, 7], "integer": True, "ctl": "10 / ($in.0.d - 1) > 1"},
        "e": {"range": [0.1, 0.3], "integer": True},
        "f": {"range": {"min": "2024-01-02"}},
    }

    def text():
        return "".join(chance.choices("0011159+-. eé", k=chance.randrange(4)))

    def row():
        day = f"{chance.choice([2024, 2023, 24])}-{chance.randrange(14):02}-{chance.randrange(33):02}"
        return (
            text(),
            text(),
            day,
            chance.randrange(9),
            chance.randrange(11) / 10,
            f"2024-01-0{chance.randint(1, 3)}",
        )

    write_rows(project, [list(rules), *(row() for _ in range(1500))])
    record = dict(zip(rules, ["string"] * 3 + ["long", "decimal(4,2)", "date"], strict=True))
    options = {"edge": "read > check > good R", "records": {"R": record}}

    frames, tokens = (
        diverted(project, {"rules": rules}, kind=kind, **options) for kind in ("graph", "jobflow")
    )

    assert len(frames) > 1000
    for found in (*frames, *tokens):
        del found["errorFile"], found["errorLine"]
    assert frames == tokens


@pytest.mark.parametrize("padding", [0, 3000])
def test_the_failure_lists_errors_with_their_physical_lines(project, padding):
    project.write("in.csv", "id,note\n" + "1,ok\n" * padding + '2,"two\nlines"\n\nx,\n3,ok\n4.5,ok\n')
    project.write("good.csv", "old")

    error = project.fail(failing(project, {"rules": {"id": {"integer": True}, "note": {"required": True}}}))

    assert f"3 errors in 2 of {padding + 4:,} records" in error
    assert f'in.csv, line {padding + 5}, record {padding + 2}, field "id": "x" is not an integer.' in error
    assert f'line {padding + 5}, record {padding + 2}, field "note": A value is required.' in error
    assert f'line {padding + 7}, record {padding + 4}, field "id": "4.5"' in error
    assert project.read("good.csv") == "old"


def test_lines_are_right_after_rows_that_the_reader_skipped(project):
    project.write("in.csv", "id,n\nshort\nshort\nx,1\nshort\ny,1\n")

    bad = diverted(project, {"rules": {"id": {"integer": True}}}, read=READ | {"badRows": "skip"})

    assert [(row["errorLine"], row["errorRecordNumber"]) for row in bad] == [("4", "3"), ("6", "5")]


def test_the_message_has_a_limit_but_counts_all(project):
    write_rows(project, [["id"], *([f"x{n}"] for n in range(5000))])

    error = project.fail(failing(project, {"rules": {"id": {"integer": True}}}))

    assert ("5,000 errors" in error, error.count("is not an integer"), "4,900 more" in error) == (
        True,
        100,
        True,
    )


def test_tokens_have_their_number_or_a_named_line(project):
    project.write("in.csv", "id\n\n1\nx\n")
    rules = {"rules": {"id": {"integer": True}}}
    assert '\nrecord 2, field "id"' in project.fail(failing(project, rules, kind="jobflow"))

    place = {"lineField": "line", "sourceField": "file"}
    error = project.fail(failing(project, rules | place, read=READ | place, kind="jobflow"))
    assert "in.csv, line 4, record 2" in error
    assert not (project / "good.csv").exists()


def test_a_diverted_record_has_all_its_errors(project):
    project.write("in.csv", "value,status,day\n1,open,\nx,paid,\n")
    rule = {"ctl": "$in.0.status != 'paid' || $in.0.day != null", "message": "A paid order has a day."}

    (bad,) = diverted(project, {"rules": {"value": {"integer": True}}, "recordRules": [rule]})

    assert (bad["value"], bad["errorField"], bad["errorCount"]) == ("x", "value", "2")
    assert bad["errorMessage"] == 'field "value": "x" is not an integer.; A paid order has a day.'


def test_parameters_reach_rules(project):
    project.write("in.csv", "n\n5\n")
    rules = {"n": {"range": {"max": "${MOST}"}, "ctl": "$in.0.n != '${BANNED}'"}}
    job = failing(project, {"rules": rules}, parameters={"MOST": {"required": True}, "BANNED": "');"})

    project.succeed(job, parameters={"MOST": "5"})
    assert "is above 4" in project.fail(job, parameters={"MOST": "4"})
    assert "It is not true" in project.fail(job, parameters={"MOST": "5", "BANNED": "5"})


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "It has no rules"),
        ({"rules": {"nam": {"required": True}}}, 'no field "nam"'),
        ({"rules": {"name": {"requird": True}}}, 'no setting "requird"'),
        ({"rules": {"name": {"regex": "("}}}, "not a valid regular expression"),
        ({"rules": {"name": {"date": "yyyy-bb"}}}, "not a valid date pattern"),
        ({"rules": {"name": {"range": [5, 1]}}}, "above the maximum"),
        ({"rules": {"name": {"range": {"min": "a"}}}}, "is not a number"),
        ({"rules": {"id": {"date": "yyyy"}}}, "no rule for a field of type long"),
        ({"rules": {"id": {"values": ["a"]}}}, "not a valid long"),
        ({"rules": {"id": {"ctl": "$in.0.idd > 1"}}}, "idd"),
        ({"controlFile": "none.ctl"}, "none.ctl"),
    ],
)
def test_rules_are_checked_before_the_run(project, settings, expected):
    failing(project, settings, edge="read > check R > good", records={"R": {"id": "long", "name": "string"}})

    (problem,) = project.check()

    assert expected in problem.message


CONTROL = "id N integer\ncode Y integer\nday N date(%d.%m.%Y)\n"
HEADLESS = READ | {"header": False}


@pytest.mark.parametrize("edge", ["read > check R > good", "read > check > good R"])
def test_a_control_file_record_brings_its_rules_and_types(project, edge):
    project.write("r.ctl", CONTROL)
    project.write("in.csv", f"01,0870,02.03.2024\nx,,\n{'9' * 20},1,02.03.2024\n")

    bad = diverted(project, {}, read=HEADLESS, edge=edge, records={"R": {"controlFile": "r.ctl"}})

    assert [(row["errorLine"], row["errorCount"]) for row in bad] == [("2", "2"), ("3", "1")]
    assert project.lines("good.csv")[1:] == ["1,870,02.03.2024"]


def test_without_a_declared_record_text_stays_text(project):
    project.write("r.ctl", CONTROL)
    project.write("in.csv", "01,0870,02.03.2024\n")

    project.succeed(failing(project, {"controlFile": "r.ctl"}, read=HEADLESS))

    assert project.lines("good.csv") == ["id,code,day", "01,0870,02.03.2024"]


def test_a_field_may_still_be_called_control_file(project):
    project.write("in.csv", "controlFile\na\n")
    project.graph({"read": READ, "good": GOOD}, "read > good R", records={"R": {"controlFile": "string"}})

    project.succeed()

    assert project.lines("good.csv") == ["controlFile", "a"]


def test_a_bad_control_file_is_one_problem(project):
    project.write("r.ctl", "id X integer")
    failing(
        project,
        {"controlFile": "r.ctl"},
        edge="read > check > good R",
        records={"R": {"controlFile": "r.ctl"}},
    )

    assert {each.message[:13] for each in project.check()} == {"r.ctl, line 1"}


def test_a_resume_uses_the_edited_control_file(project):
    project.write("r.ctl", "id N range(1,5)")
    project.write("in.csv", "id\n7\n")
    project.fail(failing(project, {"controlFile": "r.ctl"}))
    project.write("r.ctl", "id N range(1,9)")

    assert project.resume().ok


def test_job_tests_find_the_control_file(project):
    project.write("conf/r.cfg", "id N range(1,5)")
    project.write("conf/s.cfg", "id N integer")
    records = {"S": {"controlFile": "conf/s.cfg"}}
    failing(project, {"controlFile": "conf/r.cfg"}, edge="read > check > good S", records=records)
    case = {"files": {"in.csv": ["id", "7"]}, "expect": {"error": "outside 1 to 5"}}
    project.write("job.test.json", json.dumps(case))

    done = project.cli("test")

    assert done.returncode == 0, done.stdout + done.stderr


def test_control_file_spellings():
    text = 'a\tn\tVARCHAR ( 5 ) ; "qr/^[[:alpha:];]+""$/" ;range(-1.5, )\r\r  \nb y date(%Y%m%dT%H) # note'

    first, second = parse_control_file(text, "x").fields

    assert first == (
        "a",
        True,
        (("length", (None, 5)), ("regex", (r'^[\p{Alpha};]+"$',)), ("range", (-1.5, None))),
    )
    assert second == ("b", False, (("date", ("yyyyMMdd'T'HH",)),))


@pytest.mark.parametrize(
    "line", ["a", "a N range(,)", "a N range(2,1)", "a N qr/(/", "a N qr/#/", "a N date(%Q)", "1a N float"]
)
def test_a_bad_control_line_is_shown(line):
    with pytest.raises(JobflowError) as caught:
        parse_control_file(f"ok N float\n{line}", "x.ctl")

    assert caught.value.message.startswith("x.ctl, line 2: ")
    assert caught.value.message.endswith(line)


def test_a_control_file_leaves_room_for_a_line_field(project):
    project.write("r.ctl", "id N integer")
    project.write("in.csv", "id\n\nx\n")
    place = {"lineField": "line"}

    job = failing(project, {"controlFile": "r.ctl"} | place, read=READ | place, kind="jobflow")

    assert "line 3, record 1" in project.fail(job)


def test_a_bad_token_in_a_loop_fails_with_its_error(project):
    components = {
        "start": {"type": "DataGenerator", "generate": "$out.0.n = 0;"},
        "loop": {"type": "Loop", "whileCondition": "$in.0.n < 5"},
        "next": {"type": "Map", "transform": "$out.0.n = $in.0.n + 1;"},
        "check": {"type": "Validate", "rules": {"n": {"range": {"max": 2}}}},
    }
    project.job(components, "start > loop", "loop:body > next > check > loop:back")

    assert '"3" is above 2' in project.fail()


def test_any_type_can_be_required(project):
    lines = [
        json.dumps({"id": n, "tags": None if n == 7 else [1], "more": None if n == 9 else {}})
        for n in range(500)
    ]
    project.write("in.json", f"[{','.join(lines)}]")
    rules = {"tags": {"required": True}, "more": {"required": True}}
    read, records = (
        {"type": "JSONReader", "fileURL": "in.json"},
        {"id": "long", "tags": "list[long]", "more": "variant"},
    )

    error = project.fail(
        failing(project, {"rules": rules}, read=read, edge="read > check R > good", records={"R": records})
    )

    assert "2 errors in 2 of 500 records" in error
    assert 'record 10, field "more"' in error


def test_a_batch_keeps_its_origins_on_disk():
    batch = Batch(Record.of(n="long"), [{"n": 1}, {"n": 2}], lambda position: Origin("a", position + 5, 1))

    assert pickle.loads(pickle.dumps(batch)).origin(1) == Origin("a", 6, 1)
