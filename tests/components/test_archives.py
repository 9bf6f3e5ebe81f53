"""CompressFiles, ExtractFiles and HashFiles, through real jobs."""

import gzip
import hashlib
import io
import random
import stat
import subprocess
import tarfile
import zipfile

import pytest

FORMATS = {"gzip": ".gz", "zip": ".zip", "tar": ".tar", "tar.gz": ".tar.gz"}
NOISE = random.Random(1).randbytes(30_000)


@pytest.fixture(params=["local", "sftp"])
def place(request, new_place):
    return new_place(request.param)


@pytest.fixture
def here(new_place):
    return new_place("local")


def archive(kind, entries):
    if kind == "gzip":
        return gzip.compress(b"".join(entries.values()))
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as out:
            for name, content in entries.items():
                out.writestr(name, content)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode="w:gz" if kind == "tar.gz" else "w") as out:
        for name, content in entries.items():
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(content)
            out.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def names(place):
    return sorted(str(path.relative_to(place.folder)) for path in place.folder.rglob("*"))


@pytest.mark.parametrize(("kind", "suffix"), FORMATS.items())
def test_a_file_is_replaced_by_its_archive_and_back(act, place, kind, suffix):
    place.fill({"a.csv": "1,2\n"})
    [packed] = act("CompressFiles", sourceURL=place.url("a.csv"), format=kind, replace=True).out
    assert names(place) == [packed["name"]] == [f"a.csv{suffix}"]
    [again] = act("CompressFiles", sourceURL=packed["resultURL"], format=kind, replace=True).out
    assert (again["path"], again["skippedCount"]) == (packed["path"], 1)
    [plain] = act("ExtractFiles", sourceURL=packed["resultURL"], replace=True).out
    [same] = act("ExtractFiles", sourceURL=plain["resultURL"], format=kind, replace=True).out
    assert place.tree() == {"a.csv": "1,2\n"}
    assert plain["name"] == "a.csv" and plain["path"] == same["path"] and same["path"].endswith("/a.csv")


@pytest.mark.parametrize("name", ["all.zip", "all.tar", "all.TGZ"])
def test_files_and_folders_go_into_one_archive(act, place, name):
    tree = {"a": "1", "d/b": "2", "d/s/ü": "3", "d/e/": ""}
    place.fill({f"in/{path}": text for path, text in tree.items()})
    [packed] = act("CompressFiles", sourceURL=place.url("in/*"), targetURL=place.url(name), replace=True).out
    assert (packed["name"], packed["fileCount"], names(place)) == (name, 3, [name, "in"])
    if name.endswith("zip"):
        assert zipfile.ZipFile(place.folder / name).read("d/s/ü") == b"3"
    else:
        assert subprocess.check_output(["tar", "-xOf", place.folder / name, "d/b"]) == b"2"
    [made] = act("ExtractFiles", sourceURL=place.url(name), targetURL=place.url("out"), replace=True).out
    assert (made["name"], made["fileCount"]) == ("out", 3)
    assert place.tree() == {"in/": ""} | {f"out/{path}": text for path, text in tree.items()}


def test_an_archive_among_its_sources_is_not_packed_into_itself(act, here):
    here.fill({"a": "1"})
    for _ in range(2):
        assert act("CompressFiles", sourceURL=here.url("*"), targetURL=here.url("all.zip")).out
        assert zipfile.ZipFile(here.folder / "all.zip").namelist() == ["a"]


def special(kind):
    info = tarfile.TarInfo("odd")
    info.type, info.linkname = kind, "good"
    return info


def zip_link():
    info = zipfile.ZipInfo("odd")
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


@pytest.mark.parametrize(
    ("kind", "entry", "cause"),
    [
        *(
            (kind, name, "outside")
            for kind in ("zip", "tar")
            for name in ("../x", "a/../../x", "{}/x", "..\\x")
        ),
        *(
            ("tar", special(kind), "link or a device")
            for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE)
        ),
        ("zip", zip_link(), "link or a device"),
        ("tar", "good/x", "twice"),
        ("zip", "link/x", "in the way"),
    ],
)
def test_nothing_lands_outside_the_target(act, here, kind, entry, cause):
    entry = entry.format(here.folder) if isinstance(entry, str) else entry
    here.fill({"out/": ""})
    (here.folder / "out/link").symlink_to("../elsewhere")
    (here.folder / "elsewhere").mkdir()
    (here.folder / f"a.{kind}").write_bytes(archive(kind, {"good": b"1", entry: b""}))
    before = names(here)
    assert (
        cause in act("ExtractFiles", sourceURL=here.url("a.*"), targetURL=here.url("out"), replace=True).error
    )
    assert names(here) == before


@pytest.mark.parametrize(("kind", "suffix"), FORMATS.items())
def test_a_damaged_archive_leaves_nothing_and_stays(act, here, kind, suffix):
    whole = archive(kind, {"one": b"1" * 512, "two": NOISE})
    flip = 1030 if kind == "tar" else len(whole) // 2
    flipped = whole[:flip] + bytes([whole[flip] ^ 1]) + whole[flip + 1 :]
    for content in (b"", b"plain text", whole[:1024], whole[:-3] if kind != "tar" else whole[:9000], flipped):
        (here.folder / f"a{suffix}").write_bytes(content)
        assert "cut short, damaged" in act("ExtractFiles", sourceURL=here.url("a*"), replace=True).error
        assert names(here) == [f"a{suffix}"]


@pytest.mark.parametrize(("kind", "suffix"), FORMATS.items())
def test_limits(act, here, kind, suffix):
    (here.folder / f"a{suffix}").write_bytes(archive(kind, {"x": bytes(600_000), "y": bytes(600_000)}))
    assert "maxSize" in act("ExtractFiles", sourceURL=here.url("a*"), maxSize="1MB").error
    if kind != "gzip":
        assert "maxEntries" in act("ExtractFiles", sourceURL=here.url("a*"), maxEntries=1).error
    assert names(here) == [f"a{suffix}"]
    assert act("ExtractFiles", sourceURL=here.url("a*"), maxSize="2MB", maxEntries=2).out


def test_an_archive_stays_while_overwrite_keeps_an_entry_out(act, here):
    here.fill({"x": "old"})
    (here.folder / "a.zip").write_bytes(archive("zip", {"x": b"new", "y": b"new"}))
    assert act("ExtractFiles", sourceURL=here.url("a.zip"), overwrite="never", replace=True).out
    assert names(here) == ["a.zip", "x", "y"] and (here.folder / "x").read_text() == "old"


def test_two_archives_do_not_overwrite_each_other(act, here):
    for name in "ab":
        (here.folder / f"{name}.zip").write_bytes(archive("zip", {"x": name.encode()}))
    assert "would be lost" in act("ExtractFiles", sourceURL=here.url("*.zip"), replace=True).error
    kept = {(here.folder / "x").read_bytes(), zipfile.ZipFile(next(here.folder.glob("*.zip"))).read("x")}
    assert kept == {b"a", b"b"}


@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha256", "sha512"])
def test_each_file_gets_a_hash(act, here, algorithm):
    here.fill({"a": "1", "b": ""})
    sent = act("HashFiles", fileURL=here.url("*"), algorithm=algorithm).out
    wanted = [(name, hashlib.new(algorithm, text).hexdigest()) for name, text in (("a", b"1"), ("b", b""))]
    assert [(token["name"], token["hash"]) for token in sent] == wanted


def test_an_expected_hash(act, place):
    place.fill({"a": "1"})
    right = hashlib.sha256(b"1").hexdigest()
    assert act("HashFiles", fileURL=place.url("a"), expectedHash=f"{right.upper()}  a\n").out[0]["size"] == 1
    for wrong in ("0" * 64, ""):
        assert right in act("HashFiles", fileURL=place.url("a"), expectedHash=wrong).error
    assert "No file matches" in act("HashFiles", fileURL=place.url("x*")).error


def test_a_zip_whose_directory_hides_entries_is_damaged(act, here):
    content = bytearray(archive("zip", {"one": b"1", "two": b"2"}))
    content[content.index(b"PK\1\2") + 33] ^= 1  # The length of the first entry's comment.
    (here.folder / "a.zip").write_bytes(content)
    assert "cut short, damaged" in act("ExtractFiles", sourceURL=here.url("a.zip"), replace=True).error
    assert names(here) == ["a.zip"]


def test_a_zip_from_macos_keeps_the_letters_of_its_names(act, here):
    (here.folder / "a.zip").write_bytes(archive("zip", {"..ber": b"1"}).replace(b"..ber", "über".encode()))
    assert act("ExtractFiles", sourceURL=here.url("a.zip"), replace=True).out
    assert names(here) == ["über"]
