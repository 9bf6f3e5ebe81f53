"""Parameters, children, secrets, and what cannot be converted."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jobflow.secret_store import SecretStore

from .clover import ctl, edges, imported, job, metadata, node, parameter, run, tag, written

SAID = tag("Dictionary", tag("Entry", name="said", type="string", output="true"))


def saying(expression):
    return node("SAY", "SET_JOB_OUTPUT", mapping=ctl(f"dictionary.said = {expression};"))


def test_values_stay_parameters_and_code_is_resolved(project):
    doubled = "function string getValue() { return '' + ${BASE} * 2; }"
    job(
        project,
        SAID,
        parameter("N", "3"),
        parameter("SIGN", "+"),
        parameter("BASE", "4"),
        parameter("TWICE", dynamicValue=doubled),
        saying('"${OUT}" + (${N}L ${SIGN} ${TWICE})'),
    )
    assert run(project) == {"said": "data-out11"}
    assert project.succeed("graph/g.json", parameters={"N": "10"}) == {"said": "data-out18"}
    assert list(written(project)["parameters"]) == ["N"]
    assert any("SIGN" in each.message for each in imported(project).findings)


def test_a_job_that_overrides_the_workspace_keeps_its_value(project):
    job(project, SAID, parameter("OUT", "mine"), saying('"${OUT}"'))
    job(project, SAID, saying('"${OUT}"'), name="graph/other.grf")
    assert run(project) == {"said": "mine"}
    assert project.succeed("graph/other.json") == {"said": "data-out"}


def test_one_file_brings_its_children_and_computed_urls(project):
    job(
        project,
        SAID,
        parameter("N", "1"),
        node("NAP", "SET_JOB_OUTPUT", mapping=ctl("sleep(1);")),
        saying("'' + ${N} * 2"),
    )
    mapping = ctl('$out.0.jobURL = "${GRAPH_DIR}/" + "g.grf"; $out.1.N = "2" + "1";')
    job(
        project,
        SAID,
        node("RUN", "EXECUTE_GRAPH", jobURL="${GRAPH_DIR}/g.grf", inputMapping=mapping, outputMapping=ctl("dictionary.said = $in.2.said;")),
        node("OK", "SUCCESS"),
        edges("RUN > OK"),
        name="jobflow/f.jbf",
    )  # fmt: skip
    assert project.cli("import", "jobflow/f.jbf", "--out", "new").returncode == 0
    assert project.succeed("new/jobflow/f.json") == {"said": "42"}


def test_a_subgraph_gets_a_version_for_each_shape(project):
    project.write("in.txt", "b\na\n")
    job(
        project,
        parameter("KEY"),
        parameter(
            "SORTS", dynamicValue='function string getValue() { return "${KEY}" == "" ? "never" : "always"; }'
        ),
        node("DEBUG", "DATA_GENERATOR", debugInput="true"),
        node("IN", "SUBGRAPH_INPUT"),
        node("S", "EXT_SORT", sortKey="${KEY}", enabled="${SORTS}"),
        node("OUT", "SUBGRAPH_OUTPUT"),
        edges("DEBUG > IN, IN > S, S > OUT"),
        name="graph/s.sgrf",
    )
    job(
        project,
        metadata("M", "name"),
        node("R", "DATA_READER", fileURL="in.txt"),
        node("C", "SIMPLE_COPY"),
        node("A", "SUBGRAPH", jobURL="graph/s.sgrf", __KEY="name(a)"),
        node("B", "SUBGRAPH", jobURL="graph/s.sgrf"),
        node("WA", "DATA_WRITER", fileURL="a.txt"),
        node("WB", "DATA_WRITER", fileURL="b.txt"),
        edges("R > C M, C > A, C:1 > B, A > WA, B > WB"),
    )
    run(project)
    assert (project.read("a.txt"), project.read("b.txt")) == ("a\nb\n", "b\na\n")


def test_a_loop_and_a_disabled_node(project):
    job(
        project,
        SAID,
        metadata("M", "n:integer"),
        node("GO", "GET_JOB_INPUT", mapping=ctl("$out.0.n = 0;")),
        node("L", "LOOP", whileCondition="//#CTL2\n$in.0.n < 3"),
        node("ADD", "REFORMAT", transform=ctl("$out.0.n = $in.0.n + 1;")),
        node("OFF", "REFORMAT", transformClass="a.B", enabled="disabled"),
        saying("'' + $in.0.n"),
        edges("GO > L M, L:1 > ADD, ADD > OFF, OFF > L:1, L > SAY"),
        name="graph/g.jbf",
    )
    assert run(project) == {"said": "3"}
    assert written(project)["components"]["OFF"]["enabled"] is False


def test_an_http_error_is_a_result_and_passwords_become_secrets(project):
    class Missing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404 if self.headers["Authorization"] == "Basic bWU6aHVudGVyMg==" else 401)

    with HTTPServer(("127.0.0.1", 0), Missing) as server:
        job(
            project,
            SAID,
            parameter("OTHER", "hunter3", secure="true"),
            node("GET", "HTTP_CONNECTOR", url=f"http://127.0.0.1:{server.server_port}", username="me", password="hunter2"),
            saying("'' + $in.0.statusCode"),
            edges("GET > SAY"),
        )  # fmt: skip
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert run(project) == {"said": "404"}
        finally:
            server.shutdown()
    assert "hunter" not in project.read("graph/g.json")
    assert SecretStore(project.root).get("OTHER") == "hunter3"


@pytest.mark.parametrize(
    ("type", "attributes", "message"),
    [
        ("REFORMAT", {"transformClass": "com.acme.Fix"}, "Java class com.acme.Fix"),
        ("REFORMAT", {"transform": "public class A extends B {}"}, "is Java"),
        ("REFORMAT", {"transform": "function transform() { $0.a := $a; }"}, "is CTL1"),
        ("TELEPORT", {"password": "hunter2"}, "TELEPORT has no counterpart"),
        ("EXT_SORT", {"sortKey": "a", "locale": "cs.CZ"}, "locale='cs.CZ'"),
    ],
)
def test_what_is_not_converted_is_listed_and_fails_the_check(project, type, attributes, message):
    work = (node("R", "DATA_READER", fileURL="in.txt"), node("X", type, **attributes), node("T", "TRASH"))
    job(project, metadata("M", "a"), *work, edges("R > X M, X > T M"))
    [problem] = imported(project).problems
    assert message in problem.message
    assert 'id="X"' in project.lines("graph/g.grf")[problem.origin.line - 1]
    assert [each.component for each in project.check("graph/g.json")] == ["X"]
    assert "hunter2" not in project.read("graph/g.json")


def test_code_that_fails_our_check_makes_the_import_exit_with_1(project):
    job(project, SAID, saying("noSuchFunction()"))
    result = project.cli("import", ".", "--out", ".")
    assert (result.returncode, "noSuchFunction" in result.stderr) == (1, True)


def test_external_entities_are_not_read(project):
    project.write("private.txt", "private words")
    entity = f'<!DOCTYPE Graph [<!ENTITY x SYSTEM "{(project / "private.txt").as_uri()}">]>'
    project.write("g.grf", entity + '<Graph><attr name="description">&x;</attr></Graph>')
    [problem] = imported(project).problems
    assert "entities" in problem.message
    assert "private words" not in project.read("g.json")


def test_a_shared_password_and_an_unused_connection(project):
    job(
        project,
        tag(
            "Connection",
            id="C0",
            name="shop",
            type="JDBC",
            dbURL="jdbc:postgresql://db/shop",
            password="${WORD}",
        ),
    )
    project.write("workspace.prm", "WORD=hunter2\n")
    assert imported(project).problems == []
    assert written(project)["connections"] == {"shop": {"url": "postgresql://db/shop", "password": "${WORD}"}}
    assert "hunter2" not in project.read("jobflow.toml")
    assert SecretStore(project.root).get("WORD") == "hunter2"


def test_file_operations_a_script_and_children_that_die_with_the_parent(project):
    project.write("inbox/a.txt", "a")
    job(project, node("NAP", "SLEEP", delay="1h"))
    job(
        project,
        SAID,
        parameter("WORDS", "two  words"),
        node("NONE", "MOVE_FILES", sourceURL="inbox/*.csv", targetURL="."),
        node("COPY", "COPY_FILES", sourceURL="inbox/*.txt", targetURL="${OUT}/", makeParentDirs="true"),
        node("RUN", "EXECUTE_SCRIPT", script="cat ${OUT}/a.txt; echo '${WORDS}'"),
        node("ALL", "BARRIER"),
        saying("$in.0.stdOut"),
        node("CHILD", "EXECUTE_GRAPH", jobURL="graph/g.grf", executionType="asynchronous"),
        edges("NONE > COPY, COPY > RUN, RUN > ALL, ALL > SAY"),
        name="jobflow/f.jbf",
    )
    assert run(project, "jobflow/f.json") == {"said": "atwo  words\n"}


def test_a_mail_takes_its_fields_from_the_token(project):
    message = "To=ops@example.com\nSubject=Got $name\nMessageBody=Hi"
    work = (
        node("R", "DATA_READER", fileURL="in.txt"),
        node("M", "EMAIL_SENDER", smtpServer="localhost", message=message),
    )
    job(project, metadata("F", "name"), *work, edges("R > M F"))
    assert imported(project).problems == []
    mail = written(project)["components"]["M"]
    assert (mail["to"], mail["body"]) == ("ops@example.com", "Hi")
    assert mail["inputMapping"].startswith('$out.0.subject = "Got " + ')


@pytest.mark.parametrize(
    "target", [{"executionGroup": "slow"}, {"inputMapping": ctl("$out.0.runId = $in.0.runId;")}]
)
def test_kill_ends_a_child_by_its_group_or_its_id(project, target):
    job(
        project,
        metadata("M", "a"),
        node("I", "GET_JOB_INPUT"),
        node("S", "SLEEP", delay=20_000),
        edges("I > S M"),
    )
    start = node(
        "E",
        "EXECUTE_GRAPH",
        jobURL="graph/g.grf",
        executionType="asynchronous",
        executionGroup="slow",
        outputMapping=ctl("$out.0.runId = $in.1.runId;"),
    )
    kill = node("K", "KILL_GRAPH", **target)
    job(project, metadata("Run", "runId:long"), start, kill, edges("E > K Run"), name="jobflow/j.jbf")
    run(project, "jobflow/j.json")
    assert project.journal("SELECT status FROM runs ORDER BY id") == [("FINISHED_OK",), ("ABORTED",)]
