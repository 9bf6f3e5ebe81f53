"""What only S3 has. The contract holds it to the rest."""

import random

import pytest

from jobflow.errors import JobflowError
from jobflow.storage import move_file
from tests.servers.base import PASSWORD


@pytest.fixture
def bucket(new_place):
    return new_place("s3")


def test_a_large_file_goes_in_parts_and_a_failed_one_leaves_none(files, bucket):
    data, target = random.Random(1).randbytes(9 << 20), files.locate(bucket.url("new/prefix/f"))

    def unfinished():
        return bucket.client.list_multipart_uploads(Bucket=bucket.name).get("Uploads", [])

    with pytest.raises(KeyError), target.open_write() as stream:
        stream.write(data)
        assert len(unfinished()) == 1
        raise KeyError
    assert unfinished() == bucket.names() == []
    with target.open_write() as stream:
        stream.write(data)
    assert bucket.read_bytes("new/prefix/f") == data


def test_a_named_connection_and_a_listed_url(files, connections, bucket):
    bucket.fill({"a": "1"})
    connections["lake"] = {"url": f"s3://{bucket.name}/top", **bucket.options}
    (listed,) = files.expand("*", "lake")
    assert listed.url == f"s3://{bucket.name}/top/a"
    move_file(files.locate(listed.url), files.locate("b", "lake"))
    assert bucket.tree() == {"b": "1"}


def test_a_missing_bucket_is_named(files, bucket):
    with pytest.raises(JobflowError, match="NoSuchBucket"):
        files.expand(bucket.url("*").replace(bucket.name, "absent"))


def test_a_folder_moves_and_the_secret_key_is_not_kept(project, bucket):
    bucket.fill({"d/a": "1", "d/s/b": "2"})
    project.job({"move": {"type": "MoveFiles", "sourceURL": bucket.url("d"), "targetURL": bucket.url("e")}})
    project.succeed()
    assert bucket.tree() == {"e/a": "1", "e/s/b": "2"}
    assert PASSWORD.encode() not in project.stored_bytes() and b"p%21w" not in project.stored_bytes()


def test_a_copy_does_not_leave_out_keys_that_no_path_can_name(project, bucket):
    bucket.fill({"d/a +%41&ž.csv": "1", "d//b": "2"})
    copy = {"type": "CopyFiles", "targetURL": "in/", "makeParentDirs": True, "recursive": True}
    project.job({"copy": copy | {"sourceURL": bucket.url("d")}})
    assert "no path can reach" in project.fail()
    project.job({"copy": copy | {"sourceURL": bucket.url("d/*.csv")}})
    project.succeed()
    assert project.read("in/a +%41&ž.csv") == "1"
