"""The examples that read, change and write records."""

import gzip
import json
import re
import sqlite3
from contextlib import closing

import openpyxl
import pytest
from lxml import etree

from tests.manual.pages import block, example, flow, jobflow, mapping

ORDER = {"id": "long", "region": "string", "price": "decimal(6,2)", "quantity": "integer"}
ORDERS = (ORDER, "1,west,2.50,2", "2,east,4.00,1", "3,west,9.00,3", "4,,1.00,1")
SHOP_JSON = """{"customers": [{"id": 1, "active": true, "orders": [{"id": 7, "address": {"city": "Brno"}}]},
                              {"id": 2, "active": false, "orders": [{"id": 8}]}]}"""
SHOP_XML = """<shop xmlns:g="urn:geo"><customer id="1"><order id="7"><address><g:city>Brno</g:city></address>
              <line sku="a"/><line sku="b"/></order></customer></shop>"""
SHOP_RECORDS = {
    "Sale": {"id": "long", "city": "string", "customer": "long"},
    "Customer": {"id": "long"},
    "Order": {"id": "long", "customer_id": "long", "order_id": "long"},
    "Line": {"sku": "string", "order_id": "long"},
}


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize(
    ("shown", "inputs", "expected"),
    [
        (
            block("transformers", '"Sort"'),
            [({"region": "string", "total": "long"}, "b,1", "a,1", "a,2")],
            ["a,2", "a,1", "b,1"],
        ),
        (
            block("transformers", '"HashJoin"'),
            [({"customer_id": "long"}, "1", "2"), ({"id": "long", "region": "string"}, "1,west")],
            ["1,west", "2,unknown"],
        ),
        (block("transformers", '"Aggregate"'), [ORDERS], ["west,2,11.50", "east,1,4.00", ",1,1.00"]),
        (
            block("transformers", '"EmailFilter"'),
            [({"email": "string", "reason": "string"}, "Ada <ada@example.com>,", "bob@nowhere,")],
            ["Ada <ada@example.com>,"],
        ),
    ],
    ids=["Sort", "HashJoin", "Aggregate", "EmailFilter"],
)
def test_a_transformer(project, shown, inputs, expected):
    feed = {f"it:{port}": rows for port, rows in enumerate(inputs)}
    assert flow(project, {"it": shown.json()}, feed, ["it"]) == expected


@pytest.mark.parametrize(
    ("shown", "type", "settings", "expected"),
    [
        (
            block("ctl", "isBlank"),
            "Map",
            {},
            ["1,west,2.50,2,5.00", "2,east,4.00,1,4.00", "3,west,9.00,3,27.00"],
        ),
        (block("ctl", "++seen"), "Map", {}, ["1", "2", "3", "4"]),
        (
            block("transformers", "initGroup"),
            "Rollup",
            {"groupKey": "region", "groupAccumulator": "Sums"},
            ["west,11.50", "east,4.00", ",1.00"],
        ),
    ],
    ids=["statements", "program", "Rollup"],
)
def test_ctl(project, shown, type, settings, expected):
    project.write("common.ctl", "function integer one() { return 1; }")
    it = {"type": type, "transform": shown.text(), **settings}
    assert (
        flow(project, {"it": it}, {"it": ORDERS}, ["it"], records={"Sums": {"total": "decimal(8,2)"}})
        == expected
    )


@example(block("transformers", '"PythonTransform"'), block("transformers", "def best"))
def test_a_python_transform(project, shown):
    project.write("ranking.py", shown[1].text())
    assert [line[0] for line in flow(project, {"it": shown[0].json()}, {"it": ORDERS}, ["it"])] == [
        "3",
        "2",
        "1",
    ]


@example(block("lookups", '"lookups"'), block("lookups", "lookup(Regions)"))
def test_a_lookup_table_and_a_persistent_sequence(project, shown):
    project.write("regions.csv", "id,name\n1,west\n")
    job = project, {"it": mapping(shown[1].text())}, {"it": ({"regionId": "long"}, "1", "2")}, ["it"]
    assert flow(*job, **shown[0].json()) == ["west,1000", "unknown,1001"]
    assert flow(*job, **shown[0].json()) == ["west,1002", "unknown,1003"]


@example(block("ctl", "Division by zero"))
def test_the_message_of_a_record_that_fails(project, shown):
    project.write("in.csv", "total,quantity\n" + "1,1\n" * 699 + "1,0\n")
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "it": mapping("$out.0.each = $in.0.total / $in.0.quantity;"),
        "end": {"type": "Trash"},
    }
    project.graph(components, "read > it R > end", records={"R": {"total": "long", "quantity": "long"}})
    assert placeless(shown.text().strip()) in placeless(project.fail())


@example(block("ctl", "runs on columns"))
def test_the_explanation_of_mappings(project, shown):
    components = {
        "read": {"type": "FlatFileReader", "fileURL": "in.csv"},
        "keep": {"type": "Filter", "filterExpression": "$in.0.id > 1"},
        "stamp": mapping("$out.0.luck = random();"),
        "end": {"type": "Trash"},
    }
    project.graph(components, "read > keep R > stamp > end", records={"R": ORDER})
    assert placeless(shown.text()) in placeless(jobflow("check", "--explain", "job.json").output)


def placeless(text):
    return re.sub(r":\d+:\d+:", ":", text)


@example(block("subgraphs", "SubgraphInput"), block("subgraphs", '"jobURL"'))
def test_a_subgraph(project, shown):
    project.write("sorted.json", shown[0].text())
    rows = ({"id": "long", "city": "string"}, "1,Oslo", "2,Brno")
    assert flow(project, {"it": shown[1].json()}, {"it": rows}, ["it"]) == ["2,Brno", "1,Oslo"]


@example(block("subgraphs", "$out.parameters"))
def test_the_input_mapping_of_a_subgraph(project, shown):
    inner = {
        "in": {"type": "SubgraphInput"},
        "map": mapping("$out.0.n = ${LIMIT};"),
        "out": {"type": "SubgraphOutput"},
    }
    project.graph(
        inner, "in > map > out", name="child.json", parameters={"LIMIT": {"type": "long", "default": 0}}
    )
    it = {"type": "Subgraph", "jobURL": "child.json", "inputMapping": shown.text()}
    dictionary = {"orderCount": {"type": "long", "default": 21}}
    assert flow(project, {"it": it}, {"it": ORDERS[:2]}, ["it"], dictionary=dictionary) == ["42"]


@pytest.mark.parametrize(
    ("shown", "ports", "expected"),
    [
        (block("formats", "shop.json"), ["read Sale"], ["7,Brno,1"]),
        (block("formats", "geo:city"), ["read Sale"], ["7,Brno,1"]),
        (
            block("formats", '"nested"'),
            ["read Customer", "read:1 Order", "read:2 Line"],
            ["1", "7,1,1", "a,1", "b,1"],
        ),
    ],
    ids=["JSON", "XML", "nested"],
)
def test_a_reader_of_documents(project, shown, ports, expected):
    project.write("shop.json", SHOP_JSON)
    project.write("shop.xml", SHOP_XML)
    assert flow(project, shown.json(), {}, ports, records=SHOP_RECORDS) == expected


@example(block("readers", "inbox/orders-*.csv"), block("readers", "more decimal places"))
def test_a_flat_file_and_the_message_of_a_bad_row(project, shown):
    job = shown[0].json()
    job["components"]["load"] = {"type": "FlatFileWriter", "fileURL": "out.csv"}
    project.write("inbox/orders-1.csv", "Price,ID,Day\n1.5,7,2024-06-01\n")
    flow(project, **job)
    assert project.lines("out.csv") == ["id,day,price", "7,2024-06-01,1.50"]

    job["components"]["read"]["fileURL"] = "orders.csv"
    project.write("orders.csv", "id,day,price\n\n\n" + "1,2024-06-01,1\n" * 10 + "1,2024-06-01,1.005\n")
    project.graph(job["components"], *job["edges"], records=job["records"])
    assert shown[1].text().strip() in project.fail()


@example(block("jobs", "Order date"))
def test_a_record(project, shown):
    project.write("in.csv", "id,total,Order date\n7,1.5,01.06.2024\n")
    read = {"type": "FlatFileReader", "fileURL": "in.csv"}
    assert flow(project, {"read": read}, {}, ["read Order"], **shown.json()) == ["7,1.50,01.06.2024"]


@example(block("validation", "recordRules"), block("validation", "errors in"))
def test_validation_reports_every_error(project, shown):
    rows = ["1,Ada,5,2024-06-01,paid"] * 900
    rows[1], rows[7] = "7a,Ada,51,,open", "8,,5,,open"
    project.write("orders.csv", "\n".join(["id,customer,quantity,day,status", *rows]))
    project.graph(shown[0].json(), "read > check")
    assert shown[1].text().strip() in project.fail()
    project.write("orders.csv", "id,customer,quantity,day,status\n1,Ada,5,,paid\n")
    assert "A paid order has a day." in project.fail()


@example(block("validation", "varchar(20)"), block("validation", '"controlFile"'))
def test_a_control_file_is_a_record_and_its_rules(project, shown):
    project.write("orders.ctl", shown[0].text())
    project.write("orders.csv", "1,Ada,555-1234,2024-06-01,5\n")
    sql("w.db", "create table orders (id, customer, phone, day, quantity)")
    flow(project, **shown[1].json(), connections={"warehouse": "sqlite:///w.db"})
    assert sql("w.db", "select id, phone, quantity from orders") == [(1, "555-1234", 5)]
    project.write("orders.csv", "2,Ada,5551234,2024-06-01,51\n")
    assert "2 errors in 1 of 1 record" in project.fail()


@example(block("writers", "partitionKey"))
def test_a_file_for_each_key(project, shown):
    flow(project, shown.json(), {"write": ORDERS[:3]})
    written = gzip.decompress((project / "data-out/orders-east.csv.gz").read_bytes())
    assert written == b"id,region,price,quantity\n2,east,4.00,1\n"


@example(block("writers", "XMLWriter"))
def test_nested_xml(project, shown):
    customers, orders = (
        ({"id": "long", "city": "string"}, "1,Brno"),
        ({"customer_id": "long", "sku": "string"}, "1,a"),
    )
    flow(project, shown.json(), {"write": customers, "write:1": orders})
    customer = etree.parse("customers.xml").find("{urn:crm}customer[@id='1']")
    assert customer.findtext("{urn:crm}address/{urn:geo}city") == "Brno"
    assert [(each.tag, each.text) for each in customer.find("{urn:crm}orders/{urn:crm}order")] == [
        ("{urn:crm}sku", "a")
    ]


@example(block("writers", "SpreadsheetWriter"))
def test_a_sheet_for_each_input(project, shown):
    flow(project, shown.json(), {"write": ORDERS, "write:1": ORDERS[:2]})
    assert {sheet.title: sheet.max_row for sheet in openpyxl.load_workbook("report.xlsx")} == {
        "Summary": 5,
        "Rejects": 2,
    }


@example(block("writers", "TemplateWriter"))
def test_a_template(project, shown):
    flow(
        project,
        shown.json(),
        {"write": ({"sku": "string", "quantity": "long"}, "a<b,2")},
        parameters={"SHOP": "A&B"},
    )
    assert (
        "".join(project.lines("orders.html")) == "<h1>A&amp;B</h1><ol><li>a&lt;b: 2x</li></ol><p>1 orders</p>"
    )


@example(block("slices", "SplitRange"), block("slices", "SELECT"))
def test_slices_cover_a_table_once(project, shown):
    sql("shop.db", "create table payments (id integer, customer_id integer, cents integer)")
    sql(
        "shop.db",
        "insert into payments values (0, null, 5), " + ", ".join(f"({n}, {n}, 5)" for n in range(1, 20)),
    )
    project.write("jobflow.toml", '[connections]\nshop = "sqlite:///shop.db"')
    child = {
        "read": {"type": "DatabaseReader", "connection": "shop", "sqlQuery": shown[1].text()},
        "write": {"type": "FlatFileWriter", "fileURL": "slices/${RUN_ID}.csv", "header": False},
    }
    types = {"start": "long", "end": "long", "isNull": "boolean"}
    entries = {name: {"type": type, "input": True} for name, type in types.items()}
    project.graph(child, "read > write", name="one-slice.json", dictionary=entries)
    flow(project, shown[0].json(), {}, [], "split > extract", kind="jobflow")
    slices = [path.read_text().splitlines() for path in (project / "slices").iterdir()]
    assert len(slices) == 9
    assert sorted(int(line.split(",")[0]) for lines in slices for line in lines) == list(range(20))


@example(block("intake", '"ProcessFiles"'), block("intake", "jobflow files"))
def test_an_intake_and_its_audit(project, shown):
    project.write("job.json", shown[0].text())
    project.write("incoming/orders-1.csv", "id,total\n1,9.50\n")
    project.write("incoming/orders-2.csv.gz", gzip.compress(b"id,total\nx,1\n"))
    assert len(project.run().warnings) == 1
    assert sql("warehouse.db", "select id, total, file_id from orders") == [(1, 9.5, 1)]
    assert (project / "archive/orders-1.csv").exists()
    assert (project / "failed/orders-2.csv.gz").exists()

    newest, matching, one, everything = shown[1].commands()
    assert "orders-2.csv" in newest
    assert matching == newest
    assert "orders-1.csv" in one
    assert "orders-2.csv" not in one
    assert [bool(file["steps"]) for file in json.loads(everything)] == [True, True]


@example(block("plugins", "class CountLines"))
def test_an_action_of_ones_own(project, shown):
    project.write("lib/counting.py", shown.text())
    project.write("in.txt", "a\nb\n")
    count = {"type": "CountLines", "fileURL": "in.txt", "outputMapping": "$out.0.lines = $in.result.lines;"}
    assert flow(project, {"count": count}, {}, ["count"], kind="jobflow") == ["2"]
