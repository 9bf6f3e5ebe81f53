"""Map and Filter: on columns beside Polars, and row by row beside plain Python.

Each side runs in this process. The graphs are timed whole, from reading the job to closing the journal.
"""

import tempfile
from collections.abc import Callable, Iterator
from decimal import ROUND_DOWN, Decimal
from functools import partial
from pathlib import Path

import polars as pl
from feeding import ROWS_PER_FRAME, TABLES, runner
from timing import median_seconds, print_heading, print_row, sizes

CENT = Decimal("0.01")

ORDER = {"id": "long", "sku": "string", "quantity": "integer", "price": "decimal(10,2)", "status": "string"}
TOTAL = (
    "$out.0.id = $in.0.id; $out.0.sku = upperCase($in.0.sku); $out.0.total = $in.0.price * $in.0.quantity;"
)
RUNNING_TOTAL = f"""
long units = 0;
function integer transform() {{ {TOTAL} units += $in.0.quantity; $out.0.units = units; return ALL; }}
"""
DIGIT_SUM = """
long sum = 0;
for (long rest = $in.0.id; rest > 0; rest /= 10) sum += rest % 10;
$out.0.id = $in.0.id; $out.0.sum = sum;
"""
NUMBERED = "long id = 0; function integer generate() { $out.0.id = id++; return ALL; }"

FRAMES: list[pl.DataFrame] = []


def orders(size: int) -> pl.DataFrame:
    id = pl.int_range(size)
    return pl.select(
        id=id,
        sku=pl.format("sku-{}", id % 5000),
        quantity=(id % 9 + 1).cast(pl.Int32),
        price=(id % 10_000 / 100).cast(pl.Decimal(10, 2)),
        status=pl.when(id % 10 == 0).then(pl.lit("cancelled")).otherwise(pl.lit("paid")),
    )


def polars_map(size: int) -> None:
    for frame in FRAMES:
        frame.select("id", pl.col("sku").str.to_uppercase(), total=pl.col("price") * pl.col("quantity"))


def polars_filter(size: int) -> None:
    for frame in FRAMES:
        frame.filter(pl.col("status") != "cancelled")


def rows_of(*names: str) -> Iterator[Iterator[dict]]:
    return (frame.select(names).iter_rows(named=True) for frame in FRAMES)


def python_running_total(size: int) -> None:
    units = 0
    for rows in rows_of("id", "sku", "price", "quantity"):
        results = []
        for row in rows:
            units += row["quantity"]
            total = (row["price"] * row["quantity"]).quantize(CENT, ROUND_DOWN)
            results.append({"id": row["id"], "sku": row["sku"].upper(), "total": total, "units": units})


def digit_sum(row: dict) -> dict:
    total, rest = 0, row["id"]
    while rest > 0:
        total += rest % 10
        rest //= 10
    return {"id": row["id"], "sum": total}


def python_digit_sum(size: int) -> None:
    for rows in rows_of("id"):
        [digit_sum(row) for row in rows]


def python_generated_digit_sum(size: int) -> None:
    id = -1

    def generate() -> dict:
        nonlocal id
        id += 1
        return {"id": id}

    for start in range(0, size, ROWS_PER_FRAME):
        rows = [generate() for _ in range(min(ROWS_PER_FRAME, size - start))]
        [digit_sum(row) for row in rows]


def cases(size: int) -> Iterator[tuple[str, dict, dict, Callable[[int], None]]]:
    frames = {"type": "Feed"}
    generated = {"type": "DataGenerator", "generate": NUMBERED, "recordsNumber": size}
    keep = {"type": "Filter", "filterExpression": "$in.0.status != 'cancelled'"}
    digits = {"type": "Map", "transform": DIGIT_SUM}
    yield "Map on columns / Polars", frames, {"type": "Map", "transform": TOTAL}, polars_map
    yield "Filter on columns / Polars", frames, keep, polars_filter
    yield (
        "Map with a global / Python",
        frames,
        {"type": "Map", "transform": RUNNING_TOTAL},
        python_running_total,
    )
    yield "Map with a loop / Python", frames, digits, python_digit_sum
    yield "DataGenerator, Map with a loop / Python", generated, digits, python_generated_digit_sum


def main() -> None:
    print_heading("Case / peer", "Rows", "jobflow (s)", "Peer (s)", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job.json"
        for size in sizes():
            TABLES["Order"] = orders(size)
            FRAMES[:] = TABLES["Order"].iter_slices(ROWS_PER_FRAME)
            for name, source, component, peer in cases(size):
                components = {"source": source, "it": component, "trash": {"type": "Trash"}}
                edges = [{"from": "source", "to": "it"}, {"from": "it", "to": "trash"}]
                edges[0] |= {"record": "Order"} if source["type"] == "Feed" else {}
                run = runner(path, {"records": {"Order": ORDER}, "components": components, "edges": edges})
                ours, theirs = median_seconds([run, partial(peer, size)], rounds=3)
                print_row(name, f"{size:,}", ours, theirs, ours / theirs)


if __name__ == "__main__":
    main()
