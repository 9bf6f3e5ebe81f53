import base64
import gzip
import hashlib
import json
import re
import signal
import time

import pytest

from jobflow import JobflowError
from tests.projects import wait_until
from tests.runtime.parts import SEEN, count, keep
from tests.servers.base import PASSWORD
from tests.servers.http import run_web_server

RETRY = {"attempts": 3, "delay": "1ms"}


def request(url, **settings):
    return {"type": "HTTPConnector", "url": url, **settings}


def call(project, url, expression="$in.0.content", port="out", **settings):
    project.job(
        {"get": request(url, **settings), "keep": keep(expression)}, f"get:{port} > keep", dictionary=SEEN
    )
    return project.succeed()["seen"][0]


def failure(project, url, **settings):
    project.job({"get": request(url, **settings)})
    return project.fail()


def test_mapped_requests_share_a_connection_and_nothing_else(project, web):
    mapping = (
        f'$out.0.URL = "{web.url("/items/*{i}?a=1")}"; $out.0.requestParameters["q"] = "a&b " + $in.0.i;'
        'if ($in.0.i == 0) { $out.0.additionalHTTPHeaders["X-First"] = "1"; $out.0.headers["X-Also"] = "2"; }'
    )
    get = {"type": "HTTPConnector", "inputMapping": mapping, "headers": {"X-Fixed": "f"}}
    web.on(
        "/items/0",
        (200, "žluť".encode("cp1250"), {"Content-Type": "text/plain; charset=cp1250", "Set-Cookie": "a=b"}),
    )
    project.job(
        {"n": count(2), "get": get, "keep": keep("$in.0.content + $in.0.statusCode")},
        "n > get > keep",
        dictionary=SEEN,
    )
    assert project.succeed() == {"seen": ["žluť200", "ok200"]}
    first, second = web.requests
    assert [first.path, second.path] == ["/items/0?a=1&q=a%26b%200", "/items/1?a=1&q=a%26b%201"]
    names = ("X-Fixed", "X-First", "X-Also", "Cookie")
    assert [[each.headers[name] for name in names] for each in web.requests] == [
        ["f", "1", "2", None],
        ["f", None, None, None],
    ]
    assert first.client_port == second.client_port


def test_an_error_status_fails_with_its_body_unless_accepted(project, web):
    url = web.on("/gone", (404, b"no such thing \xff"))
    assert "404 Not Found: no such thing" in failure(project, url, retry=RETRY)
    assert len(web.requests) == 1
    assert call(project, url, '$in.0.statusCode + ":" + left($in.0.content, 2)', "error") == "404:no"
    project.write("kept", "old")
    assert call(project, url, "$in.0.statusCode", acceptStatus=[404], outFileUrl="kept") == "404"
    assert project.read("kept") == "old"


def test_retry_waits_as_long_as_the_server_asks(project, web):
    url = web.on("/", (429, "", {"Retry-After": "1"}), (503, ""), (200, "done"))
    started = time.monotonic()
    assert call(project, url, requestMethod="post", retry=RETRY) == "done"
    assert time.monotonic() - started >= 1
    url = web.on("/", (503, "", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    assert "too long to retry" in failure(project, url, retry=RETRY)
    assert len(web.requests) == 4


def test_bodies_stream_from_and_to_any_storage(project, web, ftp_server):
    data, folder = bytes(range(256)) * 4000, ftp_server.new_folder()
    (folder / "in.bin").write_bytes(data)
    source, target = (ftp_server.url(f"{folder.name}/{name}") for name in ("in.bin", "out.bin"))
    url = web.on("/old", (307, "", {"Location": "/echo"}))
    web.on("/echo", lambda request: (200, request.body))
    call(project, url, requestMethod="PUT", inFileUrl=source, outFileUrl=target, maxContentSize="1KB")
    assert (folder / "out.bin").read_bytes() == data
    assert "larger than" in failure(project, url, requestMethod="PUT", inFileUrl=source, maxContentSize="1KB")
    project.write('a"b.csv', "x,y")
    files = {"f": 'a"b.csv', "g": source}
    path = call(
        project,
        url,
        "$in.0.outputFilePath",
        requestMethod="POST",
        multipartFiles=files,
        multipartEntities={"t": "v"},
        responseAsFileName=True,
    )
    sent = (project / path).read_bytes()
    assert all(part in sent for part in (data, b'filename="a%22b.csv"', b'name="t"\r\n\r\nv'))


def test_a_cut_off_download_leaves_no_file(project, web):
    url = web.on("/", (200, "half", {"Content-Length": 100, "Connection": "close"}))
    assert "failed" in failure(project, url, outFileUrl="out.txt")
    assert sorted(path.name for path in project.root.iterdir()) == [".jobflow", "job.json"]


@pytest.mark.parametrize("method", ["Digest", "any"])
def test_digest_authentication(project, web, method):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def answer(request):
        given = dict(re.findall(r'(\w+)="([^"]*)"', request.headers["Authorization"] or ""))
        if given.get("response") == md5(md5("me", "r", PASSWORD), "n", md5("GET", "/")):
            return 200, "in"
        return 401, "", {"WWW-Authenticate": 'Digest realm="r", nonce="n"'}

    assert (
        call(project, web.on("/", answer), username="me", password=PASSWORD, authenticationMethod=method)
        == "in"
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"bearerToken": "tok-12345"},
        {"headers": {"Authorization": "Bearer tok-12345"}},
        {"rawHeaders": ["Authorization: Bearer tok-12345"]},
        {"inputMapping": '$out.0.additionalHTTPHeaders["Authorization"] = "Bearer tok-12345";'},
        {"inputMapping": '$out.0.headers["X-Api-Key"] = "tok-" + 12345;'},
        {"username": "me", "password": "tok-12345"},
    ],
)
def test_credentials_reach_only_their_own_server(project, web, settings):
    def credentials(request):
        return request.headers["Authorization"] or request.headers["X-Api-Key"]

    with run_web_server() as other:
        web.on("/next", lambda request: (302, "", {"Location": other.url()}))
        other.on("/", lambda request: (200, credentials(web.requests[1])))
        call(project, web.on("/", (302, "", {"Location": "/next"})), **settings)
        assert credentials(other.requests[0]) is None
    sent = credentials(web.requests[1]).split()[-1]
    assert sent in ("tok-12345", base64.b64encode(b"me:tok-12345").decode())
    assert sent.encode() not in project.stored_bytes()


def test_an_oauth_token_is_shared_renewed_and_never_stored(project, web):
    token_url = web.on(
        "/token", *((200, json.dumps({"access_token": f"issued-{n}", "expires_in": 3600})) for n in "ab")
    )
    url = web.on(
        "/", (200, ""), (401, ""), lambda request: (200, request.headers["Authorization"].split()[1])
    )
    project.job(
        {"n": count(3), "get": request(url, tokenURL=token_url, clientId="c", clientSecret=PASSWORD)},
        "n > get",
    )
    project.succeed()
    assert [each.headers["Authorization"][-1] for each in web.requests if each.path == "/"] == list("aabb")
    assert web.requests[0].body == b"grant_type=client_credentials"
    assert b"issued-" not in project.stored_bytes()


def test_certificates_are_verified(project, tmp_path):
    with run_web_server(tmp_path / "tls") as server:
        assert "not trusted" in failure(project, server.url())
        assert call(project, server.url(), caFile=server.ca_file) == "ok"


def test_bad_requests_are_refused_before_they_are_sent(project, web):
    assert "line break" in failure(project, web.url(), headers={"X": "a\r\nY: b"})
    assert "not a valid URL" in failure(project, "no address")
    assert "makeDirs" in failure(project, web.url(), outFileUrl="missing/out.txt")
    assert web.requests == []


def test_a_moved_post_is_not_turned_into_a_get(project, web):
    assert "It points to" in failure(
        project, web.on("/", (301, "", {"Location": "/new"})), requestMethod="POST"
    )


def test_a_silent_server_does_not_hang_the_job(project, web, monkeypatch):
    monkeypatch.setattr("jobflow_components.services.limits.SILENCE_SECONDS", 0.1)
    assert "no answer in time" in failure(project, web.on("/", web.stall))
    web.on("/", (200, ""))
    assert project.resume().ok


@pytest.mark.parametrize("kind", ["jobflow", "graph"])
@pytest.mark.parametrize(("choice", "total"), [("skip", 1), ("rerun", 2)])
def test_a_post_that_timed_out_is_in_doubt(project, web, kind, choice, total):
    url = web.on("/", web.stall, (200, ""))
    project.job({"post": request(url, requestMethod="POST", timeout="300ms", retry=RETRY)}, kind=kind)
    assert "timeout" in project.fail()
    with pytest.raises(JobflowError, match="in doubt"):
        project.resume()
    assert project.resume(in_doubt=choice).ok
    assert len(web.requests) == total


def test_a_post_that_was_stopped_is_in_doubt(project, web):
    project.job({"post": request(web.on("/", web.stall), requestMethod="POST", timeout="2s")})
    process = project.start("run", "job.json")
    wait_until(lambda: web.requests)
    process.send_signal(signal.SIGTERM)
    process.wait()
    with pytest.raises(JobflowError, match="in doubt"):
        project.resume()


def test_a_job_test_reaches_only_the_servers_that_it_allows(project, web):
    with run_web_server() as other:
        project.job({"get": request(web.on("/", (302, "", {"Location": other.url()})))})
        for allowed in ([], [web.url()]):
            project.write("job.test.json", json.dumps({"allow": allowed}))
            done = project.cli("test")
            assert "outside the test" in done.stdout + done.stderr
            assert (len(web.requests), other.requests) == (len(allowed), [])


def test_prose_about_authorization_is_not_masked(project, web):
    text = "Authorization: token expired. Authorization token missing"
    assert call(project, web.on("/", (200, text))) == text


@pytest.mark.parametrize("delay", [0, "0.001, 0", [0.001]])
def test_retries_as_cloverdx_writes_them(project, web, delay):
    url = web.on("/", (503, ""))
    assert "503" in failure(project, url, retryCount=3, retryDelay=delay)
    assert len(web.requests) == 4
    project.job({"get": request(url, retryCount=1, retryDelay="soon")})
    assert project.check()


@pytest.mark.parametrize("code", [502, 504])
def test_a_post_that_a_gateway_gave_up_on_is_in_doubt(project, web, code):
    assert "may have taken effect" in failure(
        project, web.on("/", (code, "")), requestMethod="POST", retry=RETRY
    )
    assert len(web.requests) == 1


def test_a_gzip_body_is_read_to_its_end(project, web):
    body, encoded = gzip.compress(b"one ") + gzip.compress(b"two"), {"Content-Encoding": "gzip"}
    url = web.on("/", (200, body, encoded))
    assert call(project, url) == "one two"
    project.job({"copy": {"type": "CopyFiles", "sourceURL": url, "targetURL": "f"}})
    project.succeed()
    web.on("/", (200, body[:-9], encoded))
    assert "cut short" in project.fail() and project.read("f") == "one two"
    assert "cut short" in failure(project, url)
