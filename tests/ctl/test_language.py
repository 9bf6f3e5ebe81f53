"""The rules of the language that the recorded cases leave out."""

from copy import deepcopy
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from jobflow.ctl import CtlError, Environment
from jobflow.ctl.types import Field, Record, parse_type
from tests.ctl.running import ORDER, evaluate, result_of, run, scope_with


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("-2147483648", -(2**31)),
        ("getType(-2147483648) + getType(2147483648)", "integerlong"),
        ("-9223372036854775808L", -(2**63)),
        ("0x1Fl + 010", 39),
        ("[-7 / 2, 7 / -2, -7 % 2, 7 % -2, -7 / -2]", [-3, -3, -1, 1, 3]),
        ("[1 / 0.0, -1 / 0.0, 1 / -0.0]", [float("inf"), float("-inf"), float("-inf")]),
        ('"" + 1.0 % 0', "NaN"),
        ("-7.5D % 2", Decimal("-1.5")),
        ("1D / 3", Decimal("0." + "3" * 32)),
        ("100.00D * 1.15", Decimal("115.0000")),
        ('1 + 2 + "a" + 1 + 2', "3a12"),
        ("1 .lt. 2 AND 2 .ge. 2 and 1 .ne. 2 && 'a' .regex. 'a'", True),
        ("true && null", None),
        ("null ~= 'a'", False),
        ("'abc' ?= 'b'", True),
        ("[1, 2] == [1L, 2L]", True),
        ("[1] + [2.5] + []", [1.0, 2.5]),
        ('{"a" -> 1} + {"a" -> 2, "b" -> 3}', {"a": 2, "b": 3}),
        ('{"a" -> [1], "b" -> "x"}', {"a": [1], "b": "x"}),
        ("false ? 1 : true ? 2 : 3", 2),
        ("true ? 1 / 0 : 2 : 3", 3),
        ("in(null, [null, 1])", False),
        ("in(2L, [1, 1 + 1])", True),
        (r"'it\'s'", "it's"),
        (r'"\uD83D\uDE00\101"', "😀A"),
        ('"""a\\n\n"b"."""', 'a\\n\n"b".'),
        ("\ufeff//#CTL2\r\n1;\r\n", 1),
        ("cast(parseJson('[1]'), list, integer)[0] + 1", 2),
        ("cast(null, string)", None),
        ('{"n" -> 1, "more" -> [2, 0.5], "mean" -> 1.5}', {"n": 1, "more": [2, 0.5], "mean": 1.5}),
        ("[length(parseJson('[1]')), length(parseJson('{}')), length($in.0.extra)]", [1, 0, 0]),
        ("getKeys(parseJson('{\"a\": 1}'))", ["a"]),
        ("[1 typeof integer, 1 typeof long, null typeof string]", [True, False, False]),
        ("parseJson('{}') typeof map && $in.0 typeof Order && $in.0 typeof record", True),
        ("getType(null) + getType(parseJson('[]'))", "nulllist"),
        ("$in.0.length() + $Order.*.length()", 10),
        ("getFieldIndex($in.0, 'price') + getFieldLabel($in.0, 1)", "2name"),
        ("isNull($in.0, 'id')", True),
        ("getKeys(record2map($in.0))", list(ORDER.fields)),
    ],
)
def test_expression(source, expected):
    assert repr(evaluate(source)) == repr(expected)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("integer[] r; r[2] = 5;", [None, None, 5]),
        ("integer[] r = [1, 1]; integer i; r[i++] += 5; r[i]++; push(r, i);", [6, 2, 1]),
        ("integer[] r = null; r += [1];", [1]),
        ("long[] r = [1, 2]; r[0] *= 4000000000L;", [4000000000, 2]),
        ("integer r; while (r++ < 3) ;", 4),
        ("integer r; do { r++; if (r < 5) continue; r += 10; } while (r < 3);", 3),
        (
            "string r; for (integer i; i < 4; i++) { switch (i) { case 1: switch (i) { default: continue; }"
            " default: r += 'd'; case 3: r += 't'; break; case 2: } r += i; }",
            "dt02t3",
        ),
        ("integer r; switch (2) { case 1: integer n = 5; case 2: r = n + 1; }", 1),
        ("integer r; switch (2020-01-02) { case 2020-01-01: r = 1; break; case 2020-01-02: r = 2; }", 2),
        ("integer r; switch ($in.0.name) { case 'a': r = 1; break; default: r = 2; }", 2),
        ("integer[] r = [1]; foreach (integer n : r) push(r, n);", [1, 1]),
        ("string r; foreach (number n : [1, 2]) r += n;", "1.02.0"),
        ('string r; foreach (variant v : parseJson(\'{"a": 1, "b": [2]}\')) r += v;', "1[2]"),
        ("integer r; integer n = (r = 4) / 0 : r++;", 5),
        ("integer r = 1; { string r = 'inner'; }", 1),
        ("variant r = {}; r['a'] = [1]; r['a'][0] = 2;", {"a": [2]}),
        ("list[list[integer]] r; integer[] a = [1]; push(r, a); r[1] = a; a[0] = 2;", [[1], [1]]),
        (
            "variant r = {'a' -> [1, 2], 'b' -> 0}; append(r['a'], 'x'); remove(r['a'], 0); remove(r, 'b');",
            {"a": [2, "x"]},
        ),
        ("integer[] list = [1]; integer r = list[0];", 1),
        (
            "string r; try { r = '' + 1 / 0; } catch (CTLException e) { r = e.message + e.sourceColumn; }",
            "Division by zero in 1 / 0.26",
        ),
        ("Order a; a.price = 1.239D; Order b = a; a.price = 0; decimal r = b.price;", Decimal("1.23")),
        ("Order a; a.tags[1] = 'x'; string[] r = a.tags;", [None, "x"]),
        ("Order a; setIntValue(a, 'price', 3); string r = getValueAsString(a, 2);", "3.00"),
        ("Order a; setValue(a, 'id', 3); long r = getLongValue(a, 0);", 3),
        ("Order a; a.id = 1; a.* = null; integer r = a.id;", None),
        ("date r = 2020-05-17 08:30:00; trunc(r);", datetime(2020, 5, 17, tzinfo=UTC)),
        ("integer r = later(); function integer later() { while (true) { return 7; } }", 7),
    ],
)
def test_statements(statements, expected):
    assert result_of(statements) == expected


@pytest.mark.parametrize(
    ("source", "culprit", "message"),
    [
        ("integer n = 1; n = n + $in.0.id;", "n + $in", "$in.0.id is null in n + $in.0.id."),
        ("if ($in.0.id > 1) ;", "$in", "$in.0.id is null in $in.0.id > 1."),
        ("decimal d = 1 * $in.0.price;", "1 *", "$in.0.price is null"),
        ("boolean b = null; while (!b) ;", "b)", "The condition b is null."),
        ("boolean b = null; b = b || true;", "b ||", "The condition b is null."),
        ("integer n = 2147483647; n++;", "n++", "too large for integer"),
        ("integer n = -2147483648; n = -n;", "-n", "too large for integer"),
        ("integer n = -2147483648; n = n / -1;", "n / -1", "too large for integer"),
        ("decimal d = 0D / 0;", "0D", "Division by zero"),
        ("decimal d = 1D % 0;", "1D", "divisor is zero"),
        ("integer n = 1 % 0;", "1 %", "Division by zero"),
        ("decimal d = 1 / 0.0;", "1 /", "Infinity cannot"),
        ("$out.0.price = 100000000;", "100", 'too large for the field "price"'),
        ("string s = $in.0.tags[0];", "$in", "$in.0.tags is null"),
        ("foreach (string s : $in.0.tags) ;", "$in", "Cannot loop over null"),
        ("map[string,string] m = null; m['a'] = 'b';", "m['a']", "m is null"),
        ("Order o = null; integer n = o.id;", "o.id", "o is null"),
        ("variant v = []; v[0] = 1;", "v[0]", "no position 0"),
        ("integer[] l; l[2000000000] = 1;", "l[2", "past the end"),
        ("variant v = 1; string s = cast(v, string);", "cast", "Cannot cast integer to string"),
        ("setStringValue($out.0, 'id', 'x');", "setS", "cannot hold string"),
        ("getValue($in.0, 'nam');", "getV", 'no field "nam"'),
        ("function void f() { raiseError('no'); } f();", "raiseE", "no"),
        ("function void g() { g( ); } g();", "g( )", "nested too deeply"),
    ],
)
def test_failure_names_its_cause_and_place(source, culprit, message):
    with pytest.raises(CtlError) as caught:
        run(source, scope_with(ORDER))
    assert message in caught.value.message
    assert caught.value.offset == source.index(culprit)


def test_a_date_literal_is_in_the_default_zone():
    environment = Environment(zone=ZoneInfo("Europe/Prague"))
    assert evaluate("2020-07-01", environment=environment) == datetime(2020, 6, 30, 22, tzinfo=UTC)


@pytest.mark.parametrize(
    "source",
    [
        "push($in.0.tags, 'x');",
        "sort(nvl($in.0.tags, []));",
        "clear(true ? $in.0.tags : null);",
        "function void f(string[] l) { l[0] = 'x'; } f($in.0.tags);",
        "function void f(Order o) { o.id = 1; clear(o.tags); } f($in.0);",
        "function string[] f() { return $in.0.tags; } clear(f());",
        "foreach (variant v : $in.0.extra) v[0] = 9;",
        "foreach (string[] l : $in.0) clear(l);",
        "clear(cast($in.0.extra['k'], list));",
        "clear($in.0.extra);",
        "clear(getValues($in.0.extra)[0]);",
        "clear(cast(getValues(cast($in.0.extra, map))[0], list));",
        "$out.0.* = $in.0.*; clear($out.0.tags); $out.0.extra['k'][0] = 9;",
        "variant v = [$in.0.extra]; v[0]['k'][0] = 9;",
    ],
)
def test_an_input_never_changes(source):
    values = {"tags": ["b", "a"], "extra": {"k": [1]}}
    given = deepcopy(values)
    run(source, scope_with(ORDER), **given)
    assert given == values


def test_stored_values_are_fitted_to_their_fields():
    record = Record(
        [
            Field("n", parse_type("integer"), nullable=False, default=7),
            Field("amounts", parse_type("list[decimal(4,1)]"), default=[]),
            Field("required", parse_type("string"), nullable=False),
        ]
    )
    source = "$out.0.n = 1; $out.0.n = null; push($out.0.amounts, 1.29); $out.0.amounts[1] = 2.55D;"
    output = run(source, scope_with(record))
    assert (output["n"], output["amounts"]) == (7, [Decimal("1.2"), Decimal("2.5")])
    assert record.defaults["amounts"] == []
    with pytest.raises(CtlError, match='"required" cannot be null'):
        run("$out.0.required = $in.0.name;", scope_with(record))


def test_star_pairs_names_that_differ_in_case_and_widens():
    output = run("$out.0.* = $in.0.*;", scope_with(Record.of(ID="number", name="long")), id=2, name="x")
    assert repr(output) == "{'ID': 2.0, 'name': None}"


@pytest.mark.parametrize(
    ("statements", "expression", "expected"),
    [
        ("", " + ".join(["$in.0.id"] * 2000), 2000),
        ("", " + ".join(["$in.0.id", "0.5D"] * 1000), 1500),
        ("", " + ".join(["'a'", "$in.0.id"] * 1000), "a1" * 1000),
        ("", " + ".join(["[1]"] * 500), [1] * 500),
        ("", " || ".join(f"$in.0.id == {n}" for n in range(1000, 0, -1)), True),
        ("", "".join(f"$in.0.id == {n} ? {n - 1} : " for n in range(1000, 0, -1)) + "-1", 0),
        ("integer r;" + " else ".join(f"if ($in.0.id == {n}) r = {n};" for n in range(1000, 0, -1)), "r", 1),
        ("", "iif(false, 0, " * 58 + "1" + ")" * 58, 1),
        ("", "double2integer(sqrt(" * 29 + "$in.0.id" + "))" * 29, 1),
        ("function long f(decimal d) { return 1; }", "f(" * 58 + "1" + ")" * 58, 1),
        ("boolean b = true;", "!" * 58 + "b", True),
        ("integer r; " + "foreach (integer i : [1]) " * 16 + "r++;", "r", 1),
        ("integer r; " + "try { r /= 0; } catch (CTLException e) { " * 8 + "r++;" + "}" * 8, "r", 1),
        ("integer r; " + "if (true) " * 58 + "r++;", "r", 1),
        ("Order o; " + "o.price = " * 58 + "1;", "o.price", 1),
        ("Order o; " + "o.price += " * 58 + "1;", "o.price", 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_long_and_deep_programs_run(statements, expression, expected):
    assert result_of(statements, expression, id=1) == expected
