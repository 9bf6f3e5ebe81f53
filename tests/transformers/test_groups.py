"""Normalizer, Denormalizer and Rollup."""

import pytest

from tests.transformers.benches import MIXED, MIXED_ROWS, Bench, both_kinds

LETTERS = {"k": "string", "v": "string"}, list(zip(["b", "b", None, "a", "b", None], "123456", strict=True))
SPLIT = """
integer cleaned;
function integer count() { return length($in.0.items); }
function integer transform(integer idx) {
    $out.0.item = $in.0.items[idx];
    $out.0.cleaned = cleaned;
    return $out.0.item == "skip" ? SKIP : OK;
}
function void clean() { cleaned++; }
"""
JOIN = """
string all;
function integer append() { all += $in.0.v; return OK; }
function integer transform() { $out.0.k = $in.0.k; $out.0.all = all; return OK; }
function void clean() { all = ""; }
"""
ROLL = """
function void initGroup(Sums group) { group.text = "from " + $in.0.v + ":"; }
function boolean updateGroup(Sums group) { group.text += $in.0.v; group.seen++; return group.seen == 2; }
function boolean finishGroup(Sums group) { return $in.0.k != "a"; }
function integer updateTransform(integer counter, Sums group) {
    if (counter > 0) return SKIP;
    $out.1.second = $in.0.v;
    return 1;
}
function integer transform(integer counter, Sums group) {
    if (counter > 1) return SKIP;
    $out.0.text = counter == 0 ? group.text : $in.0.k;
    return OK;
}
"""
SUMS = {"Sums": {"text": "string", "seen": {"type": "integer", "default": 0}}}


@both_kinds
def test_normalizer(project, kind):
    given = {"items": "list[string]"}, [(["a", "skip", "b"],), ([],), (["c"],)]
    rows = Bench(project, {"type": "Normalizer", "normalize": SPLIT}, given, kind=kind).rows()
    assert rows == [("a", 0), ("b", 0), ("c", 2)]


def test_one_record_may_become_many_batches(project):
    code = "function integer count() { return 10000; } function integer transform(integer i) { $out.0.i = i; return ALL; }"
    rows = Bench(project, {"type": "Normalizer", "normalize": code}, ({"k": "long"}, [(1,)])).rows()
    assert rows == [(n,) for n in range(10_000)]


@both_kinds
@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({"key": "k"}, [("b", "125"), (None, "36"), ("a", "4")]),
        ({"key": "k", "memoryLimit": "0.01kB"}, [("b", "125"), (None, "36"), ("a", "4")]),
        ({"key": "k", "sorted": True}, [("b", "12"), (None, "3"), ("a", "4"), ("b", "5"), (None, "6")]),
        ({}, [(None, "123456")]),
        ({"groupSize": 4, "incompleteGroupAllowed": True}, [("a", "1234"), (None, "56")]),
    ],
)
def test_denormalizer(project, kind, settings, rows):
    assert (
        Bench(project, {"type": "Denormalizer", "denormalize": JOIN} | settings, LETTERS, kind=kind).rows()
        == rows
    )


def test_an_incomplete_group_fails(project):
    bench = Bench(project, {"type": "Denormalizer", "denormalize": JOIN, "groupSize": 4}, LETTERS)
    assert "The last group has 2 of 4 records" in bench.error()


@both_kinds
def test_rollup(project, kind):
    rollup = {"type": "Rollup", "transform": ROLL, "groupKey": "k", "groupAccumulator": "Sums"}
    bench = Bench(project, rollup, LETTERS, outputs=["0", "1"], kind=kind, records=SUMS)
    assert bench.all_rows() == [[("from 1:125",), ("b",), ("from 3:36",), (None,)], [("2",), ("6",)]]


COPY = "$out.0.* = $in.0.*; return ALL;"
COPYING = [
    {"type": "Normalizer", "normalize": f"function integer count() {{ return 1; }} function integer transform(integer i) {{ {COPY} }}"},
    {"type": "Denormalizer", "key": "k;d", "denormalize": f"function integer append() {{ return OK; }} function integer transform() {{ {COPY} }}"},
    {"type": "Rollup", "groupKey": "k", "transform": f"""
        function void initGroup(VoidMetadata g) {{}}
        function boolean updateGroup(VoidMetadata g) {{ return false; }}
        function boolean finishGroup(VoidMetadata g) {{ return true; }}
        function integer updateTransform(integer n, VoidMetadata g) {{ return SKIP; }}
        function integer transform(integer n, VoidMetadata g) {{ if (n > 0) return SKIP; {COPY} }}"""},
]  # fmt: skip


@both_kinds
@pytest.mark.parametrize("component", COPYING)
@pytest.mark.parametrize("rows", [MIXED_ROWS, []])
def test_any_type_and_empty_input(project, kind, component, rows):
    assert Bench(project, component, (MIXED, rows), kind=kind).rows() == rows


def test_stop_in_append_fails(project):
    component = {"type": "Denormalizer", "denormalize": JOIN.replace("v; return OK", "v; return STOP")}
    assert "denormalize returned STOP" in Bench(project, component, LETTERS).error()


@pytest.mark.parametrize(
    ("component", "said"),
    [
        ({"type": "Denormalizer", "denormalize": JOIN, "key": "kk"}, 'Did you mean "k"?'),
        ({"type": "Denormalizer", "denormalize": JOIN.replace("clean()", "clean(long n)")}, "must be declared as function void clean()"),
        ({"type": "Rollup", "transform": ROLL, "groupAccumulator": "Sum"}, 'Did you mean "Sums"?'),
        ({"type": "Rollup", "transform": ROLL.replace("finishGroup", "finish"), "groupAccumulator": "Sums"}, "finishGroup(Sums) is missing"),
    ],
)  # fmt: skip
def test_problems(project, component, said):
    assert said in Bench(project, component, LETTERS, outputs=["0", "1"], records=SUMS).problem()
