"""The file components, through real jobs."""

import os
from datetime import UTC, datetime

import pytest

from tests.file_actions import run_job
from tests.servers.base import PASSWORD


@pytest.fixture(params=["local", "sftp", "basic_ftp"])
def place(request, new_place):
    return new_place(request.param)


START = {"a": "1", "b": "2", "d/a": "3", "d/s/c": "4", "e/": ""}
COPIES = [
    ("a", "n", {}, {"n": "1"}),
    ("a", "b", {}, {"b": "1"}),
    ("a", "d/s", {}, {"d/s/a": "1"}),
    ("a", "n/m/", {"makeParentDirs": True}, {"n/m/a": "1"}),
    ("a", "n/m", {"makeParentDirs": True}, {"n/m": "1"}),
    ("a", "b", {"overwrite": "never"}, {}),
    ("x*", "e", {"allowEmpty": True}, {}),
    (["a", "b"], "n/", {"makeParentDirs": True}, {"n/a": "1", "n/b": "2"}),
    ("d", "n/", {"recursive": True}, {"n/a": "3", "n/s/c": "4"}),
    ("e", "d", {"recursive": True}, {"d/e/": ""}),
]
REFUSALS = [
    ("x", "n/", {"makeParentDirs": True}, "No such file"),
    ("x*", "e", {}, "No file matches"),
    ("a", "n/", {}, "makeParentDirs"),
    ("a", "b/", {}, "Not a directory"),
    (["a", "b"], "n", {}, "not a folder"),
    ("a", "a", {}, "same file"),
    ("d/a", "d", {"overwrite": "never"}, "same file"),
    ("d", "d/s", {}, "inside it"),
    ("d", "a", {}, "a file"),
    (["a", "d/a"], "d", {}, "would be lost"),
]


def urls(place, paths):
    return place.url(paths) if isinstance(paths, str) else [place.url(path) for path in paths]


def send(act, kind, place, source, target, **settings):
    return act(kind, sourceURL=urls(place, source), targetURL=place.url(target), **settings)


@pytest.mark.parametrize(("source", "target", "settings", "added"), COPIES)
def test_copy(act, place, source, target, settings, added):
    place.fill(START)
    assert send(act, "CopyFiles", place, source, target, **settings).error is None
    assert place.tree() == START | added


@pytest.mark.parametrize(("source", "target", "settings", "message"), REFUSALS)
def test_refused_copies_and_moves_change_nothing(act, place, source, target, settings, message):
    place.fill(START)
    assert message in send(act, "CopyFiles", place, source, target, recursive=True, **settings).error
    assert message in send(act, "MoveFiles", place, source, target, **settings).error
    assert place.tree() == START


def test_folders_need_recursive_and_merge_only_in_a_copy(act, place):
    start = {"d/a": "1", "t/d/b": "2", "e/": ""}
    place.fill(start)
    assert "recursive" in send(act, "CopyFiles", place, "e", "t").error
    assert "not empty" in send(act, "MoveFiles", place, "d", "t").error
    assert send(act, "CopyFiles", place, "d", "t", recursive=True).error is None
    assert place.tree() == start | {"t/d/a": "1"}


def test_a_failed_source_does_not_stop_the_rest_and_no_name_is_used_twice(act, place):
    place.fill({"1/f": "1", "2/f": "2", "2/g": "3", "t/": ""})
    done = send(act, "MoveFiles", place, ["none", "*/f", "2/g"], "t", verboseOutput=True)
    assert [token["path"].rpartition("/")[2] for token in done.out] == ["f", "g"]
    assert len(done.failed) == 2 and "also goes to" in done.failed[1]["errorMessage"]
    assert place.tree() == {"1/": "", "2/f": "2", "t/f": "1", "t/g": "3"}


def test_update_moves_only_newer_files(act, place):
    place.fill({"s/new": "s", "s/same": "s", "t/new": "t", "t/same": "t"})
    for name in ("s/same", "t/same", "t/new"):
        os.utime(place.folder / name, (1e9, 1e9))
    assert send(act, "MoveFiles", place, "s/*", "t", overwrite="update").error is None
    assert place.tree() == {"s/same": "s", "t/new": "s", "t/same": "t"}


def test_a_tree_moves_through_every_kind_of_storage(act, new_place):
    tree = {"d/a": "1", "d/s/.b": "2", "d/e/": ""}
    here = new_place("local")
    here.fill(tree)
    for kind in ("sftp", "ftps", "basic_sftp", "ftp", "local", "local"):
        there = new_place(kind)
        assert act("MoveFiles", sourceURL=here.url("d"), targetURL=there.url()).error is None
        assert (here.tree(), there.tree()) == ({}, tree)
        here = there


def test_a_copy_follows_links_but_not_in_circles(act, new_place):
    place = new_place("local")
    place.fill({"d/": "", "other/f": "1"})
    (place.folder / "d/link").symlink_to("../other")
    (place.folder / "other/back").symlink_to("../d")
    assert "cannot be followed" in send(act, "CopyFiles", place, "d", "n", recursive=True).error
    assert (place.folder / "n/link/f").read_text() == "1"


def test_a_single_copy_reports_its_result(act, new_place):
    place = new_place("local")
    place.fill({"a b": "1", "t/": ""})
    (token,) = send(act, "CopyFiles", place, "a b", "t").out
    assert (token["resultURL"], token["path"]) == ((place.folder / "t/a b").as_uri(), place.url("t/a b"))


def test_list(act, place):
    place.fill(START)

    def names(path, **settings):
        return "".join(token["name"] for token in act("ListFiles", fileURL=place.url(path), **settings).out)

    assert names("") == "abde"
    assert names("", recursive=True) == "abdasce"
    assert names("d*") == "as"
    assert names("d", listDirectoryContents=False, recursive=True) == "d"
    assert names("x*") == ""
    (token,) = act("ListFiles", fileURL=place.url("a")).out
    assert (token["size"], token["isFile"], token["isDirectory"], token["isHidden"]) == (
        1,
        True,
        False,
        False,
    )
    assert "Not a directory" in act("ListFiles", fileURL=place.url("a/")).error
    assert "No such file" in act("ListFiles", fileURL=place.url("x")).error


def test_delete(act, place):
    place.fill(START)
    for path, message in [("e", "recursive"), ("x", "No such file"), ("a/", "Not a directory")]:
        assert message in act("DeleteFiles", fileURL=place.url(path)).error
    assert place.tree() == START
    assert act("DeleteFiles", fileURL=urls(place, ["x*", "a", "d"]), recursive=True).error is None
    assert place.tree() == {"b": "2", "e/": ""}


def test_delete_spares_the_project(act):
    assert "holds the project" in act("DeleteFiles", fileURL=".", recursive=True).error


def test_create(act, place):
    place.fill({"a": "1", "e/": ""})
    for path, settings in [("a", {"directory": True}), ("e", {}), ("n/f", {})]:
        assert "Cannot" in act("CreateFiles", fileURL=place.url(path), **settings).error
    created = urls(place, ["a", "e/", "n/f", "m/k/"])
    assert act("CreateFiles", fileURL=created, makeParentDirs=True).error is None
    assert act("CreateFiles", fileURL=place.url("a"), modifiedDate="2020-02-03 04:05:06").error is None
    assert place.tree() == {"a": "1", "e/": "", "n/f": "", "m/k/": ""}
    assert (place.folder / "a").stat().st_mtime == datetime(2020, 2, 3, 4, 5, 6, tzinfo=UTC).timestamp()


def test_encrypt_and_decrypt(act, place, tmp_path):
    text = "secret " * 200_000
    place.fill({"f": text})
    key = tmp_path / "keys/key"
    assert "createKey" in act("EncryptFiles", sourceURL=place.url("f"), keyFile=str(key)).error
    for _ in range(2):
        (token,) = act("EncryptFiles", sourceURL=place.url("f"), keyFile=str(key), createKey=True).out
    sealed = (place.folder / "f.enc").read_bytes()
    assert token["path"].endswith("/f.enc") and b"secret" not in sealed
    assert key.stat().st_mode & 0o777 == 0o600
    (place.folder / "f").unlink()

    def decrypt(content, key_text):
        (place.folder / "f.enc").write_bytes(content)
        return act("DecryptFiles", targetURL=place.url(), sourceURL=place.url("f.enc"), key=key_text).error

    for content, key_text in [(sealed, "0" * 32), (sealed[:-1], key.read_text()), (b"", key.read_text())]:
        assert "the key is wrong, or the file is cut short" in decrypt(content, key_text)
    assert "not a password" in decrypt(sealed, "hunter2")
    assert os.listdir(place.folder) == ["f.enc"]
    assert decrypt(sealed, key.read_text()) is None
    assert (place.folder / "f").read_text() == text


@pytest.mark.parametrize("named", [True, False])
def test_listed_files_are_fetched_one_by_one_and_no_password_is_kept(new_place, tmp_path, named):
    place = new_place("ftp")
    tree = {"r[1].csv": "1", "r1.csv": "2", "r*.csv": "3", "r?.csv": "4"}
    place.fill(tree)
    source = {"fileURL": "*", "connection": "partner"} if named else {"fileURL": place.url("*")}
    fetch = {"targetURL": "in/", "makeParentDirs": True, "inputMapping": "$out.0.sourceURL = $in.0.URL;"}
    job = {
        "version": 1,
        "kind": "jobflow",
        "connections": {"partner": place.server.connection(place.folder)} if named else {},
        "components": {"list": {"type": "ListFiles", **source}, "fetch": {"type": "MoveFiles", **fetch}},
        "edges": [{"from": "list", "to": "fetch"}],
    }
    result = run_job(tmp_path, job)
    assert result.ok, result.error
    assert {file.name: file.read_text() for file in (tmp_path / "in").iterdir()} == tree
    assert place.tree() == {}
    state = b"".join(file.read_bytes() for file in (tmp_path / ".jobflow").rglob("*") if file.is_file())
    assert b"r1.csv" in state and PASSWORD.encode() not in state and b"p%21w" not in state
