import json
from decimal import Decimal

import pytest

from jobflow_components.readers import json_text
from tests.readers.formats import problems, read, reader_job, refusal, sent, values

ITEM = {"id": "long", "price": "decimal(22,2)"}
SHOP = {
    "shop": "s",
    "customers": [
        {"id": 1, "orders": [{"no": 10, "tags": ["a", "b"]}, {"no": 11, "tags": ["c"]}]},
        {"id": "x", "orders": [{"no": 12, "tags": []}]},
        {"id": 3},
    ],
}
NESTED = {
    "records": "customers",
    "idField": "key",
    "nested": {
        "1": {"records": "orders", "key": {"customer": "id", "parent": "key"}, "idField": "key"},
        "2": {
            "records": "tags",
            "parent": "1",
            "key": {"order": "key"},
            "fields": {"tag": "@", "shop": "../../../shop"},
        },
    },
    "ports": {
        "1": {"key": "long", "parent": "long", "customer": "long", "no": "long"},
        "2": {"order": "long", "tag": "string", "shop": "string"},
    },
}


@pytest.mark.parametrize(
    "text",
    [
        '[{"id": 1, "price": 1.5}, {"Price": "2", "ID": 2}]',
        '\ufeff[\r\n{"id": 1, "price": 1.5},\r\n{"id": 2.0, "price": 2e0}\r\n]\r\n',
        '\n{"id": 1, "price": 1.5}\n\n{"id": 2, "price": 2}',
        '{\n"id": 1, "price": 1.5}\n{\n"id": 2, "price": 2}',
    ],
)
def test_documents_and_lines_are_told_apart(project, text):
    project.write("in", text)
    assert read(project, "JSONReader", "in", ITEM) == [(1, Decimal("1.5")), (2, 2)]


@pytest.mark.parametrize("count", [1, 600])
def test_digits_are_kept(project, count):
    project.write(
        "in",
        '{"id": 9007199254740993, "price": 12345678901234567890.12, "v": [0.1, 0.10000000000000000001], "s": 1.50}\n'
        * count,
    )
    row = (
        9007199254740993,
        Decimal("12345678901234567890.12"),
        [0.1, Decimal("0.10000000000000000001")],
        "1.50",
    )
    assert read(project, "JSONReader", "in", ITEM | {"v": "variant", "s": "string"}) == [row] * count


def test_bad_lines_are_bad_rows(project):
    lines = [
        '{"id": ',
        '{"id": 2}',
        '{"id": 3, "price": 1.005}',
        "",
        '{"id": 1, "id": 2}',
        "7",
        '{"id": 1e999999999}',
        "[" * 100_000,
        '{"id": 1.5}',
    ]
    project.write("in", "\n".join(lines))
    assert read(project, "JSONReader", "in", ITEM, errors=True) == [(2, None)]
    assert [(row["line"], row["raw"]) for row in sent(project, "error")] == [
        (n, lines[n - 1]) for n in (1, 3, 5, 6, 7, 8, 9)
    ]
    assert "in, line 1, record 1: This is not valid JSON" in refusal(project, "JSONReader", "in", ITEM)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ('[\n{"id": 1},\n{"id": "x"}]', {}, 'in, line 3, record 2, field "id"'),
        ('[\n{"id": 1},\n{"id": 2}\n', {"errors": True}, "This is not valid JSON"),
        ('{"data": [{"id": 1}]}', {}, "none of the fields. The first has: data"),
        ('{"data": [{"id": 1}]}', {"records": "dta"}, '"dta" selects nothing. The keys are: data'),
        ('[{"id": 1},]', {}, 'a comma comes before the "]"'),
        ('[{"id": 1, "price": NaN}]', {}, '"NaN" is not a valid decimal'),
        ("", {"jsonLines": False}, "The file is empty"),
        (b'[{"id": "\xe9"}]', {}, "not UTF-8"),
    ],
)
def test_refusals(project, text, settings, message):
    project.write("in", text)
    assert message in refusal(project, "JSONReader", "in", ITEM, **settings)


def test_expressions_see_exact_numbers(project):
    project.write("in", '{"a": [{"p": 0.1, "q": [0.1, 0.2]}, {"p": 0.2}]}')
    paths = {"p": "abs(to_number(min_by([@], &p).p))", "total": "sum(q)", "text": "to_string(p)"}
    fields = {"p": "number", "total": "decimal(3,2)", "text": "string"}
    assert read(project, "JSONReader", "in", fields, records="a[?p == `0.1`]", paths=paths) == [
        (0.1, Decimal("0.3"), "0.1")
    ]


@pytest.mark.parametrize("inner", ["1", '"},{"', '[{"a": 1}, {"a": 2}]'])
def test_a_long_array_is_read_in_pieces(project, monkeypatch, inner):
    monkeypatch.setattr(json_text, "_PIECE_LENGTH", 90)
    items = [f'{{"id": {n if n != 57 else 0.5}, "v": {inner}}}' for n in range(100)]
    project.write("in", "[\n" + ",\n".join(items) + "\n]")
    assert read(project, "JSONReader", "in", {"id": "long"}, errors=True) == [
        (n,) for n in range(100) if n != 57
    ]
    assert [(row["line"], row["raw"]) for row in sent(project, "error")] == [(59, items[57])]


@pytest.mark.parametrize("line", ['{"id": 1, "id": 2}', '{"id" : 1, "id": 2}', '{"id": 1} 2'])
def test_one_bad_line_among_plain_ones(project, line):
    project.write("in", '{"id": 1}\n' * 600 + line)
    assert "in, line 601, record 601" in refusal(project, "JSONReader", "in", {"id": "long"})


def test_half_a_character_is_a_bad_row(project):
    project.write("in", '{"a": "\\ud83d"}\n' + '{"a": "\\ud83d\\ude00"}\n' * 600)
    assert read(project, "JSONReader", "in", errors=True) == [("😀",)] * 600


def test_infer_types_the_numbers(project):
    project.write("a.json", '[{"id": 1, "price": 1.25, "tags": ["a"]}]')
    fields = json.loads(project.cli("infer", "a.json").stdout)
    assert (fields["id"], fields["price"][:7], fields["tags"]) == ("long", "decimal", "variant")


def test_values_of_parents(project):
    project.write("in", json.dumps(SHOP))
    paths = {"no": "no", "customer": "../id", "shop": "../../shop"}
    rows = read(project, "JSONReader", "in", records=["customers", "orders"], paths=paths)
    assert rows == [(10, 1, "s"), (11, 1, "s"), (12, "x", "s")]


def test_nested_ports_and_the_children_of_a_bad_parent(project):
    project.write("a.in", json.dumps(SHOP))
    project.write("b.in", json.dumps(SHOP))
    rows = read(
        project, "JSONReader", "*.in", {"key": "long", "id": "long"}, errors=True, maxRecords=4, **NESTED
    )
    assert rows == [(1, 1), (3, 3), (4, 1)]
    assert values(project, "1") == [(1, 1, 1, 10), (2, 1, 1, 11), (4, 4, 1, 10), (5, 4, 1, 11)]
    assert values(project, "2")[2:4] == [(2, "c", "s"), (4, "a", "s")]
    assert [row["reason"][:9] for row in sent(project, "error")] == ['"x" is no', "On port 1"]


def test_content_from_a_field(project):
    project.write("in", json.dumps([{"body": '[{"id": 1}]'}, {"body": '{"id": 2}'}]))
    before = {"type": "JSONReader", "fileURL": "in"}
    assert read(project, "JSONReader", None, {"id": "long"}, before=before, contentField="body") == [
        (1,),
        (2,),
    ]


def test_a_field_that_no_record_has_is_a_warning(project):
    project.write("in", '{"id": 1, "a": {"c": 2}}')
    assert 'No record has "price"' in str(
        reader_job(project, "JSONReader", "in", ITEM, paths={"price": "a.b"}).run().warnings
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"records": "a[?"}, "is not valid"),
        ({"paths": {"id": "nope(a)"}}, "no function nope()"),
        ({"paths": {"idd": "a"}}, 'no field "idd"'),
        ({"paths": {"id": "../a"}}, "more levels"),
        ({"ports": {"1": ITEM}}, 'Port 1 needs an entry in "nested"'),
        ({"ports": {"1": ITEM}, "nested": {"1": {"records": "a", "parent": "1"}}}, 'do not lead to "out"'),
        ({"contentField": "a"}, "needs an input"),
    ],
)
def test_the_check_finds_mistakes(project, settings, message):
    assert message in problems(project, "JSONReader", "in", ITEM, **settings)


@pytest.mark.parametrize(
    ("reader", "bodies"),
    [
        ("JSONReader", ['[{"id": 1}, {"id": 2, "shop": "own"}]', '{"id": 3}']),
        ("XMLReader", ['<a><r id="1"/><r id="2" shop="own"/></a>', '<a><r id="3"/></a>']),
        ("FlatFileReader", ["id,shop\n1,a\n2,own", "id\n3"]),
    ],
)
def test_content_keeps_the_other_fields_of_its_input(project, reader, bodies):
    inputs = [{"shop": "a", "page": 1, "body": bodies[0]}, {"shop": "b", "page": None, "body": bodies[1]}]
    project.write("in", json.dumps(inputs))
    fields, before = {"id": "long", "shop": "string", "page": "long"}, {"type": "JSONReader", "fileURL": "in"}
    assert reader_job(project, reader, None, fields, before=before, contentField="body").run().warnings == []
    assert values(project) == [(1, "a", 1), (2, "own", 1), (3, "b", None)]


def test_missing_keys_are_judged_over_all_pages(project):
    project.write("in", json.dumps([{"body": each} for each in ('{"id": 1, "a": 1}', "[]", '{"id": 2}')]))
    job = project, "JSONReader", None, {"id": "long", "a": "long", "b": "long"}
    settings = {"before": {"type": "JSONReader", "fileURL": "in"}, "contentField": "body"}
    [warning] = reader_job(*job, **settings).run().warnings
    assert '"body": No record has "b".' in warning
    assert 'No record has "b".' in refusal(*job, **settings, allowMissingColumns=False)


CITY = {"id": "long", "city": "string"}


@pytest.mark.parametrize(
    ("reader", "content", "settings"),
    [
        ("JSONReader", '[{"id": 1, "to": null}, {"id": 2}]', {"paths": {"city": "to.address.city"}}),
        ("JSONReader", '[{"id": 1, "to": []}, {"id": 2}]', {"paths": {"city": "to[0].city"}}),
        (
            "JSONReader",
            '[{"id": 1, "to": {"city": null}}, {"id": 2, "to": {}}]',
            {"paths": {"city": "to.city"}},
        ),
        ("XMLReader", '<a><r id="1"><to/></r><r id="2"/></a>', {"paths": {"city": "to/city"}}),
    ],
)
def test_a_null_parent_does_not_show_that_a_key_is_missing(project, reader, content, settings):
    project.write("in", content)
    assert read(project, reader, "in", CITY, allowMissingColumns=False, **settings) == [(1, None), (2, None)]


def test_a_parent_without_the_key_does_on_any_page(project):
    bodies = '{"id": 1, "to": {"town": "a"}}', '{"id": 2, "to": null}'
    project.write("in", json.dumps([{"body": each} for each in bodies]))
    settings = {"before": {"type": "JSONReader", "fileURL": "in"}, "contentField": "body"}
    settings |= {"paths": {"city": "to.city"}, "allowMissingColumns": False}
    assert 'No record has "city"' in refusal(project, "JSONReader", None, CITY, **settings)
    project.write("in", '<a><r id="1"><to><town/></to></r></a>')
    settings = {"paths": {"city": "to/city"}, "allowMissingColumns": False}
    assert 'No record has "city"' in refusal(project, "XMLReader", "in", CITY, **settings)


@pytest.mark.parametrize(
    ("reader", "content", "path"),
    [
        ("JSONReader", '[{"id": 1, "recipient": {"city": "a"}}]', "to.city"),
        ("XMLReader", '<a><r id="1"><recipient><city>a</city></recipient></r></a>', "to/city"),
    ],
)
def test_a_parent_that_no_record_has_is_reported(project, reader, content, path):
    project.write("in", content)
    assert 'No record has "city"' in refusal(
        project, reader, "in", CITY, paths={"city": path}, allowMissingColumns=False
    )
