import base64
import gzip
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.servers.base import HOST
from tests.servers.http import run_web_server

PACKED = gzip.compress(b"id\n1\n")


class Handler(BaseHTTPRequestHandler):
    """It has no HEAD, like many applications."""

    def do_GET(self):
        login = self.headers["Authorization"] == f"Basic {base64.b64encode(b'me:s3cret').decode()}"
        code, headers, body = {
            "/cut": (200, {"Content-Length": "100"}, b"half"),
            "/cut-chunks": (200, {"Transfer-Encoding": "chunked"}, b"4\r\nhalf\r\n"),
            "/moved": (302, {"Location": "/there"}, b""),
            "/none": (404, {}, b"Not here"),
            "/broken": (500, {}, b"Sorry"),
            "/private/a%20b?v=1": (200 if login else 401, {}, b"mine"),
            "/encoded.csv": (200, {"Content-Encoding": "gzip"}, PACKED),
            "/a.csv.gz": (200, {"Content-Encoding": "gzip"}, PACKED),
        }.get(self.path, (200, {}, self.path.encode()))
        self.send_response(code)
        for pair in headers.items():
            self.send_header(*pair)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer((HOST, 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", HOST)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://{HOST}:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("target", "name", "content"),
    [
        ("/a%2Fb;c,*.csv?x=%2B+1&timeout=?", "b;c,*.csv", None),
        ("/%C5%BE%20%23%25%5B1%5D$(x)'?y", "ž #%[1]$(x)'", None),
        ("/moved", "moved", "/there"),
        ("/encoded.csv", "encoded.csv", "id\n1\n"),
    ],
)
def test_a_url_is_requested_as_written(act, site, new_place, target, name, content):
    here = new_place("local")
    [copied] = act("CopyFiles", sourceURL=site + target, targetURL=here.url()).out
    assert here.tree() == {name: content or target}
    assert copied["sourceURL"] == site + target


def test_a_reader_takes_a_url(project, site):
    read = {"type": "FlatFileReader", "fileURL": f"{site}/a.csv.gz"}
    write = {"type": "FlatFileWriter", "fileURL": "out.csv"}
    project.graph({"read": read, "write": write}, "read > write Row", records={"Row": {"id": "long"}})
    project.succeed()
    assert project.lines("out.csv") == ["id", "1"]


def test_queries_tell_files_apart(act, site):
    assert len({each["hash"] for each in act("HashFiles", fileURL=[f"{site}/f?1", f"{site}/f?2"]).out}) == 2


def test_an_archive_of_unknown_size(act, site, new_place):
    here = new_place("local")
    assert act("ExtractFiles", sourceURL=f"{site}/a.csv.gz", targetURL=here.url()).out
    assert here.tree() == {"a.csv": "id\n1\n"}


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("cut", "complete"),
        ("cut-chunks", "complete"),
        ("none", "No such"),
        ("broken", "500"),
        ("private/a%20b?v=1", "401"),
    ],
)
def test_a_failed_download_leaves_the_old_file(act, site, new_place, target, cause):
    (here := new_place("local")).fill({"f": "old"})
    assert cause in act("CopyFiles", sourceURL=f"{site}/{target}", targetURL=here.url("f")).error
    assert here.tree() == {"f": "old"}


def test_a_connection_logs_in(files, connections, site):
    connections["web"] = {"url": f"{site}/private", "user": "me", "password": "s3cret"}
    for location in (files.locate("a b?v=1", "web"), files.locate(f"{site}/private/a%20b?v=1")):
        with location.open_read(1) as stream:
            assert stream.read() == b"ine"


def test_writing_is_refused(act, site, new_place):
    (here := new_place("local")).fill({"f": "1"})
    assert "can only be read" in act("MoveFiles", sourceURL=here.url("f"), targetURL=f"{site}/f").error
    assert "can only be read" in act("DeleteFiles", fileURL=f"{site}/f").error
    assert here.tree() == {"f": "1"}


def test_a_body_of_unknown_size_goes_into_a_tar(project, site):
    project.job({"pack": {"type": "CompressFiles", "sourceURL": f"{site}/a.csv", "targetURL": "a.tar"}})
    project.succeed()
    with tarfile.open(project / "a.tar") as archive:
        assert archive.extractfile("a.csv").read() == b"/a.csv"


def test_https_needs_a_trusted_certificate(project, tmp_path):
    with run_web_server(tmp_path / "tls") as server:
        copy = {"type": "CopyFiles", "sourceURL": server.on("/a.csv", (200, "safe")), "targetURL": "a.csv"}
        project.job({"copy": copy})
        assert "certificate" in project.fail()
        assert server.requests == []
        project.job(
            {"copy": copy}, connections={"site": {"url": server.url(), "caFile": str(server.ca_file)}}
        )
        project.succeed()
    assert project.read("a.csv") == "safe"
