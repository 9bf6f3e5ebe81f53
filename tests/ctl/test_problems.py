"""What the check rejects, and how it says so."""

import random
from contextlib import suppress

import pytest

from jobflow.ctl import CtlError, Environment, Scope, Slot, compile_expression, compile_program
from jobflow.ctl.types import UNKNOWN
from tests.ctl.running import BLANK, ORDER, problems, scope_with


@pytest.mark.parametrize(
    ("source", "code", "text"),
    [
        ("$out.0.nam = 'x';", "unknown-field", "nam"),
        ("$out.0.id = $in.0.9;", "unknown-field", "9"),
        ("$out.1.id = 1;", "unknown-port", "$out.1.id"),
        ("dictionary.x = 1;", "unknown-entry", "x"),
        ('$out.0.name = "a\\t${DIR}";', "unknown-parameter", "${DIR}"),
        ("strng s;", "unknown-type", "strng"),
        ("map[string[], string] m;", "unknown-type", "map[string[], string]"),
        ("lookup(L).get(1);", "unknown-lookup", "L"),
        ("sequence(S).next();", "unknown-sequence", "S"),
        ("__import__('os');", "unknown-function", "__import__"),
        ("$in.0.name.__class__;", "type-mismatch", "$in.0.name.__class__"),
        ("integer day;", "reserved-name", "day"),
        ("integer a; string a;", "duplicate-name", "a"),
        ("function void f() {} function void f() {} f();", "duplicate-name", "f"),
        ("const integer a = 1; a++;", "read-only", "a"),
        ("$in.0.tags[0] = 'x';", "read-only", "$in.0.tags[0]"),
        ("resetRecord($in.0);", "read-only", "$in.0"),
        ("return ALL; $out.0.id = 1;", "unreachable-code", "$out.0.id = 1"),
        ("function integer f() { if (true) return 1; } f();", "missing-return", "f"),
        ("function void f() { return 1; } f();", "type-mismatch", "return 1;"),
        ("switch (1) { case 1: continue; }", "misplaced-jump", "continue;"),
        ("switch (1) { default: break; default: }", "duplicate-case", "default:"),
        ("$out.0.name = '' + printErr(1);", "type-mismatch", "printErr(1)"),
        ("$out.0.id = $in.0.extra;", "type-mismatch", "$in.0.extra"),
        ("today() + 1;", "type-mismatch", "today() + 1"),
        ("true ? 1 : 'a';", "type-mismatch", "true ? 1 : 'a'"),
        ("integer[] l; push(l, 1L);", "wrong-arguments", "push(l, 1L)"),
        ("$in.0.id.isnull();", "syntax", "isnull"),
        ("$out.0.id == 1;", "unused-value", "$out.0.id == 1"),
        ("'a' ~= '(';", "bad-regex", "'('"),
        ("split('a', '[');", "bad-regex", "'['"),
        ('"\\d";', "bad-literal", '"\\d"'),
        ("2021-02-29;", "bad-literal", "2021-02-29"),
        ("09;", "bad-literal", "09"),
        ("9223372036854775808;", "bad-literal", "9223372036854775808"),
        ("$out.0.id = +1;", "syntax", "+"),
        ("/* open", "syntax", "/* open"),
        ("import 'a.ctl';", "bad-import", "import 'a.ctl';"),
        ("function integer transfrom() { return ALL; }", "missing-function", "transfrom"),
        ("function void transform() {}", "wrong-signature", "transform"),
    ],
)
def test_rejected(source, code, text):
    assert problems(source) == [(code, text)]


def test_every_problem_is_reported_once():
    source = """
        integer a = 1 +;
        $out.0.id = a
        $out.0.name = upperCase($in.0.nme) + 1;
        if (a > ) { a = 1; } else { a = 2; }
        for (integer i = 0; i < ; i++) { a = 3; }
        $out.0.id = "x";
    """
    assert problems(source) == [
        ("syntax", ";"),
        ("syntax", "a"),
        ("unknown-field", "nme"),
        ("syntax", ")"),
        ("syntax", ";"),
        ("type-mismatch", '"x"'),
    ]


def test_hints_say_what_to_try():
    source = "$out.0.id = $in.0.prise; $out.0.id = name; $out.0.id = '1'; uppercase('a');"
    assert [problem.hint for problem in compile_program(source, scope_with(ORDER)).problems] == [
        'Did you mean "price"? The fields are: id, name, price, tags, extra.',
        'Did you mean "$in.0.name"?',
        "Convert it with str2integer().",
        'Did you mean "upperCase"?',
    ]


def test_an_unknown_record_accepts_any_field():
    scope = Scope({0: Slot(UNKNOWN)}, {0: Slot(UNKNOWN), 1: Slot(ORDER, open=True)})
    source = """$out.0.a = abs($in.0.b) + 1; $out.0.* = $in.0.*; $out.0.c++; $out.1.* = $in.0.*;
        $out.1.id = length($in.0.d[0]) + $out.1.z; foreach (string s : $in.0.e) push($out.0.f, s);"""
    program = compile_program(source, scope)
    assert program.problems == []
    assert program.outputs[1] is UNKNOWN


@pytest.mark.parametrize("source", ["", "1", "true true", "$in.0.id = 1"])
def test_a_filter_is_one_boolean_expression(source):
    assert len(compile_expression(source, scope_with()).problems) == 1


@pytest.mark.parametrize(
    "source",
    [
        "(" * 5000 + "1" + ")" * 5000 + ";",
        "{" * 5000 + "}" * 5000,
        "-" * 5001 + "1;",
        "if (true) " * 5000 + ";",
        "'a'" + ".trim()" * 5000 + ";",
        "(" * 30 + "true" + (" == true" * 30 + ")") * 30 + ";",
        "string" + "[]" * 5000 + " s;",
        "while (true) " * 17 + ";",
        " " * 1_000_001,
    ],
    ids=lambda source: source[:12],
)
def test_past_a_limit_the_program_is_refused(source):
    assert [code for code, _ in problems(source)] == ["limit"]


def test_a_damaged_program_gives_problems_or_runs():
    source = """
        function integer f ( integer a , string [ ] b ) { switch ( a ) { case 1 : return b [ 0 ] . length (
        ) ; default : break ; } return - a ; } Order o ; o . * = $in.0.* ; variant v = { "k" -> [ 1 , null ]
        } ; try { $out.0.x = nvl ( o . price , 1.5D ) * 2 : 0 ; } catch ( CTLException e ) { v [ "k" ] = e .
        message ; } foreach ( string s : $in.0 ) $out.0.y += s ; if ( v typeof map && in ( 1 , [ 2 ] ) )
        $out.0.z = cast ( v , map ) ; else $out.0.w = true ? f ( 1 , [ "a" ] ) : o . id ++ ; copyByName (
        $out.0 , o ) ; trunc ( 2020-01-01 ) ;
    """
    words = source.split()
    generator = random.Random(1)
    accepted = 0
    for _ in range(1500):
        damaged = list(words)
        damaged[generator.randrange(len(words))] = generator.choice([*words, ""])
        program = compile_program(" ".join(damaged), scope_with())
        assert all(0 <= each.start <= each.end <= len(program.source) for each in program.problems)
        if not program.problems:
            accepted += 1
            transform = program.start(Environment()).function("transform")
            with suppress(CtlError):
                transform([BLANK], [{}])
    assert accepted > 20
