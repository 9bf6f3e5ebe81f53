"""Imported graphs write the bytes that CloverDX's rules give."""

import io
import sqlite3
import tarfile
from contextlib import closing

import openpyxl
import pytest

from .clover import ctl, edges, job, metadata, node, run, tag, written

READ = node("R", "FLAT_FILE_READER", fileURL="in.txt")
WRITE = node("W", "FLAT_FILE_WRITER", fileURL="${OUT}/out.txt")


def output(project, name="out.txt"):
    return (project / "data-out" / name).read_bytes().decode()


def test_text_keeps_its_layout_and_spelling(project):
    project.write("in.txt", 'x;y;z;w\nb "q";2024-02-01;12500000;1.239\n;;;\na;2023-01-01;0.5;2\n')
    job(
        project,
        metadata(
            "M",
            "name",
            "day:date",
            "n:number",
            "d:decimal",
            skipSourceRows=1,
            recordDelimiter="\\r\\n\\\\|\\n",
        ),
        READ,
        node("S", "FAST_SORT", sortKey="name(d)", runSize=5, guiX=10, guiY=20),
        node("W", "DATA_WRITER", fileURL="${OUT}/out.txt", outputFieldNames="true"),
        edges("R > S M, S > W"),
    )
    run(project)
    assert (
        output(project) == 'name;day;n;d\r\nb "q";2024-02-01;1.25E7;1.23\r\na;2023-01-01;0.5;2.00\r\n;;;\r\n'
    )
    assert written(project)["components"]["S"] == {"type": "Sort", "sortKey": ["name desc"]}
    assert written(project)["layout"] == {"S": [10, 20]}


@pytest.mark.parametrize(
    ("layout", "text"),
    [
        (metadata("B", "a", "b:integer", "c", quotedStrings="true"), '"long";"7";""\n'),
        (metadata("B", tag("Field", name="a", delimiter=": "), tag("Field", name="b", type="integer", delimiter="\\n"), "c"), "long: 7\n\n"),
        (metadata("B", tag("Field", name="a", size=4), tag("Field", name="b", type="integer", size=3), tag("Field", name="c", size=1), type="fixed"), "long7   \n"),
        (metadata("B", tag("Field", name="a", size=4), tag("Field", name="b", type="integer", delimiter="|"), "c", type="mixed"), "long7|\n"),
    ],
)  # fmt: skip
def test_each_layout_is_written_and_read_back(project, layout, text):
    project.write("in.txt", "long;7;\n")
    job(
        project,
        metadata("A", "x", "y:integer", "z"),
        layout,
        READ,
        node("C", "SIMPLE_COPY"),
        WRITE,
        edges("R > C A, C > W B"),
        later=node("R2", "DATA_READER", fileURL="${OUT}/out.txt")
        + node("W2", "DATA_WRITER", fileURL="${OUT}/again.txt")
        + edges("R2 > W2 B"),
    )
    run(project)
    assert output(project) == output(project, "again.txt") == text


def test_auto_filled_fields_and_the_error_port(project):
    with tarfile.open(project / "in.tgz", "w:gz") as archive:
        for name, content in (("a.txt", b"title\n1\nx\n"), ("b.txt", b"2\n")):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    filled = tag("Field", name="row", type="integer", auto_filling="source_row_count")
    job(
        project,
        metadata("M", "n:integer", filled),
        metadata("Text", "text"),
        node("R", "DATA_READER", fileURL="tar:(gzip:(in.tgz))#*.txt", skipRows=1, dataPolicy="Controlled"),
        node("AGAIN", "DATA_READER", fileURL="port:$0.originalData:discrete"),
        node("BAD", "DATA_WRITER", fileURL="${OUT}/bad.txt"),
        WRITE,
        edges("R > W M, R:1 > AGAIN, AGAIN > BAD Text"),
    )
    run(project)
    assert (output(project), output(project, "bad.txt")) == ("1;0\n2;0\n", "x\n")


def test_joins_and_groups_keep_their_defaults(project):
    project.write("in.txt", "a;1\na;5\n;2\n;3\n")
    project.write("names.txt", "a;10\na;20\n")
    job(
        project,
        metadata("M", "key", "n:integer"),
        metadata("Sum", "key", "total:long", "big:long"),
        READ,
        node("N", "DATA_READER", fileURL="names.txt"),
        node("J", "EXT_HASH_JOIN", joinKey="$key=$key", joinType="leftOuter", transform=ctl("$0.key = $0.key; $out.0.n = $in.0.n + nvl($in.1.n, 0);")),
        node("D", "DEDUP", dedupKey="key(a)", noDupRecord=2, equalNULL="false"),
        node("A", "AGGREGATE", aggregateKey="key", mapping='$key:=$key;$total:=sum($n);$big:=count(,"$in.0.n > 12");'),
        WRITE,
        edges("R > J M, N > J:1 M, J > D M, D > A, A > W Sum"),
    )  # fmt: skip
    run(project)
    assert output(project) == "a;26;1\n;2;0\n;3;0\n"


def test_lookups_sequences_and_a_mask(project):
    project.write("in.txt", "b\na\n")
    job(
        project,
        metadata("Key", "key"),
        metadata("Pair", "key", "keyName"),
        tag("LookupTable", id="L0", name="Names", type="simpleLookup", metadata="Pair", key="key", data="a;Ann\nb;<Bob>"),
        tag("Sequence", id="S0", name="Ids", type="PRIMITIVE_SEQUENCE", start=5, step=2),
        READ,
        node("M", "REFORMAT", transform=ctl("$out.0.key = '' + sequence(Ids).next(); $out.0.keyName = lookup(Names).get($in.0.key).keyName;")),
        node("W", "STRUCTURE_WRITER", fileURL="${OUT}/out.html", header="[", mask="$keyName$key$ \\r\\n", footer="]"),
        edges("R > M Key, M > W Pair"),
    )  # fmt: skip
    run(project)
    assert output(project, "out.html") == "[<Bob>5$ \r\nAnn7$ \r\n]"


SHOP = {
    "XML": '<shop><order id="1"><line sku="x"><who>No</who></line><a><who> Ann </who></a><line sku="y"/></order><order id="2"/></shop>',
    "JSON": '{"shop": {"order": [{"id": 1, "who": "Ann", "line": [{"sku": "x"}, {"sku": "y"}]}, {"id": 2}]}}',
}
NAMESPACE = 'xmlns:c="http://www.cloveretl.com/ns/xmlmapping"'
TEMPLATES = {
    "EXT_XML_WRITER": (
        f'<all {NAMESPACE}><o c:inPort="0" n="$0.id"><by>$0.who</by>'
        '<l c:inPort="1" c:key="order" c:parentKey="id">$1.sku</l></o></all>',
        '<?xml version="1.0" encoding="UTF-8"?>\n<all>\n  <o n="1">\n    <by>Ann</by>\n    <l>x</l>\n    <l>y</l>\n'
        '  </o>\n  <o n="2">\n    <by/>\n  </o>\n</all>',
    ),
    "JSON_WRITER": (
        f'<all {NAMESPACE}><c:collection c:name="orders"><o c:inPort="0"><by>$0.who</by><n>$0.id</n>'
        '<c:collection c:name="skus" c:inPort="1" c:key="order" c:parentKey="id"><l>$1.sku</l></c:collection>'
        "</o></c:collection></all>",
        '{\n  "orders" : [ {\n    "by" : "Ann",\n    "n" : 1,\n    "skus" : [ "x", "y" ]\n'
        '  }, {\n    "by" : null,\n    "n" : 2,\n    "skus" : [ ]\n  } ]\n}',
    ),
}


@pytest.mark.parametrize(("format", "writer"), [("XML", "JSON_WRITER"), ("JSON", "EXT_XML_WRITER")])
def test_nested_documents(project, format, writer):
    project.write("in.txt", SHOP[format])
    line = tag("Mapping", element="line", outPort=0, xmlFields="../{}id", cloverFields="order")
    mapping = tag(
        "Mappings", tag("Mapping", tag("Mapping", line, element="order", outPort=1), element="shop")
    )
    job(
        project,
        metadata("Order", "id:long", "who"),
        metadata("Line", "sku", "order:long"),
        node("R", f"{format}_EXTRACT", sourceUri="in.txt", mapping=mapping),
        node("W", writer, fileURL="${OUT}/out.txt", mapping=TEMPLATES[writer][0]),
        edges("R:1 > W Order, R > W:1 Line"),
    )
    run(project)
    assert output(project) == TEMPLATES[writer][1]


def test_validator_sends_a_record_for_each_error(project):
    project.write("in.txt", "7;(202) 555-0143\nx;12\n99;2025550143\n")
    rules = [
        tag("isNumber", enabled="true", name="whole", inputField="n", outputField="n", numberType="INTEGER"),
        tag("interval", enabled="true", name="small", inputField="n", to="10", useType="LONG"),
        tag("phoneNumber", enabled="true", name="dial", inputField="phone", outputField="phone", region="US - (+1)", outputFormat="E164"),
    ]  # fmt: skip
    job(
        project,
        metadata("Text", "n", "phone"),
        metadata("Typed", "n:integer", "phone"),
        metadata("Bad", "recordNo:long", "ruleName"),
        READ,
        node("V", "VALIDATOR", rules=tag("group", tag("children", *rules), conjunction="AND"), errorMapping=ctl("$out.1.* = $in.1.*;")),
        WRITE,
        node("B", "DATA_WRITER", fileURL="${OUT}/bad.txt"),
        edges("R > V Text, V > W Typed, V:1 > B Bad"),
    )  # fmt: skip
    run(project)
    assert output(project) == "7;+12025550143\n"
    assert output(project, "bad.txt") == "2;whole\n2;small\n2;dial\n3;small\n"


def test_a_spreadsheet_template_is_filled(project):
    book = openpyxl.Workbook()
    book.active["A1"] = "Title"
    book.save(project / "template.xlsx")
    project.write("in.txt", "=1+1;2\nb;3\n")
    cells = (("name", "C3"), ("n", "A3"))
    groups = [
        tag("headerGroup", tag("cloverField", name), tag("headerRange", begin=at), skip=0)
        for name, at in cells
    ]
    mapping = tag("mapping", tag("writeHeader", "false"), *groups)
    job(
        project,
        metadata("M", "name", "n:integer"),
        READ,
        node("X", "SPREADSHEET_WRITER", fileURL="out.xlsx", templateFileURL="template.xlsx", mapping=mapping),
        edges("R > X M"),
        later=node("Y", "SPREADSHEET_READER", fileURL="out.xlsx", mapping=mapping) + WRITE + edges("Y > W M"),
    )
    run(project)
    assert output(project) == "=1+1;2\nb;3\n"
    rows = list(openpyxl.load_workbook(project / "out.xlsx").active.values)
    assert (rows[0][0], rows[3]) == ("Title", (3, None, "b"))


def test_databases_go_by_position(project):
    project.write("in.txt", "a;b\n")
    project.write("db.cfg", "dbURL=jdbc\\:sqlite\\:shop.db\n")
    job(
        project,
        metadata("M", "x", "y"),
        tag("Connection", id="C0", type="JDBC", dbConfig="db.cfg"),
        node("MAKE", "DB_EXECUTE", dbConnection="C0", sqlQuery="create table t (y text, x text)"),
        later=READ + node("PUT", "DB_OUTPUT_TABLE", dbConnection="C0", dbTable="t") + edges("R > PUT M"),
    )
    job(
        project,
        metadata("M", "x", "y"),
        tag("Connection", id="C0", type="JDBC", dbConfig="db.cfg"),
        node("GET", "DB_INPUT_TABLE", dbConnection="C0", sqlQuery="select * from t"),
        WRITE,
        edges("GET > W M"),
        name="graph/back.grf",
    )
    run(project)
    project.succeed("graph/back.json")
    with closing(sqlite3.connect(project / "shop.db")) as database:
        assert database.execute("select y, x from t").fetchall() == [("a", "b")]
    assert output(project) == "a;b\n"


def test_a_record_without_a_delimiter_is_the_whole_file(project):
    project.write("in.txt", "a;b\nc\n")
    whole = metadata("M", "text", fieldDelimiter="", recordDelimiter="", eofAsDelimiter="true")
    job(project, whole, READ, WRITE, edges("R > W M"))
    run(project)
    assert output(project) == "a;b\nc\n"


@pytest.mark.parametrize(("is_sorted", "totals"), [("true", "a;3\nb;4\na;8\n"), ("false", "a;11\nb;4\n")])
def test_a_rollup_keeps_its_groups_and_its_accumulator(project, is_sorted, totals):
    project.write("in.txt", "a;1\na;2\nb;4\na;8\n")
    code = """//#CTL2
    function void initGroup(Sum sum) { sum.total = 0; }
    function boolean updateGroup(Sum sum) { sum.total += $in.0.n; return false; }
    function boolean finishGroup(Sum sum) { return true; }
    function integer updateTransform(integer counter, Sum sum) { return SKIP; }
    function integer transform(integer counter, Sum sum) {
        if (counter > 0) return SKIP;
        $out.0.key = $in.0.key;
        $out.0.n = sum.total;
        return ALL;
    }"""
    rollup = node(
        "X",
        "ROLLUP",
        groupKeyFields="key(a)",
        groupAccumulatorMetadataId="Sum",
        inputSorted=is_sorted,
        transform=code,
    )
    records = metadata("M", "key", "n:integer"), metadata("Sum", "total:integer")
    job(project, *records, READ, rollup, WRITE, edges("R > X M, X > W"))
    run(project)
    assert output(project) == totals
