import random
from itertools import combinations
from xml.etree import ElementTree

from jobflow.diagram.geometry import Box, Geometry
from jobflow.diagram.layout import layered
from jobflow.diagram.mermaid import as_mermaid
from jobflow.diagram.sheets import sheets_of_job
from jobflow.diagram.svg import as_svg
from jobflow.model.loader import Loader
from jobflow.model.project import Project

STEP = {"type": "ExecuteScript", "script": "true"}


def load(root, name="job.json"):
    return Loader(Project(root)).load(root / name)


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_the_automatic_layout_runs_left_to_right_and_nothing_overlaps(project):
    chance = random.Random(1)
    for _ in range(15):
        pairs = [pair for pair in combinations(range(14), 2) if chance.random() < 0.15]
        nodes = {f"n{n}": STEP | {"phase": n // 5} for n in chance.sample(range(14), 14)}
        project.job(nodes, *(f"n{a}{chance.choice(['', ':error'])} > n{b}" for a, b in pairs))
        job = load(project.root)
        plan = Geometry(sheets_of_job(job)[0])
        assert all(plan.boxes[f"n{a}"].right < plan.boxes[f"n{b}"].left for a, b in pairs)
        assert not any(one.meets(other) for one, other in combinations(plan.boxes.values(), 2))
        assert list(plan.frames) == [0, 1, 2]
        positions, lanes = layered(job, dict.fromkeys(nodes, (100, 50)))
        boxes = [Box(x, y, x + 100, y + 50) for x, y in positions.values()]
        assert not any(box.meets(Box(*a, *b)) for box in boxes for lane in lanes.values() for a, b in lane)


def test_the_jobs_own_layout_counts_only_if_it_is_complete(project):
    def corners(layout):
        project.job({"a": STEP, "b": STEP}, "a > b", layout=layout)
        return [box[:2] for box in Geometry(sheets_of_job(load(project.root))[0]).boxes.values()]

    assert corners({"a": [500, 0], "b": [0, 300]}) == [(500, 0), (0, 300)]
    assert corners({"a": [500, 0]}) == corners({"a": [0, 0], "b": [0, 0]}) == corners({})


def test_users_text_stays_text(project):
    odd = '<b "&`*x*`#1;%%{\uffff'
    project.job(
        {odd: STEP | {"description": "</title>\x00"}, "end": STEP}, {"from": f"{odd}:error", "to": "end"}
    )
    sheets = sheets_of_job(load(project.root))
    assert odd.replace("\uffff", r"\uffff") in texts(as_svg(sheets))
    assert as_mermaid(sheets).splitlines()[1:] == [
        '  j0n0("#60;b #34;#38;#96;#42;x#42;#96;#35;1#59;#37;#37;#123;#92;uffff<br/>ExecuteScript")',
        '  j0n1("end<br/>ExecuteScript")',
        '  j0n0 -.->|"error"| j0n1',
        "  linkStyle 0 stroke:#e5534b",
    ]


def test_a_run_is_drawn_as_its_jobs_were_then(project):
    project.job({"work": STEP | {"script": "false"}}, name="child.json")
    source = {"type": "DataGenerator", "recordsNumber": 3, "generate": "$out.0.n = 1;"}
    call = {"type": "ExecuteJobflow", "jobURL": "child.json"}
    ends = {"done": {"type": "Success"}, "noted": {"type": "Success"}}
    project.job({"make": source, "call": call, **ends}, "make > call > done", "call:error > noted")
    assert "work" in texts(as_svg(sheets_of_job(load(project.root), with_children=True)))
    project.succeed()
    project.job({"other": STEP})
    (project / "child.json").unlink()
    assert project.cli("diagram", "job.json", "--run", 1, "--children", "-o", "run.svg").returncode == 0
    shown = texts(project.read("run.svg"))
    assert {"ExecuteJobflow · failed", "Success · idle", "Success · ok", "work"} <= set(shown)
    assert (shown.count("3"), "other" in shown) == (2, False)
    assert project.cli("diagram", "--run", 7).returncode == 2


def test_many_backward_edges_each_pass_below_the_boxes(project, monkeypatch):
    monkeypatch.setattr("jobflow.diagram.geometry.MAX_DETOURS", 2)
    layout = {f"n{n}": [-300 * n, 0] for n in range(7)}
    project.job(dict.fromkeys(layout, STEP), " > ".join(layout), layout=layout)
    plan = Geometry(sheets_of_job(load(project.root))[0])
    levels = [y for _, (_, y) in plan.ways.values()]
    assert len(set(levels)) == 6 and plan.boxes["n0"].bottom < min(levels) < max(levels) <= plan.extent.bottom
