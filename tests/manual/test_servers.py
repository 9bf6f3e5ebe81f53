"""The examples that name a server. Each gets one on loopback in its place."""

import io
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from tests.components.test_openpgp import PHRASE, gpg  # noqa: F401
from tests.manual.pages import block, example, flow, jobflow, script, words_of
from tests.manual.test_data import sql
from tests.projects import wait_until
from tests.servers.base import HOST, PASSWORD, missing_server
from tests.servers.dask import running_cluster
from tests.servers.ftp import write_certificate
from tests.servers.smtp import run_mail_server
from tests.services.test_soap import ENVELOPES, WSDL

PARTNER = block("files", '"partner": {')
TRIGGERS = block("scheduling", '"triggers"')
CURRENT_DATABASE = {
    "type": "DatabaseReader",
    "connection": "sales",
    "sqlQuery": "select current_database() as name",
}


def database(url, name):
    """The swaps that lead an example's URL to a test database. It keeps the example's password."""
    parts = urlsplit(url)
    return {
        "postgresql://etl": f"postgresql://{parts.username}",
        f"db.example.com/{name}": url.rpartition("@")[2],
    }


@pytest.fixture
def postgresql(postgresql_url, secrets):
    import psycopg

    password = urlsplit(postgresql_url).password or "not-asked-for"
    secrets(SHOP=unquote(password), SALES_PASSWORD=unquote(password))
    with psycopg.connect(postgresql_url, autocommit=True) as connection:
        yield connection


@example(block("databases", '"DatabaseReader"'), block("databases", '"DatabaseExecute"'))
def test_a_copy_between_databases_and_a_procedure(project, shown, postgresql, postgresql_url):
    postgresql.execute("""
        create table orders (id bigint, total numeric(10,2), placed_at timestamptz);
        insert into orders values (1, 5, '2024-05-01'), (2, 9.5, '2024-06-02');
        create procedure close_day(day timestamptz, inout total numeric) language sql
          as 'select sum(orders.total) from orders where placed_at >= day'""")
    (project / "data").mkdir()
    job, day = shown[0].json(database(postgresql_url, "shop")), {"type": "date", "default": "2024-06-01"}
    for _ in range(2):
        flow(project, **job, parameters={"SINCE": day})
    assert sql("data/copy.db", "select id, total from orders") == [(2, 9.5)]

    call = shown[1].json() | {"outputMapping": "$out.0.total = $in.result.total;"}
    keys = {"connections": job["connections"], "parameters": {"DAY": day}}
    assert flow(project, {"call": call}, {}, ["call"], kind="jobflow", **keys) == ["9.50"]


@example(block("jobs", '"connections"'), block("jobs", "[profiles"))
def test_connections_and_profiles(project, shown, postgresql, postgresql_url):
    swaps, name = database(postgresql_url, "sales"), postgresql.info.dbname
    assert flow(project, {"read": CURRENT_DATABASE}, {}, ["read"], **shown[0].json(swaps)) == [name]

    project.write("jobflow.toml", shown[1].text(swaps | {"/srv/": f"{project.root}/srv/"}))
    project.graph(
        {"read": CURRENT_DATABASE, "write": {"type": "FlatFileWriter", "fileURL": "${OUT_DIR}/a"}},
        "read > write",
    )
    project.succeed(profile="production")
    assert project.lines("srv/exports/a") == ["name", name]


@pytest.fixture
def partner(sftp_server, secrets):
    """The example's connection, and the folder behind it."""
    folder, key = sftp_server.new_folder(), Path.home() / ".ssh/acme"
    key.parent.mkdir()
    shutil.copy(sftp_server.options["privateKey"], key)
    subprocess.run(
        ["ssh-keygen", "-qp", "-a", "1", "-N", "open sesame", "-f", key], check=True, capture_output=True
    )
    secrets(ACME_PASSPHRASE="open sesame")
    (folder / "inbox").mkdir()
    (folder / "inbox/a.csv").write_text("1\n")
    swaps = {"sftp://acme@files.example.com/outbox": sftp_server.bare_url(folder.name)}
    return PARTNER.json(swaps | {"SHA256:4Zr0...": sftp_server.options["hostKey"]})


@example(block("files", "WatchFiles"))
def test_watching_an_sftp_folder(project, shown, partner):
    wait = shown.json({"30s": "10ms"})["wait"] | {"mode": "first", "pollInterval": "10ms"}
    wait["outputMapping"] = "$out.0.name = $in.result.name;"
    assert flow(project, {"wait": wait}, {}, ["wait"], kind="jobflow", **partner) == ["a.csv"]


@example(block("files", "files.expand"))
def test_storage_from_python(project, shown, partner):
    work = "".join(
        f"        {line}\n" for line in ["files = step.files", *shown.text().splitlines(), "return {}"]
    )
    project.write(
        "own.py",
        f"import shutil\nfrom jobflow.api import Action\nclass Own(Action):\n    def work(self, step):\n{work}",
    )
    flow(project, {"own": {"type": "Own"}}, kind="jobflow", **partner)
    assert project.read("copies/a.csv") == "1\n"


@example(block("files", "s3://"))
def test_s3(project, shown, s3_server, secrets):
    secrets(LAKE=PASSWORD)
    s3_server.client.create_bucket(Bucket="manual")
    connections = shown.json({"s3://acme-lake": "s3://manual"})
    connections["lake"]["endpoint"] = s3_server.options["endpoint"]
    write = {"type": "FlatFileWriter", "connection": "lake", "fileURL": "a.csv"}
    flow(project, {"write": write}, {"write": ({"id": "long"}, "1")}, connections=connections)
    assert s3_server.client.get_object(Bucket="manual", Key="raw/a.csv")["Body"].read() == b"id\n1\n"


@example(block("archives", "openpgp"))
def test_openpgp_with_a_bank(project, shown, gpg, secrets):  # noqa: F811
    secrets(OUR_KEY=Path(gpg.key("ann.sec")).read_text(), OUR_PASSPHRASE=PHRASE)
    project.write("keys/bank.asc", gpg("--armor", "--export", "bob@").stdout)
    project.write(
        "in/statement.pgp", gpg("--sign", "-u", "bob@", "--encrypt", "-r", "ann@", data=b"theirs").stdout
    )
    project.write("out/pay.csv", "ours")
    flow(project, shown.json(), kind="jobflow")
    assert project.read("in/statement") == "theirs"
    opened = gpg("--status-fd=2", "--decrypt", data=(project / "out/pay.csv.gpg").read_bytes())
    assert opened.stdout == b"ours"
    assert re.search(rb"GOODSIG \w+ <ann@", opened.stderr)


@example(block("services", "bearerToken"))
def test_an_http_request(project, shown, web, secrets):
    secrets(API_TOKEN="token-1")
    web.on("/orders/a%20b", (404, "none"))
    get = shown.json({"https://api.example.com/": web.url()}) | {
        "outputMapping": "$out.0.code = $in.result.statusCode;"
    }
    assert flow(project, {"get": get}, {"get": ({"id": "string"}, "a b")}, ["get"], kind="jobflow") == ["404"]
    [request] = web.requests
    assert (request.path, request.headers["Authorization"]) == (
        "/orders/a%20b?expand=lines",
        "Bearer token-1",
    )


@example(block("services", "meta.next_cursor"))
def test_paging(project, shown, web):
    pages = {"data": [{"id": 1}], "meta": {"next_cursor": "c"}}, {"data": [{"id": 2}], "meta": {}}
    web.on("/orders", *((200, json.dumps(page)) for page in pages))
    flow(project, {"get": shown.json({"https://api.example.com/": web.url()})}, kind="jobflow")
    assert web.requests[-1].path == "/orders?limit=500&cursor=c"
    read = {"type": "JSONReader", "fileURL": "data-tmp/orders.jsonl", "records": "data"}
    assert flow(project, {"read": read}, {}, ["read"]) == ["1", "2"]


@example(block("services", "pageInfo"))
def test_paging_with_graphql(project, shown, web):
    pages = (
        {"nodes": [{"id": id}], "pageInfo": {"endCursor": f"c{id}", "hasNextPage": id < 2}} for id in (1, 2)
    )
    web.on("/graphql", *((200, json.dumps({"data": {"orders": page}})) for page in pages))
    flow(project, {"get": shown.json({"https://api.example.com/": web.url()})}, kind="jobflow")
    assert [json.loads(each.body).get("variables") for each in web.requests] == [None, {"after": "c1"}]


@example(block("services", "WebServiceClient"))
def test_soap(project, shown, web):
    told = '<Told xmlns="urn:w"><degrees>7</degrees><day>2024-06-01</day></Told>'
    address = web.on(
        "/soap", (200, f'<e:Envelope xmlns:e="{ENVELOPES["soap"]}"><e:Body>{told}</e:Body></e:Envelope>')
    )
    web.on("/weather", (200, WSDL.format(version="soap", address=address).replace(' maxOccurs="9"', "")))
    call = shown.json({"https://example.com/": web.url()})
    assert flow(
        project, {"call": call}, {"call": ({"city": "string"}, "Brno")}, ["call"], kind="jobflow"
    ) == ["7"]
    assert b">Brno<" in web.requests[-1].body


@example(block("services", "EmailSender"))
def test_mail(project, shown, secrets, tmp_path):
    secrets(MAIL_PASSWORD=PASSWORD)
    project.write("data-out/a.xlsx", b"\xff")
    with run_mail_server("starttls", tmp_path / "tls") as box:
        send = shown.json({"mail.example.com": HOST}) | box.settings | {"caFile": box.ca_file}
        flow(project, {"send": send}, kind="jobflow")
    assert (box.logins, box.recipients) == ([("etl@example.com", True)], [["sales@example.com"]])
    assert [part.get_filename() for part in box.messages[0].iter_attachments()] == ["a.xlsx"]


@example(block("alerts", "[alerts]"), block("alerts", "import Alert"))
def test_alerts(project, shown, smtp, web, secrets):
    secrets(CHAT_WEBHOOK=web.url())
    project.write("jobflow.toml", shown[0].text({'"mail.example.com"': f'"{HOST}"\nsmtpPort = {smtp.port}'}))
    project.job({"work": script("false")})
    project.fail(profile="production")
    shown[1].python()
    assert smtp.recipients == [["on-call@example.com"], ["ops@example.com"]]
    sent = [json.loads(request.body) for request in web.requests]
    assert [(each["event"], each["environment"]) for each in sent] == [
        ("failed", "production"),
        ("missed", "test"),
    ]


@example(block("parallel", "dask scheduler"), block("parallel", "[dask]"))
def test_dask(project, shown, tmp_path):
    """The cluster is the tests' own: the page's would listen on every interface."""
    pytest.importorskip("distributed")
    from distributed.cli import dask_worker

    certificate, key = write_certificate(tmp_path), tmp_path / "key.pem"
    project.job({"where": script('echo "$PPID" >> "$PROJECT_DIR/pids"')}, name="day.json")
    project.job({"day": {"type": "ExecuteJobflow", "jobURL": "day.json"}}, name="backfill.json")
    arguments = "--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key
    with running_cluster(tmp_path, "tls", arguments, count=1) as cluster:
        files = {
            "/etc/dask/ca.pem": certificate,
            "/etc/dask/client.pem": certificate,
            "/etc/dask/client.key": key,
        }
        project.write("jobflow.toml", shown[1].text({"tls://scheduler:8786": cluster.address} | files))
        _, worker, run = words_of(shown[0].text({"tcp://scheduler:8786": cluster.address}))
        assert dask_worker.main.make_context("worker", worker[2:]).params["scheduler"] == cluster.address
        jobflow(*run[1:])
        jobflow("run", "backfill.json")
        assert project.lines("pids") == [str(cluster.workers["worker-0"].pid)] * 2


@pytest.fixture
def triggered(project, secrets):
    secrets(ORDERS_HOOK="a-long-shared-secret")
    keys = {
        "parameters": {"DAYS": {"type": "integer", "default": 7}, "REGION": {"required": True}},
        "dictionary": {"orderId": {"type": "long", "input": True}},
    }
    keys["triggers"] = TRIGGERS.json()["triggers"]
    for trigger in keys["triggers"][:2]:
        trigger["parameters"] = trigger.get("parameters", {}) | {"REGION": "all"}
    project.job({"say": script('echo "$REGION" >> said')}, **TRIGGERS.json() | keys)


@example(block("scheduling", "jobflow schedule"))
def test_the_schedule(shown, triggered):
    listed, queried = shown.commands()
    assert "2024-03-10 03:00" in listed  # The clocks skip 2:30 that night.
    assert [job for job, _ in json.loads(queried)] == ["job.json"]


@example(
    block("server", "jobflow users add"),
    block("server", "curl"),
    block("scheduling", "curl"),
    block("pages", "#/runs"),
)
def test_calling_the_server(project, shown, triggered, serve, monkeypatch):
    if not shutil.which("curl"):
        missing_server("curl is not installed")
    accounts, start, hook, address = shown
    project.job({"say": script('echo "$DAY" > day')}, name="load.json", parameters={"DAY": ""})
    add_user, add_token = words_of(accounts.text())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a good password\n")))
    jobflow(*add_user[1:])
    monkeypatch.setenv("TOKEN", jobflow(*add_token[1:]).stdout.strip())
    monkeypatch.setenv("ORDERS_HOOK", "a-long-shared-secret")
    served = serve()
    assert (
        served.anonymous().post("/api/login", json={"name": "ada", "password": "a good password"}).is_success
    )

    run_id = json.loads(start.shell({"http://127.0.0.1:8470": served.url}))["runId"]
    assert (served.ended(run_id)["status"], project.read("day")) == ("FINISHED_OK", "2024-06-01\n")
    hook.shell({"https://etl.example.com:8470": served.url})
    wait_until(lambda: "eu" in project.lines("said"))

    filters = address.text({"http://127.0.0.1:8470/#": "/api"}).strip()
    accepted = {
        each["name"] for each in served.get("/api/openapi.json")["paths"]["/api/runs"]["get"]["parameters"]
    }
    assert set(re.findall(r"(\w+)=", filters)) <= accepted
    assert served.client().get(filters).json()["items"] == []


@example(block("server", "$ jobflow serve"))
def test_what_the_server_prints(project, shown):
    _, *expected = shown.written.replace("/srv/nightly", str(project.root)).removesuffix("...\n").splitlines()
    output = project.start("serve", "--port", 0).stdout
    for line in expected:
        assert re.sub(r"(?<=127\.0\.0\.1:)\d+", "8470", output.readline()).startswith(line)
