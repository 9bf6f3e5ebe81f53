"""What every back end must do."""

import json
import random
from datetime import UTC, datetime

import pytest

from jobflow.errors import JobflowError
from jobflow.storage import Files, copy_file, in_flight, move_file, same_file
from tests.servers.base import PASSWORD
from tests.servers.places import SERVERS

NAMES = [
    "a b.csv",
    " lead",
    "r[1].csv",
    "q'\"$(x).txt",
    "žluť 漢.txt",
    "100%25.txt",
    "a*b?.txt",
    "-l",
    "#1;a&b=c",
]


on_a_disk = pytest.mark.parametrize("place", ["local", *SERVERS], indirect=True)


@pytest.fixture(params=["local", *SERVERS, "s3"])
def place(request, new_place):
    return new_place(request.param)


class Stop(Exception):
    pass


def write(location, data, **options):
    with location.open_write(**options) as stream:
        stream.write(data)


def read(location, offset=0):
    with location.open_read(offset) as stream:
        return stream.read()


def sealed(location, data, append=False):
    staged = location.stage(append=append)
    staged.stream.write(data)
    return json.loads(json.dumps(staged.seal()))


@pytest.mark.parametrize("size", [0, 1, 32768, 2_500_001])
def test_bytes_survive_a_round_trip(top, place, size):
    data = random.Random(size).randbytes(size)
    write(top / "f", data)
    assert place.read_bytes("f") == data
    assert read(top / "f") == data
    assert read(top / "f", size // 2) == data[size // 2 :]
    assert place.names() == ["f"]


def test_any_name_is_listed_and_found_again_by_its_url(pooled_files, top, place):
    for name in NAMES:
        write(top / name, name.encode())
    assert place.tree() == {name: name for name in NAMES}
    assert [child.name for child in top.children()] == sorted(NAMES)
    for child in top.children():
        (again,) = pooled_files.expand(child.url)
        assert read(again).decode() == child.name


def test_stat_and_listing_agree(top, place):
    place.fill({"f": "abc", "d/": "", ".hidden": ""})
    moment = datetime(2020, 2, 3, 4, 5, 6, tzinfo=UTC)
    (top / "f").touch(moment if place.folder else None)  # S3 keeps only the time of the upload.
    moment = moment if place.folder else (top / "f").stat().modified
    hidden, folder, file = top.children()
    for info in (file.listed, file.stat()):
        assert (info.name, info.size, info.modified, info.is_file) == ("f", 3, moment, True)
    assert folder.listed.is_directory and folder.stat().is_directory and hidden.name == ".hidden"
    assert (top / "none").stat() is None
    assert (top / "f" / "below").stat() is None


def test_a_failed_write_leaves_the_old_file(top, place):
    place.fill({"out.csv": "old"})
    with pytest.raises(Stop), (top / "out.csv").open_write() as stream:
        stream.write(b"x" * 200_000)
        assert [child.name for child in top.children()] == ["out.csv"]
        assert read(top / "out.csv") == b"old"
        raise Stop
    assert place.tree() == {"out.csv": "old"}


@on_a_disk
def test_a_replaced_file_keeps_its_permissions(top, place):
    place.fill({"f": "old"})
    (place.folder / "f").chmod(0o660)
    known = (top / "f").stat().permissions
    write(top / "f", b"new")
    assert place.tree() == {"f": "new"}
    assert known is None or (place.folder / "f").stat().st_mode & 0o777 == 0o660


def test_errors_name_the_place_without_the_password(top, place):
    place.fill({"d/": ""})
    for attempt, name in [
        (lambda: read(top / "none"), "none"),
        (lambda: read(top / "d"), "d"),
        (lambda: write(top / "d", b""), "d"),
        *([(lambda: write(top / "none" / "f", b""), "none/f")] if place.folder else []),  # S3 takes any key.
        ((top / "none").children, "none"),
        ((top / "none").delete, "none"),
    ]:
        with pytest.raises(JobflowError) as caught:
            attempt()
        assert f"{top}/{name}:" in str(caught.value)
        assert PASSWORD[:3] not in str(caught.value) and "p%21w" not in str(caught.value)
    assert place.tree() == {"d/": ""}


def test_folders(top, place):
    write(top / "a/b/f", b"1", make_dirs=True)
    (top / "a/c").mkdir()
    (top / "a/c").mkdir()
    (top / "a/b/f").rename(top / "a/b/g")
    assert [each.path.removeprefix(top.path) for each in top.walk()] == ["/a", "/a/b", "/a/b/g", "/a/c"]
    with pytest.raises(JobflowError, match="a file has that name"):
        (top / "a/b/g").mkdir()
    with pytest.raises(JobflowError):
        (top / "a").delete()
    (top / "a").delete(recursive=True)
    assert place.tree() == {}


@on_a_disk
def test_deleting_a_folder_does_not_follow_its_links(top, place):
    place.fill({"keep/f": "1", "d/": ""})
    (place.folder / "d/link").symlink_to("../keep")
    (top / "d").delete(recursive=True)
    assert place.tree() == {"keep/f": "1"}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.csv", [".h.csv", "r1.csv", "r[1].csv"]),
        ("r?.csv", ["r1.csv"]),
        ("r[1].*", ["r[1].csv"]),
        ("*/x.csv", ["a/x.csv", "b/x.csv"]),
        ("**/*.csv", ["a/x.csv", "b/x.csv"]),
        ("*/", ["a", "b"]),
        ("R*", []),
        ("none/*", []),
        ("r1.csv/*", []),
    ],
)
def test_wildcards(pooled_files, top, place, pattern, expected):
    place.fill(dict.fromkeys(["r1.csv", "r[1].csv", ".h.csv", "b/x.csv", "a/x.csv", "a/deep/x.csv"], ""))
    assert pooled_files.expand(place.url(pattern)) == [top / name for name in expected]


def test_an_existing_name_is_not_a_pattern(pooled_files, top, place):
    place.fill({"a*": "", "ab": ""})
    assert pooled_files.expand(place.url("a*")) == [top / "a*"]


def test_staged_writes_appear_when_published_and_only_once(pooled_files, top, place):
    place.fill({"whole": "old", "log": "1\n"})
    pendings = [
        sealed(top / "whole", b"new"),
        sealed(top / "log", b"2\n", True),
        sealed(top / "first", b"a", True),
    ]
    dropped = (top / "dropped").stage()
    dropped.stream.write(b"x")
    dropped.seal()
    dropped.discard()
    assert {child.name: read(child) for child in top.children()} == {"whole": b"old", "log": b"1\n"}
    assert sum(map(len, place.tree().values())) == len("old1\nnew2\na")
    for pending in pendings * 2:
        pooled_files.publish(pending)
    assert place.tree() == {"whole": "new", "log": "1\n2\n", "first": "a"}


@pytest.mark.parametrize("append", [False, True])
def test_a_staged_file_that_vanished_is_an_error(pooled_files, top, place, append):
    pending = sealed(top / "f", b"1", append)
    place.remove(pending["staged"])
    with pytest.raises(JobflowError):
        pooled_files.publish(pending)


@pytest.mark.parametrize(
    ("after_crash", "expected"),
    [
        ("", "id,1\nid,2\n"),
        ("id,1\ni", "id,1\nid,2\n"),
        ("id,1\nid,2\n", "id,1\nid,2\n"),
        ("id,9\n", "id,9\nid,1\nid,2\n"),
        ("id,1\nid,9\n", "id,1\nid,9\nid,2\n"),
        ("id,1\nid,2\nid,9\n", "id,1\nid,2\nid,9\n"),
    ],
)
def test_an_interrupted_append_is_completed(pooled_files, top, place, monkeypatch, after_crash, expected):
    place.fill({"log": "head\n"})
    pending = sealed(top / "log", b"id,1\nid,2\n", append=True)

    def crash(*_):
        raise Stop

    with monkeypatch.context() as patched, pytest.raises(Stop):
        patched.setattr("shutil.copyfileobj", crash)
        pooled_files.publish(pending)
    place.fill({"log": f"head\n{after_crash}"})
    pooled_files.publish(pending)
    assert place.tree() == {"log": f"head\n{expected}"}


def test_copy_reports_progress_and_can_be_cancelled(top, place):
    place.fill({"big": "x" * 1_500_000, "copy": "old"})

    def cancel(done, total):
        if done:
            raise Stop

    with pytest.raises(Stop):
        copy_file(top / "big", top / "copy", cancel)
    assert sorted(place.tree()) == ["big", "copy"] and read(top / "copy") == b"old"
    seen = []
    copy_file(top / "big", top / "copy", lambda *counts: seen.append(counts))
    assert (seen[0], seen[-1]) == ((0, 1_500_000), (1_500_000, 1_500_000))
    assert place.tree()["copy"] == place.tree()["big"]


def test_many_files_move_there_and_back(top, place, pooled_files, new_place):
    here = new_place("local")
    tree = {f"{number}.txt": str(number) for number in range(12)}
    here.fill(tree)
    local = pooled_files.locate(here.url())
    assert not any(in_flight(local.children(), lambda file: move_file(file, top / file.name)))
    assert (here.tree(), place.tree()) == ({}, tree)
    assert not any(in_flight(top.children(), lambda file: move_file(file, local / file.name)))
    assert (here.tree(), place.tree()) == (tree, {})


@on_a_disk
def test_a_move_onto_itself_by_another_route_loses_nothing(top, place):
    place.fill({"f": "1", "other/f": "2"})
    on_disk = Files(place.folder).locate("f")
    with pytest.raises(JobflowError, match="same file"):
        move_file(on_disk, top / "f")
    assert not same_file(on_disk, top / "other/f")
    assert place.tree() == {"f": "1", "other/f": "2"}
