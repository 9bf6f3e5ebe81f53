import json

import pytest

from jobflow_components.readers import xml_stream
from tests.readers.formats import problems, read, refusal, sent, values

SHOP = """<shop xmlns="urn:a" xmlns:b="urn:b" name="s">
<customer id="1"><b:city>Brno</b:city>
  <order no="10"><tag>a</tag><tag>b</tag></order>
  <order no="11"><tag>c<!-- x -->d</tag></order><late>L</late></customer>
<customer id="2"><city>Linz</city><order no="12"/></customer>
<total>3</total></shop>"""
ID = {"id": "string"}


@pytest.fixture(params=["whole", "in pieces"])
def shop(project, request, monkeypatch):
    if request.param == "in pieces":
        for name, value in (("CHUNK_BYTES", 7), ("_SNIFFED_BYTES", 7), ("_BYTES_PER_ELEMENT", 0)):
            monkeypatch.setattr(xml_stream, name, value)
    project.write("in", SHOP)
    return project


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("../@id", ["1", "1", "2"]),
        ("../city", ["Brno", "Brno", "Linz"]),
        ("../late", ["L", "L", None]),
        ("/shop/total", ["3"] * 3),
        ("../../@name", ["s"] * 3),
        ("count(../order) * 2 div 2", ["2", "2", "1"]),
        ("preceding::order[1]/@no", [None, "10", "11"]),
        ("tag[last()]", ["b", "cd", None]),
    ],
)
def test_paths(shop, path, expected):
    rows = read(shop, "XMLReader", "in", {"no": "long", **ID}, records="order", paths={"id": path})
    assert rows == list(zip([10, 11, 12], expected, strict=True))


def test_namespaces(shop):
    fields, records = {"id": "long", "city": "string"}, "/shop/customer"
    assert read(shop, "XMLReader", "in", fields, records=records) == [(1, "Brno"), (2, "Linz")]
    assert read(shop, "XMLReader", "in", fields, records=records, namespaces={"": "urn:a"}) == [
        (1, None),
        (2, "Linz"),
    ]
    bound = {"namespaces": {"x": "urn:b"}, "paths": {"city": "x:city"}}
    assert read(shop, "XMLReader", "in", fields, records=records, **bound) == [(1, "Brno"), (2, None)]


def test_nested_ports_lists_and_variants(shop):
    nested = {"1": {"records": "order", "key": {"customer": "id"}, "fields": {"late": "../late"}}}
    ports = {"1": {"customer": "long", "no": "long", "tag": "list[string]", "late": "string"}}
    rows = read(
        shop,
        "XMLReader",
        "in",
        {"id": "long", "order": "variant"},
        records="customer",
        nested=nested,
        ports=ports,
    )
    assert rows == [(1, [{"no": "10", "tag": ["a", "b"]}, {"no": "11", "tag": "cd"}]), (2, {"no": "12"})]
    assert values(shop, "1") == [(1, 10, ["a", "b"], "L"), (1, 11, ["cd"], "L"), (2, 12, [], None)]


def test_several_values_for_one_field_are_a_bad_row(shop):
    assert read(shop, "XMLReader", "in", {"tag": "string"}, records="order", errors=True) == [
        ("cd",),
        (None,),
    ]
    [bad] = sent(shop, "error")
    assert (bad["line"], bad["field"], bad["reason"]) == (3, "tag", "There are 2 values for it.")
    assert "<tag>b</tag></order>" in bad["raw"]


def test_what_was_read_is_dropped(project, monkeypatch):
    sizes, drop = [], xml_stream.RecordStream._drop_before
    monkeypatch.setattr(xml_stream, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(
        xml_stream.RecordStream,
        "_drop_before",
        lambda *each: (drop(*each), sizes.append(each[1].xpath("count(//*)"))),
    )
    groups = "".join(f"<g><name>{n}</name><r><id>{n}</id></r><other/></g>" for n in range(3000))
    project.write("in", f"<a><head>h</head>{groups}</a>")
    rows = read(
        project,
        "XMLReader",
        "in",
        ID | {"g": "string", "h": "string"},
        records="r",
        paths={"g": "../name", "h": "/a/head"},
    )
    assert rows == [(str(n), str(n), "h") for n in range(3000)]
    assert len(sizes) > 50 and max(sizes) < 10


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'<!DOCTYPE a [<!ENTITY e0 "ha">{BOMB}]><a><r><id>&e9;</id></r></a>', "entities expand"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "SECRET">]><a><r><id>&e;</id></r></a>', "Entity 'e' not defined"),
        ('<!DOCTYPE a SYSTEM "SECRET.dtd"><a><r><id>&e;</id></r></a>', "Entity 'e' not defined"),
        ("<a><r><id>x&nbsp;y</id></r></a>", "Entity 'nbsp' not defined"),
        ("<a>\n<r><id>1</id></r>\n<r>", "in, line 3: This cannot be read as XML"),
        ("", "empty"),
        ("<a><R><id>1</id></R></a>", 'No element matches "//r". The elements are: a, R, id'),
        ("<a><r><id><x>1</x></id></r></a>", "<id> holds elements"),
    ],
)
def test_refusals(project, text, message):
    project.write("secret.dtd", '<!ENTITY e "hidden">')
    project.write("in", text.replace("SECRET", project.write("secret", "hidden").as_uri()))
    assert message in refusal(project, "XMLReader", "in", ID, records="r")


def test_encodings_and_own_entities(project):
    text = '<?xml version="1.0" encoding="ISO-8859-2"?><!DOCTYPE a [<!ENTITY e "x">]><a><r id="č&e;"/></a>'
    project.write("in", text.encode("iso-8859-2"))
    project.write("body", json.dumps({"body": text}))
    assert read(project, "XMLReader", "in", ID) == [("čx",)]
    assert read(
        project, "XMLReader", None, ID, before={"type": "JSONReader", "fileURL": "body"}, contentField="body"
    ) == [("čx",)]


@pytest.mark.parametrize(("path", "message"), [("a[", "not valid XPath"), ("x:a", '"x" is not bound')])
def test_the_check_finds_bad_paths(project, path, message):
    assert message in problems(project, "XMLReader", "in", ID, paths={"id": path})


def test_a_later_sibling_is_not_missed(shop):
    shop.write("in", "<a><g><name>A</name>" + "<r/>" * 9 + "<name>B</name></g><g/></a>")
    error = refusal(shop, "XMLReader", "in", ID, records="r", paths={"id": "../name"})
    assert "There are 2 values" in error or '"../name" has a further value in this <g>' in error
    assert read(shop, "XMLReader", "in", ID, records="r", paths={"id": "../name[1]"}) == [("A",)] * 9


@pytest.mark.parametrize("paths", [{}, {"tag": "tag"}])
def test_a_list_without_elements_is_empty_and_a_nil_one_null(shop, paths):
    nil = '<tag xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"/>'
    shop.write("in", f'<a><r id="1"/><r id="2">{nil}</r><r id="3"/></a>')
    rows = read(shop, "XMLReader", "in", ID | {"tag": "list[long]"}, paths=paths)
    assert rows == [("1", []), ("2", None), ("3", [])]
