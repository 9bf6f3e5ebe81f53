import pytest

from tests.transformers.benches import MIXED, MIXED_ROWS, Bench, both_kinds

KEYS = ["a", "a", None, "b", "a", None, "c", "c", "c"]
RECORD = {"k": "string", "same": "long", "n": "integer"}
ROWS = [(key, None, n) for n, key in enumerate(KEYS)]


@both_kinds
@pytest.mark.parametrize("key", [["k"], "k;same"])
@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, [0, 2, 3, 6]),
        ({"memoryLimit": "0.2kB"}, [0, 2, 3, 6]),
        ({"keep": "last"}, [3, 4, 5, 8]),
        ({"keep": "unique"}, [3]),
        ({"noDupRecord": 2}, [0, 1, 2, 3, 5, 6, 7]),
        ({"noDupRecord": 2, "keep": "last"}, [1, 2, 3, 4, 5, 7, 8]),
        ({"sorted": True}, [0, 2, 3, 4, 5, 6]),
        ({"sorted": True, "keep": "unique"}, [2, 3, 4, 5]),
        ({"sorted": True, "keep": "last", "noDupRecord": 2}, [0, 1, 2, 3, 4, 5, 7, 8]),
        ({"dedupKey": [], "noDupRecord": 3}, [0, 1, 2]),
    ],
)
def test_what_is_kept(project, kind, key, settings, kept):
    dedup = {"type": "Dedup", "dedupKey": key} | settings
    bench = Bench(project, dedup, (RECORD, ROWS), outputs=["out", "duplicates"], kind=kind, size=2)
    assert bench.all_rows() == [[ROWS[n] for n in kept], [row for row in ROWS if row[2] not in kept]]


@pytest.mark.parametrize("rows", [MIXED_ROWS, []])
def test_any_type_and_empty_input(project, rows):
    assert Bench(project, {"type": "Dedup", "dedupKey": "d;p;b"}, (MIXED, rows * 2)).rows() == rows


def test_an_unknown_field(project):
    assert (
        'Did you mean "same"?' in Bench(project, {"type": "Dedup", "dedupKey": "sam"}, (RECORD, [])).problem()
    )
