"""The transformers among other components: complete jobs, repeatability and stopping."""

import random
import subprocess
import sys

import pytest

from tests.projects import shared
from tests.transformers.benches import Bench

ENDLESS = {"type": "DataGenerator", "generate": "$out.0.k = 1;", "recordsNumber": -1}


@pytest.mark.parametrize("name", ["report", "sort"])
def test_the_reference_jobs_write_the_same_bytes_as_polars(project, name):
    pick = random.Random(1).randrange
    orders = (
        f"{n},{pick(60)},2024-01-{1 + pick(28):02},sku-{pick(9)},{pick(9)},{pick(500)}.{pick(100):02},{['open', 'cancelled'][pick(2)]}\n"
        for n in range(3000)
    )
    project.write(
        "orders.csv", "order_id,customer_id,order_date,sku,quantity,price,status\n" + "".join(orders)
    )
    project.write(
        "customers.csv", "customer_id,name,region\n" + "".join(f"{n},C,R{pick(7)}\n" for n in range(50))
    )
    project.write("job.json", shared(f"jobs/{name}.json").read_text())
    project.succeed(parameters={"DATA": str(project.root)})
    subprocess.run([sys.executable, shared("peers/data_jobs.py"), "polars", name, project.root], check=True)
    assert project.read(f"jobflow-{name}.csv") == project.read(f"polars-{name}.csv")


def test_sums_of_numbers_repeat_to_the_last_digit(project):
    draw = random.Random(1).random
    rows = [(n % 3, draw() * 10 ** (n % 12)) for n in range(200_000)]
    aggregate = {"type": "Aggregate", "aggregateKey": "k", "aggregates": {"a": "sum(x)", "b": "stddev(x)"}}
    results = [
        Bench(project, aggregate, ({"k": "long", "x": "number"}, rows), size=size).rows()
        for size in (900, 50_000)
    ]
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("component", "ports"),
    [
        ({"type": "Sort", "sortKey": "k", "memoryLimit": "100kB"}, 1),
        ({"type": "Dedup", "dedupKey": "k", "memoryLimit": "100kB"}, 1),
        ({"type": "Aggregate", "aggregateKey": "k"}, 1),
        ({"type": "HashJoin", "joinKey": ["k"]}, 2),
        ({"type": "Merge", "mergeKey": "k"}, 2),
    ],
)
def test_a_timeout_stops_it_while_it_reads(project, component, ports):
    edges = [f"make > it:{port}" for port in range(ports)]
    project.graph({"make": ENDLESS, "it": component}, *edges, name="child.json")
    project.job({"run": {"type": "ExecuteGraph", "jobURL": "child.json", "timeout": "300ms"}})
    assert "300ms" in project.fail()


def test_a_failure_downstream_stops_a_join_of_billions_of_pairs(project):
    components = {
        "make": ENDLESS | {"recordsNumber": 60_000},
        "join": {"type": "HashJoin", "joinKey": ["k"]},
        "divide": {"type": "Map", "transform": "$out.0.x = 1 / ($in.0.k - 1);"},
    }
    project.graph(components, "make > join > divide", "make > join:1")
    assert "zero" in project.fail()


def test_a_parameter_cannot_decide_a_record(project):
    bench = Bench(
        project, {"type": "Aggregate", "aggregateKey": "${K}"}, ({"k": "long"}, []), parameters={"K": "k"}
    )
    assert "cannot hold a parameter" in bench.problem()
