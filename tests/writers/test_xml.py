import random
from decimal import Decimal

import pytest
from lxml import etree

from tests.writers.writing import mistake, refused, written

WRITER = "XMLWriter"
PAIR = {"id": "integer", "text": "string"}
NIL = ' xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true"'


def body(project, *arguments, **settings):
    text = written(project, WRITER, *arguments, indent=False, **settings)
    etree.fromstring(text)
    return text.decode().partition("\n")[2].strip().removeprefix("<records>").removesuffix("</records>")


def test_each_record_is_an_element(project):
    assert written(project, WRITER, PAIR, [(1, "a & b"), (2, None), (None, None)]).decode().splitlines() == [
        '<?xml version="1.0" encoding="UTF-8"?>',
        "<records>",
        "  <record>",
        "    <id>1</id>",
        "    <text>a &amp; b</text>",
        "  </record>",
        "  <record>",
        "    <id>2</id>",
        "  </record>",
        "  <record/>",
        "</records>",
    ]


def test_empty_input_gives_an_empty_root(project):
    assert len(etree.fromstring(written(project, WRITER, PAIR, []))) == 0


@pytest.mark.parametrize("charset", ["UTF-8", "UTF-16", "utf_16_be", "latin_1", "cp1250"])
def test_any_text_reads_back_from_elements_and_attributes(project, charset):
    chance = random.Random(3)
    texts = ["".join(chance.choices("a <>&\"'\r\n\t]Ž😀", k=at % 7)) for at in range(200)]
    rows, fields = [(text, text) for text in texts], {"a": "string", "b": "string"}
    root = etree.fromstring(written(project, WRITER, fields, rows, paths={"a": "@a"}, charset=charset))
    assert [(each.get("a"), each.findtext("b")) for each in root] == rows


def test_paths_and_namespaces(project):
    fields = {"id": "long", "price": "decimal(5,2)", "unit": "string", "city": "string"}
    paths = {"id": "@id", "price": "m:price", "unit": "m:price/@unit", "city": "address/city"}
    rows = [(1, Decimal("2.50"), "EUR", "Brno"), (2, None, None, None)]
    settings = {"rootElement": "feed/items", "recordElement": "item", "rootAttributes": {"v": "1"}}
    assert body(project, fields, rows, paths=paths, namespaces={"": "urn:a", "m": "urn:m"}, **settings) == (
        '<feed xmlns="urn:a" xmlns:m="urn:m" v="1"><items><item id="1"><m:price unit="EUR">2.50</m:price>'
        '<address><city>Brno</city></address></item><item id="2"/></items></feed>'
    )


@pytest.mark.parametrize(("nulls", "element"), [("empty", "<text/>"), ("nil", '<text xsi:nil="true"/>')])
def test_nulls_can_be_written(project, nulls, element):
    assert f"<id>1</id>{element}" in body(project, PAIR, [(1, None)], nulls=nulls)


def test_lists_maps_and_variants(project):
    fields = {"tag": "list[string]", "m": "map[string,integer]", "v": "variant"}
    row = (["a", None, "<"], {'k"': 1}, {"n": [1, [True]], "a b": None})
    assert body(project, fields, [row]) == (
        f'<record><tag>a</tag><tag{NIL}/><tag>&lt;</tag><m><entry key="k&quot;">1</entry></m>'
        f'<v><n>1</n><n><item>true</item></n><entry key="a b"{NIL}/></v></record>'
    )


ORDERS = {"number": "integer", "customer": "long"}, [(10, 2), (11, 1), (12, 2)]
NESTED = {"name": "orders/order", "key": {"customer": "id"}, "excludeFields": ["customer"]}


def test_further_ports_nest_by_key(project):
    lines = {"order": "integer", "sku": "string"}, [(12, "x")]
    line = {"name": "line", "parent": "1", "key": {"order": "number"}, "paths": {"sku": ".", "order": "@of"}}
    nested = {"1": NESTED | {"paths": {"number": "@n"}}, "2": line}
    assert body(project, {"id": "integer"}, [(1,), (2,), (3,)], ORDERS, lines, nested=nested) == (
        '<record><id>1</id><orders><order n="11"/></orders></record>'
        '<record><id>2</id><orders><order n="10"/><order n="12"><line of="12">x</line></order></orders></record>'
        "<record><id>3</id></record>"
    )


def test_a_nested_record_without_a_parent_is_not_lost_silently(project):
    error = refused(project, WRITER, PAIR, [(1, "a")], ORDERS, nested={"1": NESTED})
    assert "without a parent: 2 in all, the first with customer = 2" in error
    assert "<number>11<" in body(
        project, PAIR, [(1, "a")], ORDERS, nested={"1": NESTED | {"allowOrphans": True}}
    )


@pytest.mark.parametrize(
    ("kind", "good", "bad"), [("string", "", "a\x0bb"), ("list[string]", [], ["a\x0bb"])]
)
def test_a_control_character_is_an_error(project, kind, good, bad):
    error = refused(project, WRITER, {"text": kind}, [(good,), (bad,)])
    assert 'record 2, field "text"' in error
    assert "U+000B, which XML cannot hold" in error


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recordElement": "a b"}, "not a valid XML name"),
        ({"paths": {"id": "p:id"}}, "is not declared"),
        ({"paths": {"id": "text"}}, "in one place"),
        ({"paths": {"id": "."}}, "cannot hold both"),
        ({"rootAttributes": {"a": "\1"}}, "U+0001"),
        ({"append": True}, "one root element"),
        ({"nested": {"1": NESTED}}, "not a further input"),
    ],
)
def test_the_check_finds_bad_settings(project, settings, message):
    assert message in mistake(project, WRITER, PAIR, **settings)
