"""Times each transformer beside Polars or plain Python called directly: transformers.py [--full] [NAME]...

Frames come from memory and are dropped, so a job's time is its check, its run and the one component.
Last comes the cost of a small graph that a jobflow runs many times.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
from feeding import TABLES, runner
from timing import IS_FULL, is_chosen, median_seconds, print_heading, print_row, sizes

SMALL_RUNS = 1_000 if IS_FULL else 100
RECORDS = {
    "orders": {"id": "long", "customer": "long", "sku": "string", "price": "decimal(10,2)"},
    "customers": {"customer": "long", "region": "string"},
    "products": {"sku": "string", "weight": "long"},
    "Sums": {"total": {"type": "long", "default": 0}},
}
PARTS = """
def shout(orders):
    return orders.with_columns(orders["sku"].str.to_uppercase())
"""
NORMALIZE = """
function integer count() { return 2; }
function integer transform(integer idx) { $out.0.id = $in.0.id * 2 + idx; return OK; }
"""
DENORMALIZE = """
long total;
function integer append() { total += $in.0.id; return OK; }
function integer transform() { $out.0.sku = $in.0.sku; $out.0.total = total; return OK; }
function void clean() { total = 0; }
"""
ROLL_UP = """
function void initGroup(Sums group) {}
function boolean updateGroup(Sums group) { group.total += $in.0.id; return false; }
function boolean finishGroup(Sums group) { return true; }
function integer updateTransform(integer counter, Sums group) { return SKIP; }
function integer transform(integer counter, Sums group) {
    if (counter > 0) return SKIP;
    $out.0.sku = $in.0.sku;
    $out.0.total = group.total;
    return OK;
}
"""


class Case(NamedTuple):
    component: dict[str, object]
    direct: Callable[..., object]
    inputs: tuple[str, ...] = ("orders",)
    outputs: int = 1


def normalize(orders: pl.DataFrame) -> object:
    return [{"id": row["id"] * 2 + idx} for row in orders.select("id").to_dicts() for idx in range(2)]


def totals(orders: pl.DataFrame) -> object:
    sums: dict[str, int] = {}
    for row in orders.select("id", "sku").iter_rows(named=True):
        sums[row["sku"]] = sums.get(row["sku"], 0) + row["id"]
    return [{"sku": sku, "total": total} for sku, total in sums.items()]


def aggregate(*key: str) -> Case:
    return Case(
        {"type": "Aggregate", "aggregateKey": key, "aggregates": {"n": "count()", "total": "sum(price)"}},
        lambda orders: orders.group_by(key, maintain_order=True).agg(pl.len(), pl.sum("price")),
    )


CASES = {
    "Sort": Case(
        {"type": "Sort", "sortKey": ["sku", "price desc"]},
        lambda orders: (
            orders.lazy().sort("sku", "price", descending=[False, True], maintain_order=True).collect()
        ),
    ),
    "Aggregate": aggregate("sku"),
    "Aggregate, a group for each row": aggregate("customer", "sku"),
    "HashJoin": Case(
        {"type": "HashJoin", "joinKey": ["customer"]},
        lambda orders, customers: orders.join(customers, "customer", maintain_order="left_right"),
        ("orders", "customers"),
    ),
    "HashJoin on text": Case(
        {"type": "HashJoin", "joinKey": ["sku"]},
        lambda orders, products: orders.join(products, "sku", maintain_order="left_right"),
        ("orders", "products"),
    ),
    "HashJoin, a large slave with duplicates": Case(
        {"type": "HashJoin", "joinKey": ["customer"]},
        lambda customers, orders: customers.join(orders, "customer", maintain_order="left_right"),
        ("customers", "orders"),
    ),
    "Dedup": Case(
        {"type": "Dedup", "dedupKey": "customer"},
        lambda orders: orders.unique("customer", keep="first", maintain_order=True),
    ),
    "Partition": Case(
        {"type": "Partition", "partitionKey": "sku"},
        lambda orders: orders.with_columns(port=pl.col("sku").hash() % 3).partition_by("port"),
        outputs=3,
    ),
    "Concatenate": Case({"type": "Concatenate"}, lambda *all: pl.concat(all, rechunk=True), ("orders",) * 2),
    "Merge": Case(
        {"type": "Merge", "mergeKey": "id"},
        lambda first, second: first.merge_sorted(second, "id", maintain_order=True),
        ("orders",) * 2,
    ),
    "Normalizer": Case({"type": "Normalizer", "normalize": NORMALIZE}, normalize),
    "Denormalizer": Case({"type": "Denormalizer", "key": "sku", "denormalize": DENORMALIZE}, totals),
    "Rollup": Case(
        {"type": "Rollup", "groupKey": "sku", "groupAccumulator": "Sums", "transform": ROLL_UP}, totals
    ),
    "PythonTransform": Case(
        {"type": "PythonTransform", "function": "parts:shout"},
        lambda orders: orders.with_columns(pl.col("sku").str.to_uppercase()),
    ),
}


def make_tables(rows: int) -> None:
    number, customer = pl.int_range(rows), pl.int_range(rows // 10)
    TABLES["orders"] = pl.select(
        id=number,
        customer=(number.hash(1) % (rows // 10)).cast(pl.Int64),
        sku=pl.format("sku-{}", number.hash(2) % 5000),
        price=(number.hash(3) % 500).cast(pl.Decimal(10, 2)),
    )
    TABLES["customers"] = pl.select(customer=customer, region=pl.format("R{}", customer % 50))
    TABLES["products"] = TABLES["orders"].select("sku", weight="id").unique("sku", maintain_order=True)


def graph(folder: Path, case: Case) -> Callable[[], None]:
    components: dict[str, object] = {"it": case.component}
    components |= {f"feed{n}": {"type": "Feed"} for n in range(len(case.inputs))}
    components |= {f"drain{n}": {"type": "Drain"} for n in range(case.outputs)}
    edges = [{"from": f"feed{n}", "to": f"it:{n}", "record": name} for n, name in enumerate(case.inputs)]
    edges += [{"from": f"it:{n}", "to": f"drain{n}"} for n in range(case.outputs)]
    return runner(folder / "graph.json", {"records": RECORDS, "components": components, "edges": edges})


def repetition(folder: Path, runs: int) -> Callable[[], None]:
    components: dict[str, object] = {
        "each": {"type": "DataGenerator", "generate": "$out.0.n = 1;", "recordsNumber": runs},
        "run": {"type": "ExecuteGraph", "jobURL": "graph.json"},
    }
    edges = [{"from": "each", "to": "run"}]
    return runner(folder / "repeat.json", {"kind": "jobflow", "components": components, "edges": edges})


def main(folder: Path) -> None:
    (folder / "parts.py").write_text(PARTS)
    cases = {name: case for name, case in CASES.items() if is_chosen(case.component["type"])}
    print_heading("Component", "rows", "job, ms", "direct, ms", "ratio")
    for rows in sizes():
        make_tables(rows)
        for name, case in cases.items():
            direct = partial(case.direct, *(TABLES[table] for table in case.inputs))
            ours, theirs = median_seconds([graph(folder, case), direct], rounds=3)
            print_row(name, f"{rows:,}", f"{ours * 1000:.1f}", f"{theirs * 1000:.1f}", ours / theirs)
    print()
    print_heading(f"A graph of 100 rows, run {SMALL_RUNS:,} times", "ms a run")
    make_tables(100)
    for name, case in cases.items():
        graph(folder, case)
        (seconds,) = median_seconds([repetition(folder, SMALL_RUNS)], 1, warm_up=False)
        print_row(name, seconds * 1000 / SMALL_RUNS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
