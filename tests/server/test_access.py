import json
import re
import signal
import sqlite3
import ssl
from contextlib import closing

from tests.server.serving import PASSWORD
from tests.servers.ftp import write_certificate

OPEN_TO_ALL = {"GET /health", "GET /login", "POST /api/login"}
# Every other route that changes something is an admin's.
FOR_VIEWERS = re.compile(r"GET /api/(?!users|tokens).*|POST /api/logout|PUT /api/me/password")
FOR_OPERATORS = re.compile(r"\w+ /api/(runs|queue).*")
OWN_RULES = re.compile(r"\w+ /api/(?!jobs|runs|queue|users|tokens|me|log|files|audit|project|openapi).*")


def log_in(client, name, password=PASSWORD):
    return client.post("/api/login", json={"name": name, "password": password})


def test_every_route_needs_its_role(serve):
    server = serve()
    paths = server.get("/api/openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert len(routes) > 30
    clients = [server.anonymous(), server.client("viewer"), server.client("operator")]
    for route in sorted(routes - OPEN_TO_ALL):
        method, path = re.sub(r"\{\w+\}", "1", route).split()
        nobody, viewer, operator = (each.request(method, path, json={}).status_code for each in clients)
        assert nobody == 401, route
        if not OWN_RULES.fullmatch(route) and not route.startswith("GET /api/jobs/"):
            assert (viewer != 403) == bool(FOR_VIEWERS.fullmatch(route)), route
            assert (operator != 403) == bool(
                FOR_VIEWERS.fullmatch(route) or FOR_OPERATORS.fullmatch(route)
            ), route
    assert server.anonymous().get("/health").json() == {"status": "ok"}
    assert server.errors() == ""


def test_the_link_works_once_and_an_admin_manages_users(project, serve):
    server = serve()
    admin, late, ada = server.anonymous(), server.anonymous(), server.anonymous()
    cookie = admin.get(server.link).headers["set-cookie"].lower()
    assert all(part in cookie for part in ("httponly", "samesite=strict", "max-age=43200"))
    assert admin.get("/api/me").json()["role"] == "admin"
    assert late.get(server.link).headers["location"] == "/login?link=used"
    assert late.get("/api/me").status_code == 401

    new = {"name": "ada", "role": "viewer", "password": PASSWORD}
    assert admin.post("/api/users", json=new | {"password": "short"}).status_code == 422
    assert PASSWORD not in admin.post("/api/users", json={"password": PASSWORD}).text
    assert admin.post("/api/users", json=new).status_code == 201
    assert log_in(ada, "Ada").json() == {"name": "ada", "role": "viewer", "kind": "user"}
    assert ada.get("/api/audit").json()["items"] == []
    admin.patch("/api/users/ada", json={"role": "operator"})
    assert ada.get("/api/me").json()["role"] == "operator"

    late.cookies = dict(ada.cookies)
    change = {"current": PASSWORD, "password": "another password"}
    assert ada.put("/api/me/password", json=change | {"current": "wrong"}).status_code == 422
    assert ada.put("/api/me/password", json=change).status_code == 204
    assert (ada.get("/api/me").status_code, late.get("/api/me").status_code) == (200, 401)
    admin.delete("/api/users/ada")
    assert ada.get("/api/me").status_code == 401

    token = admin.post("/api/tokens", json={"name": "ci", "role": "viewer"}).json()["token"]
    robot = server.anonymous(headers={"Authorization": f"Bearer {token}"})
    assert robot.get("/api/me").json()["name"] == "token ci"
    assert token not in admin.get("/api/tokens").text
    admin.delete("/api/tokens/ci")
    assert robot.get("/api/me").status_code == 401

    actions = [each["action"] for each in admin.get("/api/audit").json()["items"]][::-1]
    assert actions == [
        "login",
        "add-user",
        "login",
        "set-role",
        "set-password",
        "remove-user",
        "add-token",
        "revoke-token",
    ]
    late.cookies = cookies = dict(admin.cookies)
    assert not any(each.encode() in project.stored_bytes() for each in (PASSWORD, token, *cookies.values()))
    assert admin.post("/api/logout").status_code == 204
    assert late.get("/api/me").status_code == 401
    assert {path.stat().st_mode & 0o777 for path in (project / ".jobflow").glob("server.sqlite*")} == {0o600}


def test_users_from_the_command_line_expiry_and_throttling(project, serve, tmp_path):
    with project.write("password", f"{PASSWORD}\n").open() as typed:
        assert project.cli("users", "add", "ada", "--role", "admin", stdin=typed).returncode == 0
    token = project.cli("tokens", "add", "ci").stdout.strip()
    assert json.loads(project.cli("users", "list", "--json").stdout) == [{"name": "ada", "role": "admin"}]
    assert 'no user "bob"' in project.cli("users", "remove", "bob").stderr
    server = serve()
    client = server.anonymous()
    assert client.get("/api/me", headers={"Authorization": f"Bearer {token}"}).json()["role"] == "viewer"
    assert log_in(client, "ada").status_code == 200
    assert client.delete("/api/users/ada").status_code == 409

    assert project.cli("backup", "--server", tmp_path / "copy").returncode == 0
    assert (tmp_path / "copy").stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(tmp_path / "copy")) as copy:
        assert copy.execute("SELECT name FROM users").fetchall() == [("ada",)]
    with closing(sqlite3.connect(project / ".jobflow/server.sqlite")) as database, database:
        database.execute("UPDATE sessions SET expire_time = expire_time - 43201")
    assert client.get("/api/me").status_code == 401

    assert [log_in(client, "ada", "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert 0 < int(log_in(client, "ada").headers["retry-after"]) <= 300


def test_hosts_origins_sizes_and_headers(serve):
    server = serve("--allow-host", "etl.example", "--insecure-http")
    client = server.client()
    for host, expected in {
        "etl.example:1": 200,
        "LOCALHOST": 200,
        "[::1]:8": 200,
        "other.example": 400,
        "[": 400,
    }.items():
        assert client.get("/health", headers={"Host": host}).status_code == expected, host
    for headers in (
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert client.post("/api/jobs", json={"path": "a.json"}, headers=headers).status_code == 403
    assert (
        client.post("/api/jobs", json={"path": "a.json"}, headers={"Origin": server.url}).status_code == 201
    )

    as_json = {"Content-Type": "application/json"}
    assert client.post("/api/login", content=bytes((1 << 20) + 1), headers=as_json).status_code == 413
    assert client.post("/api/login", content=iter([bytes(1 << 19)] * 3), headers=as_json).status_code == 413
    for body in (b"{", b"[" * 100_000, b'{"name": "\\ud800", "password": "\\ud800"}', b"\xff"):
        assert client.post("/api/login", content=body, headers=as_json).status_code in (400, 422)
    for path in ("/", "/health", "/api/absent", "/%2e%2e/app.py", "/assets/%2e%2e/%2e%2e/app.py", "/a%00"):
        response = server.anonymous().get(path)
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert response.headers["x-content-type-options"] == "nosniff"
        assert "create_app" not in response.text
    assert server.errors().splitlines() == [
        "WARNING: there is no TLS. Whoever can watch the network can take over this server."
    ]


def test_tls_and_one_server_at_a_time(project, serve, tmp_path):
    certificate = write_certificate(tmp_path)
    assert "Cannot use" in project.cli("serve", "--port", 0, "--cert", certificate).stderr
    trust = ssl.create_default_context(cafile=certificate)
    server = serve("--cert", certificate, "--key", tmp_path / "key.pem", verify=trust)
    assert server.link.startswith("https://127.0.0.1:")
    with server.anonymous() as client:
        assert "Secure" in client.get(server.link).headers["set-cookie"]
    second = project.cli("serve", "--port", 0)
    assert (second.returncode, server.url in second.stderr) == (2, True)
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait() == 0


def test_it_refuses_plain_http_beyond_loopback(project):
    refused = project.cli("serve", "--host", "0.0.0.0", "--port", 0)
    assert (refused.returncode, "--cert" in refused.stderr) == (2, True)


def test_the_pages_need_no_login_and_load_nothing_from_elsewhere(serve):
    client = serve().anonymous()
    index = client.get("/").raise_for_status().text
    assert client.get("/login").text == index
    links = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', index)
    assert links
    for link in links:
        assert "//" not in link
        assert "html" not in client.get(link).raise_for_status().headers["content-type"]
    assert client.get("/assets/absent.js").status_code == 404
