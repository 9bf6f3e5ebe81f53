"""Map and Filter on frames, row batches and tokens."""

import json
import subprocess
import sys

import polars as pl
import pytest

FRAMES = '''
import polars as pl
from jobflow.api import DataComponent, Port, Ports, Record


class Frames(DataComponent):
    """Two frames of 500 rows. Every 300th has a zero, and the 700th a null."""

    outputs = Ports(Port("out"))

    def check(self, check):
        check.provide("out", Record.of(id="integer", divisor="integer"))

    def process(self, stream):
        ids = list(range(1, 1001))
        divisors = [None if id == 700 else id % 300 for id in ids]
        frame = pl.DataFrame({"id": ids, "divisor": divisors}, schema={"id": pl.Int32, "divisor": pl.Int32})
        for part in frame.iter_slices(500):
            stream.send(part)
'''
ROWS = """
integer id = 0;
function integer generate() {
    $out.0.id = ++id;
    $out.0.divisor = id == 700 ? null : id % 300;
    return ALL;
}
"""
BAD = [300, 600, 700, 900]
GOOD = [id for id in range(1, 1001) if id not in BAD]
DIVIDE = "$out.0.id = $in.0.id; $out.0.share = -1000 / $in.0.divisor;"
SOURCES = {
    "frames": ("graph", {"type": "Frames"}),
    "rows": ("graph", {"type": "DataGenerator", "generate": ROWS, "recordsNumber": 1000}),
    "tokens": ("jobflow", {"type": "DataGenerator", "generate": ROWS, "recordsNumber": 1000}),
}
each_source = pytest.mark.parametrize("source", SOURCES)


def build(project, source, component, *ports):
    """Each of the ports writes a file of its name."""
    project.write("lib/frames.py", FRAMES)
    kind, first = SOURCES[source]
    sinks = {f"to_{port}": {"type": "ParquetWriter", "fileURL": f"{port}.parquet"} for port in ports}
    edges = [f"it:{port} > to_{port}" for port in ports]
    project.job({"source": first, "it": component, **sinks}, "source > it", *edges, kind=kind)


def written(project, port):
    return pl.read_parquet(project / f"{port}.parquet")


def mapping(transform):
    return {"type": "Map", "transform": transform}


@each_source
@pytest.mark.parametrize("extra", ["", "for (integer i = 0; i < 2; i++) {}"], ids=["straight", "loop"])
def test_failing_rows_of_a_map_go_to_its_error_port(project, source, extra):
    build(project, source, mapping(extra + DIVIDE), "out", "error")
    project.succeed()
    assert written(project, "out").rows() == [(id, -(1000 // (id % 300))) for id in GOOD]
    errors = written(project, "error")
    assert errors.columns == ["id", "divisor", "errorMessage"]
    assert errors["id"].to_list() == BAD
    assert errors["errorMessage"][0].startswith("In transform at job.json:")
    assert errors["errorMessage"][0].endswith("Division by zero in -1000 / $in.0.divisor.")
    assert "$in.0.divisor is null" in errors["errorMessage"][2]


@each_source
def test_failing_rows_of_a_filter_go_to_its_error_port(project, source):
    test = "$in.0.id == 5 ? null : 1000 / $in.0.divisor > 9"
    build(project, source, {"type": "Filter", "filterExpression": test}, "out", "rejected", "error")
    project.succeed()
    assert written(project, "out")["id"].to_list() == [id for id in GOOD if id % 300 <= 100 and id != 5]
    assert written(project, "rejected")["id"].to_list() == [id for id in GOOD if id % 300 > 100]
    assert written(project, "error")["id"].to_list() == [5, *BAD]


@pytest.mark.parametrize("source", ["frames", "rows"])
@pytest.mark.parametrize(
    "component",
    [mapping("$out.0.x = $in.0.divisor + 1;"), {"type": "Filter", "filterExpression": "$in.0.divisor >= 0"}],
    ids=["map", "filter"],
)
def test_without_an_error_port_the_first_failing_row_fails_the_graph(project, source, component):
    build(project, source, component, "out")
    error = project.fail()
    assert "Record 700: In " in error
    assert " at job.json:" in error
    assert not (project / "out.parquet").exists()


@each_source
def test_rows_are_routed_in_order_among_numbered_ports(project, source):
    transform = """
        if ($in.0.id % 10 == 0 && nvl($in.0.divisor, 0) != 0) return SKIP;
        $out.0.id = $in.0.id;
        $out.1.id = str2integer(($in.0.id % 7 == 0 ? "+" : "") + $in.0.id);
        if ($in.0.id % 3 == 0) return ALL;
        return $in.0.id % 3 - 1;
    """
    build(project, source, mapping(transform), "0", "1", "error")
    project.succeed()
    kept = [id for id in range(1, 1001) if id % 10 or id in BAD]
    assert written(project, "0")["id"].to_list() == [id for id in kept if id % 3 != 2]
    assert written(project, "1")["id"].to_list() == [id for id in kept if id % 3 != 1]
    assert written(project, "error").is_empty()


@each_source
@pytest.mark.parametrize(("code", "message"), [("STOP", "returned STOP"), ("4", "port 4, which is not")])
def test_no_error_port_takes_a_stop_or_a_wrong_port(project, source, code, message):
    build(project, source, mapping(f"$out.0.id = 1; if ($in.0.id == 650) return {code};"), "out", "error")
    assert message in project.fail()


def test_an_error_handler_takes_over_from_columns(project):
    transform = f"""
        integer failures = 0;
        function integer transform() {{ {DIVIDE} return ALL; }}
        function integer transformOnError(string message, string stack) {{
            $out.0.share = ++failures;
            return ALL;
        }}
    """
    build(project, "frames", mapping(transform), "out")
    project.succeed()
    assert written(project, "out").filter(pl.col("share") > 0).rows() == list(
        zip(BAD, range(1, 5), strict=True)
    )


@each_source
def test_a_field_that_may_not_be_null_must_be_assigned(project, source):
    build(project, source, mapping("if ($in.0.id != 640) $out.0.id = $in.0.id;"), "out", "error")
    job = json.loads(project.read("job.json"))
    job["records"] = {"Strict": {"id": {"type": "integer", "nullable": False}}}
    job["edges"][1]["record"] = "Strict"
    project.write("job.json", json.dumps(job))
    project.succeed()
    assert written(project, "out").height == 999
    assert written(project, "error")["id"].to_list() == [640]


def test_a_graph_without_frames_never_imports_polars(project):
    components = {
        "source": SOURCES["rows"][1],
        "keep": {"type": "Filter", "filterExpression": "$in.0.id > 5"},
        "map": mapping(DIVIDE),
        "trash": {"type": "Trash"},
    }
    project.graph(components, "source > keep > map > trash", "map:error > trash:1")
    script = "import sys, jobflow; assert jobflow.run('job.json').ok; assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=project.root, check=True)


def test_explain_says_how_each_mapping_runs(project):
    project.write("lib/frames.py", FRAMES)
    components = {
        "source": {"type": "Frames"},
        "keep": {"type": "Filter", "filterExpression": "$in.0.id > 5"},
        "stamp": mapping(["$out.0.id = $in.0.id;", "$out.0.luck = random();"]),
        "copy": mapping("$out.0.* = $in.0.*;"),
        "trash": {"type": "Trash"},
    }
    project.graph(components, "source > keep > stamp > copy > trash")
    lines = project.cli("check", "--explain", "job.json").stderr.splitlines()
    assert [line.partition(": ")[2] for line in lines[:3]] == [
        'Component "keep", setting "filterExpression": runs on columns.',
        'Component "stamp", setting "transform": runs row by row, because it uses random values: random()',
        'Component "copy", setting "transform": runs row by row, because "stamp" sends it rows.',
    ]
    stamp = json.loads(project.cli("check", "--explain", "--json", "job.json").stdout)["mappings"][1]
    assert stamp["runs"] == "rows"
    assert project.lines("job.json")[stamp["line"] - 1][stamp["column"] - 1 :].startswith("random()")
