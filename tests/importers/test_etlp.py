import gzip
import json
import os
import shutil
import sqlite3
import tomllib
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from urllib.parse import unquote, urlsplit

import pytest

from jobflow import importers
from jobflow.errors import JobflowError
from jobflow.importers.saving import save
from tests.databases.conftest import Database
from tests.projects import Folder, shared
from tests.servers.base import HOST

CUSTOMERS = [f"customer{number}.csv.gz" for number in (1, 2, 3)]
FOLDERS = "incoming_dir = data/incoming\narchive_dir = data/archive\nfail_dir = %app_root%/data/fail\n"
PIPES = "skip = 1\n<csv_options>\nallow_whitespace = 1\nsep_char = |\n</csv_options>"


def item(type, more="", name=None):
    return f"<item>\nname = {name or type}\ntype = {type}\n{more}\n</item>\n"


def section(name, type, config, *items):
    return f"<{name}>\ntype = {type}\n<config>\n{config}\n</config>\n<process>\n{''.join(items)}</process>\n</{name}>\n"


def iterative(*items, config=""):
    return section("job", "iterative", f"{FOLDERS}filename_format = (.*csv)\n{config}", *items)


class App(Folder):
    """An ETLp application, whose jobs are imported into `project`."""

    def convert(self, text):
        conversion = importers.convert(self.write("conf/jobs.conf", text))
        save(conversion, self.project.root)
        return conversion

    def imported(self, text):
        assert self.convert(text).problems == []
        return self.project

    def sql(self, text):
        with closing(sqlite3.connect(self / "db/etl.db")) as connection, connection:
            return connection.execute(text).fetchall()

    def folders(self):
        return {each.name: names for each in (self / "data").iterdir() if (names := sorted(os.listdir(each)))}


@pytest.fixture
def app(project, tmp_path):
    app = App(tmp_path / "the app")
    app.project = project
    app.write("conf/env.conf", "dsn = DBI:SQLite:dbname=db/etl.db\n")
    for name in ("db", "data/incoming", "data/archive"):
        (app / name).mkdir(parents=True)
    return app


@pytest.fixture
def customers(app):
    """Writes a job over the sample files, with the items given."""
    control = shared("samples/etlp/control/customer.ctl")
    columns = [line.split()[0] for line in control.read_text().splitlines() if line.strip()]
    app.sql(f"CREATE TABLE customer ({', '.join(columns)}, file_id)")
    for name in CUSTOMERS:
        shutil.copyfile(shared(f"samples/etlp/customers/{name}"), app / "data/incoming" / name)
    config = FOLDERS + r"filename_format = (customer\d.csv)(?:\.gz)?$" + "\ntable_name = customer\n"
    config += f"controlfile_dir = {control.parent}\ncontrolfile = customer.ctl\n"
    return lambda policy, *items: section("job", "iterative", f"{config}on_error = {policy}", *items)


LOADING = item("validate", f"file_type = csv\n{PIPES}"), item("csv_loader", PIPES), item("gzip")


def audit(project):
    sql = "SELECT file_id, component, record_count FROM file_events WHERE component != 'files' ORDER BY rowid"
    return project.journal(sql)


def test_the_customer_files_are_unzipped_validated_loaded_and_zipped(app, customers, project):
    source = app.write("conf/customer.conf", customers("die", item("gunzip"), *LOADING))
    assert project.cli("import", source, "--out", ".").returncode == 0
    result = project.run()
    assert (result.error, result.warnings) == (None, [])
    assert app.sql("SELECT file_id, count(*) FROM customer GROUP BY 1") == [(1, 100), (2, 100), (3, 100)]
    assert app.folders() == {"archive": CUSTOMERS}
    steps = ("gunzip", None), ("validate", None), ("csv_loader", 100), ("gzip", None)
    assert audit(project) == [(id, *step) for id in (1, 2, 3) for step in steps]


@pytest.mark.parametrize(("policy", "steps", "failed"), [("die", 1, 1), ("skip", 3, 3), ("ignore", 9, 3)])
def test_files_that_were_not_unzipped_fail_as_in_etlp(app, customers, policy, steps, failed):
    result = app.imported(customers(policy, *LOADING)).run()
    assert (result.ok, bool(result.warnings)) == (policy != "die", policy != "die")
    assert len(audit(app.project)) == steps
    assert app.folders() == {"fail": CUSTOMERS[:failed]} | (
        {"incoming": CUSTOMERS[1:]} if failed == 1 else {}
    )
    assert app.sql("SELECT count(*) FROM customer") == [(0,)]


@pytest.mark.parametrize(
    ("command", "folders"),
    [
        ("mv %filename% %archive_dir%", {"archive": CUSTOMERS}),
        ("false", {"fail": CUSTOMERS[:1], "incoming": CUSTOMERS[1:]}),
        ("mv %filename% %filename%_bak", {"incoming": [f"{name}_bak" for name in CUSTOMERS]}),
    ],
)
def test_only_loaders_and_commands_move_a_file(app, customers, command, folders):
    result = app.imported(customers("die", item("os", f"command = {command}"))).run()
    assert (result.ok, app.folders()) == (command != "false", folders)


def scores(app, *lines, name="a.csv"):
    app.write("conf/control/score.ctl", "id N integer\nscore Y float\n")
    app.sql("CREATE TABLE IF NOT EXISTS scores (id text, score text CHECK (score != 'bad'), file_id integer)")
    app.write(f"data/incoming/{name}", "".join(f"{line}\r\n" for line in lines))
    return "table_name = scores\ncontrolile_dir = conf/control\ncontrol_file = score.ctl"


def test_a_loader_keeps_text_archives_at_once_and_loads_a_file_again(app):
    config = scores(app, "007,12345678901234567.89")
    scores(app, name="empty.csv")
    after = item("os", "command = echo %filename% >> seen.txt")
    project = app.imported(
        iterative(item("steady_state_check", "interval = 0.01"), item("csv_loader"), after, config=config)
    )
    project.succeed()
    scores(app, "007,12345678901234567.89")
    project.succeed()
    assert app.sql("SELECT * FROM scores") == [("007", "12345678901234567.89", 1)] * 2
    assert app.lines("seen.txt")[:2] == [str(app / "data/archive" / name) for name in ("a.csv", "empty.csv")]


def test_an_item_overrides_on_error_and_a_file_that_fails_late_can_be_resumed(app):
    config = scores(app, "1,2")
    scores(app, "3,4", name="b.csv")
    late = item("os", "command = test -e ready\non_error = die")
    project = app.imported(
        iterative(item("csv_loader"), item("gzip"), late, config=f"{config}\non_error = skip")
    )
    project.fail()
    assert app.folders() == {"fail": ["a.csv.gz"], "incoming": ["b.csv"]}
    app.write("ready", "")
    assert project.resume().ok
    assert app.folders() == {"archive": ["a.csv.gz", "b.csv.gz"]}
    assert gzip.decompress((app / "data/archive/a.csv.gz").read_bytes()) == b"1,2\r\n"
    assert app.sql("SELECT id FROM scores") == [("1",), ("3",)]


@pytest.mark.parametrize(
    ("word", "printed"),
    [
        ("%X%", "{}"),
        ("a%X%b", "a{}b"),
        ('"a %X% b"', "a {} b"),
        ("'a %X% b'", "a {} b"),
        ('"it\'s %X%"', "it's {}"),
        ("'\"'%X%", '"{}'),
        ("\\'%X%", "'{}"),
        ('"$(printf %s %X%)"', "{}"),
        ("\"$(printf %s '%X%')%X%\"", "{}{}"),
        ('"`printf %s %X%`"', "{}"),
        ('"$%X%"', "${}"),
        ("$((%n% + 1))%X%", "3{}"),
        ("%unknown%%X%", "%unknown%{}"),
    ],
)
def test_a_placeholder_stays_one_value_wherever_it_stands(app, word, printed):
    name = "a  'b' \"c\" $(touch made) `touch made`; * ${HOME}.csv"
    app.write(f"data/incoming/{name}", "")
    command = f"command = printf '[%s]' {word.replace('%X%', '%basename(filename)%')} > out.txt"
    app.imported(iterative(item("os", command), config="n = 2")).succeed()
    assert app.read("out.txt") == f"[{printed.replace('{}', name)}]"
    assert not (app / "made").exists()


def test_a_serial_job_runs_its_phases_in_order_and_next_follows_a_failure(app):
    def say(word, more=""):
        return item("os", f"command = echo {word} \\\n  >> %log%\n{more}", "say it")

    app.write("conf/other.conf", section("after", "serial", "log = log.txt", say("after")))
    project = app.imported(f"""
        <job>
            type serial  # No equals sign.
            <post_process>\n{say("post")}{item("os", "command = false")}{say("never")}</post_process>
            <process>\n{item("os", "command = false" + os.linesep + "on_error = ignore")}{say("main")}</process>
            /* A comment
               of two lines. */
            <pre_process>\n{say("pre")}</pre_process>
            <config>
                log = "%app_root%/log.txt"
                next = other after
            </config>
        </job>
    """)
    assert project.cli("run", "job.json").returncode == 1
    assert app.lines("log.txt") == ["pre", "main", "post", "after"]
    assert json.loads(project.read("job.json"))["exclusive"]


@pytest.mark.parametrize("more", ["", "exit_on_detaction = 1\nwait time = 1"])
def test_a_watch_calls_its_job_and_survives_its_failure(app, more):
    watch = item("watch", f"file_pattern = *.csv\nduration = 1s\nraise_no_file_error = 1\n{more}")
    text = section(
        "job",
        "serial",
        "directory = data/incoming\ncall = jobs take",
        watch,
        item("os", "command = echo end >> log"),
    )
    text += section(
        "take", "serial", "next = jobs.conf tell", item("os", "command = rm data/incoming/*; false")
    )
    project = app.imported(text + section("tell", "serial", "", item("os", "command = echo told >> log")))
    for name in "ab":
        app.write(f"data/incoming/{name}.csv", "1")
    project.succeed()
    assert (app.lines("log"), app.folders()) == (["told", "end"], {})
    assert more or "No file was ready" in project.fail()


SPECIFICATION = (
    'table = scores\nspecification = fields terminated by "," \\\n (id, score {}, file_id constant %file_id%)'
)


def test_a_plain_sql_loader_becomes_a_writer_that_sets_refused_rows_aside(app):
    scores(app, "id,score", "1,5", "2,bad", "3")
    app.sql("INSERT INTO scores VALUES ('old', 0, 0)")
    loader = item(
        "sql_loader",
        SPECIFICATION.format("char(9)") + "\nmode = truncate\n<parameters>\nskip = 1\n</parameters>",
    )
    result = app.imported(iterative(loader)).run()
    assert result.ok and "refused 1 rows" in " ".join(result.warnings)
    assert app.sql("SELECT * FROM scores") == [("1", "5", 1)]
    assert app.lines("log/a.csv.bad")[1].startswith("2,bad")
    assert app.folders() == {"archive": ["a.csv"]}


def test_the_mode_insert_needs_an_empty_table(app):
    for name in ("a.csv", "b.csv"):
        scores(app, "1,5", name=name)
    loader = item("sql_loader", SPECIFICATION.format("") + "\nmode = insert\nis_warning_error = 1")
    assert "must be empty" in app.imported(iterative(loader)).fail()
    assert app.folders() == {"archive": ["a.csv"], "fail": ["b.csv"]}


@pytest.mark.parametrize(
    ("status", "folder", "warns"), [(0, "archive", False), (2, "archive", True), (1, "fail", False)]
)
def test_any_other_sql_loader_calls_sqlldr(app, monkeypatch, status, folder, warns):
    app.write("conf/env.conf", "dsn = dbi:Oracle:SALES\nuser = etl\npassword = s3cret-word\n")
    program = (
        f'#!/bin/sh\nprintf "%s\\n" "$3" "$4" > seen; cat "${{1#*=}}" "${{2#*=}}" >> seen; exit {status}\n'
    )
    app.write("bin/sqlldr", program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{app / 'bin'}:{os.environ['PATH']}")
    app.write("data/incoming/a.csv", "")
    loader = item(
        "sql_loader", SPECIFICATION.format("date 'DD'") + "\n<parameters>\nerrors = 9\n</parameters>"
    )
    result = app.imported(iterative(loader)).run()
    assert (result.ok, bool(result.warnings), app.folders()) == (status != 1, warns, {folder: ["a.csv"]})
    assert app.lines("seen") == [
        *(f"data={app / 'data/incoming/a.csv'}", "errors=9", 'userid=etl/"s3cret-word"@SALES'),
        *("LOAD DATA", "INTO TABLE scores", "append"),
        "fields terminated by \",\" (id, score date 'DD', file_id constant 1)",
    ]
    assert "s3cret-word" not in app.project.read("job.json")


def test_plsql_and_mail_pass_the_check(app):
    app.write(
        "conf/env.conf",
        "dsn = dbi:Oracle:host=db;sid=X\nadmin_email = a@x.example, b@x.example\nemail_sender = etl@x.example\n",
    )
    values = {"file": "%basename(filename)%", "said": "%message%", "note": "it's %table_name%"}
    parameters = "".join(
        f"<parameters>\nname = {key}\nvalue = {each}\n</parameters>\n" for key, each in values.items()
    )
    items = item("plsql", f"call = etl.note\n{parameters}"), item("validate", "email_alerts = c@x.example")
    project = app.imported(iterative(*items, config=scores(app)))
    assert project.check() == []
    call = "begin etl.note(file => ${dictionary.name}, said => $out.message, note => 'it''s ${table_name}'); end;"
    assert call in project.read("job.json")
    assert tomllib.loads(project.read("jobflow.toml"))["alerts"]["mail"]["to"] == "a@x.example, b@x.example"


@pytest.mark.parametrize(
    ("dsn", "connection"),
    [
        (
            "dbi:Pg:dbname=shop;host=db;port=5433;sslmode=require",
            {"url": "postgresql://db:5433/shop", "sslmode": "require"},
        ),
        ("DBI:mysql:shop:db:3307", {"url": "mysql://db:3307/shop"}),
        ("DBI:mysql:database=shop;host=db", {"url": "mysql://db/shop"}),
        ("dbi:Oracle://db/shop", {"url": "oracle://", "dsn": "//db/shop"}),
    ],
)
def test_a_dsn_becomes_a_connection_and_passwords_secrets(app, dsn, connection):
    app.write("conf/env.conf", f"dsn = {dsn}\nuser = etl\npassword = pa\\#ss-word\nallow_env_vars = 1\n")
    command = "command = echo %user% %password% %ftp_pass% ftp://me:in%2Fline@h/ > out"
    text = section("job", "serial", "ftp_pass = other-word", item("os", command))
    project = app.imported(text + section("call", "serial", "", item("plsql", "call = p")))
    login = {"user": "etl", "password": "${secret:DB_PASSWORD}"}
    assert json.loads(project.read("call.json"))["connections"] == {"db": connection | login}
    project.succeed()
    assert app.lines("out") == ["etl pa#ss-word other-word ftp://me:in%2Fline@h/"]
    assert not any(word in project.read("job.json") for word in ("ss-word", "other-word", "Fline"))


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (item("perl", "package = My::Code\nsub = tidy"), 13, "My::Code::tidy"),
        (item("scramble"), 13, 'custom plugin "scramble"'),
        (item("gzip", "level = 9"), 14, '"level" is unknown'),
        (item("gzip", "on_error = next"), 14, '"on_error" is none of'),
        (item("os", "command = a\ncommand = b"), 14, "two values"),
        (item("csv_loader"), 11, 'has no "table_name"'),
    ],
)
def test_what_cannot_be_converted_is_listed_and_fails_the_check(app, project, text, line, cause):
    done = project.cli("import", app.write("conf/jobs.conf", iterative(text)), "--out", ".")
    assert done.returncode == 1
    assert f"jobs.conf:{line}: not converted" in done.stdout + done.stderr
    [problem] = project.check()
    assert problem.code == "unconverted" and cause in problem.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<a>\n<process>\n</a>", "jobs.conf:3: </a> closes no block"),
        ("\n<a>\ntype = serial", "jobs.conf:2: <a> is never closed"),
        ("<a>\n</a", "jobs.conf:2: This is not a whole tag"),
        ("<<include jobs.conf>>", "include each other"),
        ("# Nothing.", "has no section"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(app, text, cause):
    with pytest.raises(JobflowError, match=cause):
        app.convert(text)


@pytest.mark.parametrize(("kind", "driver"), [("postgresql", "Pg"), ("mariadb", "mysql")])
def test_a_server_converts_the_loaded_text(app, project, request, kind, driver):
    database = Database(kind, request.getfixturevalue(f"{kind}_url"), project)
    zoneless = "datetime" if kind == "mariadb" else "timestamp"
    database.sql(f"CREATE TABLE t (id integer, price decimal(22,2), seen {zoneless}, file_id integer)")
    url = urlsplit(database.url)
    password = unquote(url.password).replace("#", "\\#")
    dsn = f"dbi:{driver}:database={url.path[1:]};host={url.hostname};port={url.port}"
    app.write("conf/env.conf", f"dsn = {dsn}\nuser = {url.username}\npassword = {password}\n")
    app.write("conf/control/t.ctl", "id N integer\nprice Y float\nseen Y date(%d/%m/%Y %H:%M)\n")
    app.write("data/incoming/a.csv", "+07,12345678901234567.89,02/01/2024 05:30\n8,,\n")
    app.imported(iterative(item("csv_loader"), config="table_name = t\ncontrolfile = t.ctl")).succeed()
    first = (7, Decimal("12345678901234567.89"), datetime(2024, 1, 2, 5, 30), 1)
    assert database.sql("SELECT * FROM t ORDER BY id") == [first, (8, None, None, 1)]


def test_validation_errors_are_mailed_and_still_fail_the_file(app, smtp):
    config = scores(app, "x,1")
    project = app.imported(
        iterative(item("validate", "email_alerts = a@x.example,b@x.example"), config=config)
    )
    assert "is not an integer" in project.fail(parameters={"mail_url": f"smtp://{HOST}:{smtp.port}"})
    [message] = smtp.messages
    assert (message["Subject"], smtp.recipients) == (
        "Error Validating a.csv",
        [["a@x.example", "b@x.example"]],
    )
    assert '"x" is not an integer' in message.get_content()
    assert app.folders() == {"fail": ["a.csv"]}


@pytest.mark.parametrize(("policy", "problems"), [("skip", 1), ("die", 0)])
def test_a_policy_that_etlp_ignores_must_be_settled(app, policy, problems):
    text = iterative(item("gzip")).replace("<config>", f"on_error = {policy}\n<config>")
    assert ["Move it into <config>" in each.todo for each in app.convert(text).problems] == [True] * problems


@pytest.mark.parametrize(
    ("count", "uses", "expected"), [(2000, 1, "more than 50 deep"), (40, 2, "grows past")]
)
def test_placeholders_have_limits(app, count, uses, expected):
    config = "".join(f"k{n} = {f'%k{n + 1}%' * uses}\n" for n in range(count))
    text = section("job", "serial", config, item("os", "command = true\ntimeout = %k0%"))
    assert expected in str(app.convert(text).problems[0])
