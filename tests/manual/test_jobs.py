"""The examples of whole jobs, of scripts, and of the commands that run and look at them."""

import gzip
import json
import os
import re
import zipfile
from datetime import UTC, datetime

from lxml import etree

from tests.importers import clover
from tests.importers.test_etlp import item, section
from tests.manual.pages import block, example, flow, jobflow, mapping, script, words_of
from tests.projects import REPOSITORY, Folder

HELLO = block("jobs", "Hello")
WATERMARK = {"type": "date", "default": "2024-01-01", "persistent": True, "output": True}


def timeless(text):
    return re.sub(r"[\d.]+m?s\b", "", text)


@example(block("README", "jobflow init"))
def test_a_new_project(shown):
    assert "greeting = Hello, Ada!" in shown.shell({". .venv/bin/activate": ""})


@example(block("README", "graphs/extract.json"), block("diagrams", "jobflow diagram"))
def test_the_first_example_and_its_diagrams(project, shown):
    (project / "graphs").mkdir()
    Folder(project / "graphs").copy_from(REPOSITORY / "graphs")
    *_installing, run = words_of(shown[0].text())
    assert "FINISHED_OK" in jobflow(*run[1:]).output
    mermaid, _, _ = shown[1].commands({"--run 12": "-C graphs --run 1"})
    assert "flowchart" in mermaid
    assert all(etree.parse(name).getroot().tag.endswith("svg") for name in ("extract.svg", "run.svg"))


@example(block("patterns", "jobflow run"))
def test_a_pattern(project, shown):
    (project / "graphs").mkdir()
    Folder(project / "graphs").copy_from(REPOSITORY / "graphs")
    shown.commands()
    assert "Loop" in project.read("retry-loop.svg")


@example(block("command-line", "--query dictionary"), block("command-line", "import jobflow"))
def test_hello_from_the_shell_and_from_python(project, shown, capsys):
    project.write("hello.json", HELLO.text())
    assert [text.strip('"\n') for text in shown[0].commands()] == ["Hello, world!"]
    shown[1].python()
    assert capsys.readouterr().out == "Hello, Ada!\n"
    project.write("hello.json", HELLO.text({"echo ": "test -e tried || { touch tried; exit 1; }; echo "}))
    assert shown[1].python()["result"].dictionary == {"greeting": "Hello, Ada!"}


@example(block("command-line", "$ jobflow check"))
def test_the_report_of_a_check(project, shown):
    command, _, report = shown.text().partition("\n")
    line = re.search(r"9 \| (.*)", report)[1]
    project.write(
        "hello.json",
        '{"kind": "jobflow", "components": {' + "\n" * 8 + line + '\n"end": {"type": "Success"}}}',
    )
    assert report in jobflow(*command.split()[2:], status=2).output


@example(block("command-line", "To carry on"))
def test_the_report_of_a_failure(project, shown):
    project.job({"report": script("echo no such table >&2; exit 3")}, name="nightly.json")
    project.fail("nightly.json")
    assert timeless(shown.text()) in timeless(jobflow("run", "nightly.json", status=1).output)


@example(block("jobs", "UPLOAD_URL"))
def test_parameters(project, shown):
    project.job({"say": script('echo "$REPORT $DAYS $UPLOAD_URL" > said')}, **shown.json())
    assert "UPLOAD_URL" in jobflow("run", "job.json", status=2).output
    project.succeed(parameters={"UPLOAD_URL": "hidden", "OUT_DIR": "out"})
    assert project.read("said") == "out/report.csv 7 \n"


@example(block("runtime", '"next"'))
def test_chaining(project, shown):
    project.job({"say": script("touch reported")}, name="report.json")
    project.job(
        {"say": script('echo "$FAILED_RUN" > alarm')}, name="alarm.json", parameters={"FAILED_RUN": ""}
    )
    project.job({"work": script("test -e ready")}, **shown.json())
    project.fail()
    assert (project.read("alarm"), (project / "reported").exists()) == ("1\n", False)
    project.write("ready", "")
    project.succeed()
    assert (project.read("alarm"), (project / "reported").exists()) == ("1\n", True)


@example(block("scripts", '"ExecuteScript"'), block("scripts", '"ExecutePython"'))
def test_a_script_and_a_function(project, shown):
    project.write("a b.csv", "1\n2\n")
    project.write(
        "checks.py",
        f"def count_rows(path):\n    return len(open({str(project.root)!r} + '/' + path).readlines())",
    )
    components, feed = shown[0].json() | shown[1].json(), {"pack": ({"path": "string"}, "a b.csv")}
    assert flow(
        project, components, feed, ["count"], "pack > count", kind="jobflow", parameters={"OUT_DIR": "."}
    ) == ["2"]
    assert gzip.decompress((project / "latest.gz").read_bytes()) == b"1\n2\n"


@example(block("parallel", '"processes"'))
def test_a_child_in_another_process(project, shown):
    project.write("where.py", "import os\ndef note(path):\n    open(path, 'w').write(str(os.getpid()))")
    note = {"type": "ExecutePython", "function": "where:note", "arguments": {"path": "${PROJECT_DIR}/pid"}}
    project.graph({"note": note}, name="load.json")
    flow(project, shown.json(), kind="jobflow")
    assert int(project.read("pid")) != os.getpid()


@example(block("archives", "ExtractFiles"))
def test_archives(project, shown):
    project.write("in/orders.csv.gz", gzip.compress(b"1\n"))
    for name in ("out/a.csv", "out/b.csv", "sent/older.zip"):
        project.write(name, "2\n")
    flow(project, shown.json(), kind="jobflow")
    assert (os.listdir("in"), project.read("in/orders.csv")) == (["orders.csv"], "1\n")
    with zipfile.ZipFile("sent/today.zip") as archive:
        assert archive.namelist() == ["a.csv", "b.csv"]


@example(block("testing", '"cases"'))
def test_a_job_test(project, shown):
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "data-in/orders.csv"},
        "count": mapping("$out.0.* = $in.0.*; dictionary.orders++;"),
        "write": {"type": "XMLWriter", "fileURL": "data-out/orders.xml"},
        "upload": {"type": "CopyFiles", "sourceURL": "data-out/orders.xml", "targetURL": "sent/", "phase": 1},
    }
    keys = {"parameters": {"DAY": ""}, "dictionary": {"orders": {"type": "long", "default": 0}}}
    project.job(components, "read > count > write", name="load.json", **keys)
    project.write("load.test.json", shown.text())
    assert "2 passed" in jobflow("test").output


@example(block("resume", "jobflow resume"))
def test_resuming(project, shown):
    steps = {"fetch": script("echo fetch >> done"), "load": script("test -e ready && echo load >> done")}
    project.job(steps, "fetch > load")
    for _ in range(3):
        project.fail()
    project.write("ready", "")
    done = []
    for run_id, words in enumerate(words_of(shown.text()), 1):
        project.write("done", "")
        jobflow(*(str(run_id) if word == "42" else word for word in words[1:]))
        done.append(project.lines("done"))
    assert done == [["load"], [], ["load"]]


@example(block("history", "jobflow runs"), block("history", "jobflow prune"))
def test_listing_and_pruning(project, shown):
    project.job({"work": script("test -e ready")}, name="nightly.json")
    project.fail("nightly.json")
    project.write("ready", "")
    project.succeed("nightly.json")
    failed, ids = shown[0].commands({"2024-06-30": datetime.now(UTC).date()})
    assert ("ERROR" in failed, "FINISHED_OK" in failed, json.loads(ids)) == (True, False, [2, 1])
    assert "1 run" in shown[1].commands({"90d": "1ms", "--keep 10": "--keep 1"})[0]
    assert json.loads(jobflow("runs", "--query", "length(@)").stdout) == 2


@example(block("history", "jobflow watermarks"))
def test_watermarks(project, shown):
    move = {"type": "Success", "mapping": "dictionary.since = 2024-03-01;"}
    project.job(
        {"work": script("true"), "move": move},
        "work > move",
        name="orders.json",
        dictionary={"since": WATERMARK},
    )
    project.succeed("orders.json")
    listed, after_set, after_reset = (jobflow(*words[1:]).output for words in words_of(shown.text()))
    assert "2024-03-01" in listed
    assert re.search("since was 2024-03-01.*since +2024-06-01", after_set, re.DOTALL)
    assert "start from their defaults" in after_reset


@example(block("history", "rm -f"))
def test_restoring_a_backup(project, shown):
    project.job({"work": script("true")})
    project.succeed()
    jobflow("backup", "FILE")
    project.succeed()
    shown.shell()
    assert json.loads(jobflow("runs", "--query", "[].runId").stdout) == [1]


@example(block("secrets", "jobflow secret"))
def test_the_secret_store(project, shown):
    project.write("jobflow.toml", "")
    project.write("id_ed25519", "key\n")
    printed = shown.shell({"jobflow secret set DB_PASSWORD": "echo typed | jobflow secret set DB_PASSWORD"})
    assert "DB_PASSWORD\nSSH_KEY\n" in printed
    assert jobflow("secret", "list").stdout == "SSH_KEY\n"


@example(block("scheduling", "jobFolders"))
def test_job_folders(project, shown):
    project.write("jobflow.toml", shown.text())
    for name in ("nightly/a.json", "teams/x/y/b.json", "other/c.json"):
        project.job({"work": script("true")}, name=name, triggers=[{"cron": "@daily"}])
    listed = json.loads(jobflow("schedule", "--json", status=2).stdout)
    assert sorted(each["job"] for each in listed if each.get("next")) == [
        "nightly/a.json",
        "teams/x/y/b.json",
    ]


@example(block("migration", "jobflow import"))
def test_importing_from_cloverdx(project, shown):
    old = Folder(project / "my-project")
    clover.job(
        old,
        clover.metadata("R", "name"),
        clover.node(
            "A",
            "DATA_GENERATOR",
            generate=clover.ctl('$out.0.name = "Ada";', "integer generate"),
            recordsNumber=1,
        ),
        clover.node("B", "DATA_WRITER", fileURL="out.txt"),
        clover.edges("A > B R"),
        name="graph/x.grf",
    )
    shown.commands()
    old.succeed("graph/x.json")
    assert old.lines("out.txt") == ["Ada"]


@example(block("migration-etlp", "jobflow import"))
def test_importing_from_etlp(project, shown):
    project.write(
        "etl/conf/customer.conf",
        section("load_customers", "serial", "", item("os", "command = touch loaded")),
    )
    shown.commands({"/srv/": f"{project.root}/"})
    assert (project / "etl/loaded").exists()
