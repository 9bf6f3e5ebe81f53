import base64
import random
import resource
from functools import partial

import pytest

LIMIT = 5 << 20


@pytest.mark.parametrize(
    ("format", "message"),
    [
        ("FlatFile", "out: File too large"),
        ("Parquet", "out: File too large"),
        ("Spreadsheet", "Cannot write a scratch file in"),
    ],
)
def test_a_write_that_finds_no_room_says_where_and_leaves_the_old_file(project, format, message):
    rng = random.Random(1)
    project.write(
        "in.csv", b"\n".join([b"a", *(base64.b64encode(rng.randbytes(21_000)) for _ in range(250))])
    )
    project.write("folder/out", "old")
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "write": {"type": f"{format}Writer", "fileURL": "folder/out"},
    }
    project.graph(components, "read > write")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (LIMIT, LIMIT))
    assert message in project.cli("run", "job.json", preexec_fn=limit).stderr
    assert {path.name: path.read_text() for path in (project / "folder").iterdir()} == {"out": "old"}
