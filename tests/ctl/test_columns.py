"""The column back end agrees with the Python one on generated programs and edge values."""

import os
import re
from datetime import UTC, datetime
from decimal import Decimal
from random import Random
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from jobflow.ctl import Environment, Scope, Slot, compile_program
from jobflow.ctl.types import INTEGER, Field, Record
from jobflow.frames import to_frame
from tests.ctl.both_ways import agreeing_rows

# More seeds make a longer search.
SEEDS = int(os.environ.get("CTL_SEEDS", "6"))

INF = float("inf")
TEXTS = [
    *("", " ", "a", "abc", " Ab c\t", "straße", "ΟΔΟΣ Σ", "İǅ", "😀x", "\xa0\x1c", "a\nb\r", "a.b", "null", "é-é"),
    *("12", "-7", "+5", "007", "-0", "1.5", "0.1", "1e3", " 1", "٣", "2147483648", "9223372036854775808"),
    *("2024-02-29", "2023-02-29", "2024-1-5", "0001-01-01", "2016-12-31 23:59:60", "2024-03-31 02:30:00"),
]  # fmt: skip
DATES = [
    *("1970-01-01", "1969-12-31 23:59:59.999500", "2024-02-29 12:00", "2024-03-31 00:30", "2024-10-27 01:30"),
    *("0001-01-02", "0987-06-05", "1582-10-10", "9999-12-30 23:59:59", "2023-01-31 08:07:06.005"),
]
VALUES = {
    "integer": [0, 1, -1, 2, 3, -3, 7, -10, 100, 46341, 2**31 - 1, -(2**31)],
    "long": [0, 1, -1, 5, -12, 86_400_000, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)],
    "number": [0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 49.0, 4.35, 1e7, 1e-4, 2.0**31, 2.0**63, 1e308, INF, -INF],
    "decimal(10,2)": [*map(Decimal, ["0", "1.25", "-1.25", "0.33", "-0.01", "2.5", "100", "99999999.99"])],
    "decimal(38,10)": [*map(Decimal, ["0", "1e-10", "-0.5", "3.1415926535", "1e15", "-" + "9" * 27 + ".9"])],
    "string": TEXTS,
    "boolean": [True, False],
    "date": [datetime.fromisoformat(text).replace(tzinfo=UTC) for text in DATES],
}
FIELDS = {
    "i": "integer", "j": "integer", "l": "long", "n": "number", "m": "number", "d": "decimal(10,2)",
    "e": "decimal(38,10)", "s": "string", "t": "string", "b": "boolean", "w": "date", "v": "date",
}  # fmt: skip
SOURCE = Record.of(**FIELDS)
TARGET = Record.of(**FIELDS, x="decimal(5,1)", y="variant", z="list[string]") + Record(
    [Field("k", INTEGER, nullable=False, default=4)]
)

# In a template, a capital letter between angle brackets stands for an expression of that type.
KINDS = {
    "I": "integer",
    "L": "long",
    "N": "number",
    "D": "decimal",
    "S": "string",
    "B": "boolean",
    "T": "date",
}
LEAVES = {
    "I": "$in.0.i;$in.0.j;$in.0.i;$out.0.i;0;1;2;(-1);7;limit;${COUNT};dictionary.count",
    "L": "$in.0.l;$in.0.l;3L;(-1L);9223372036854775807L",
    "N": "$in.0.n;$in.0.m;0.0;1.0;(-1.0);3.0;0.1;49.0",
    "D": "$in.0.d;$in.0.d;$in.0.e;$out.0.d;0D;1.5D;0.33D;100D;8D;(-2.50D)",
    "S": "$in.0.s;$in.0.t;$in.0.s;'a';'';'12';'b '",
    "B": "$in.0.b;$in.0.b;true;false",
    "T": "$in.0.w;$in.0.v;2020-05-17",
}
ARITHMETIC = "(<@> + <@>);(<@> - <@>);(<@> * <@>);(<@> / <@>);(<@> % <@>);(-<@>);abs(<@>);min(<@>, <@>);"
CHOICES = "(<B> ? <@> : <@>);nvl(<@>, <@>);iif(<B>, <@>, null);nvl2(<S>, <@>, <@>);local@;"
TEMPLATES = {
    "I": ARITHMETIC + "length(<S>);indexOf(<S>, 'b');str2integer(<S>);long2integer(<L>);double2integer(<N>);"
    "decimal2integer(<D>);getYear(<T>);getDayOfWeek(<T>);getMillisecond(<T>);date2num(<T>, hour);bool2num(<B>);"
    "half(<I>);length(split(<S>, 'b'));(localI++);max(<I>, <I>)",
    "L": ARITHMETIC
    + "(<I> + <L>);str2long(<S>);date2long(<T>);dateDiff(<T>, <T>, day);dateDiff(<T>, <T>, second);"
    "dateDiff(<T>, <T>, month);double2long(<N>);decimal2long(<D>);round(<N>)",
    "N": ARITHMETIC
    + "(<N> / <I>);(<L> * <N>);floor(<N>);ceil(<N>);sqrt(<D>);str2double(<S>);decimal2double(<D>)",
    "D": ARITHMETIC
    + "(<D> * <I>);(<D> + <L>);(<D> * <N>);(<D> / 100);round(<D>, 1);round(<D>, 3);round(<D> / <D>, 2);($out.0.d = <D> / <I>);($out.0.e = <D> / <D>);"
    "round(<D>);"
    "roundHalfToEven(<D>, 1);floor(<D>);ceil(<D>);str2decimal(<S>)",
    "S": "(<S> + <S>);(<S> + <I>);(<S> + <D>);(<S> + <N>);(<S> + <B>);(<S> + <T>);upperCase(<S>);lowerCase(<S>);"
    "trim(<S>);substring(<S>, <I>);substring(<S>, 1, <I>);left(<S>, 2);right(<S>, 2);charAt(<S>, 1);"
    "lpad(<S>, 4, '0');rpad(<S>, 3);concat(<S>, <S>);toString(<D>);toString(<L>);num2str(<I>);num2str(<D>);"
    "num2str(<D>, '0.0');replace(<S>, '[a-c]+|\\d', '_');replace(<S>, '.', 'x');replace(<S>, 'b*', '-');"
    "replace(<S>, '\\s', '');date2str(<T>, 'yyyy-MM-dd HH:mm:ss');date2str(<T>, 'd MMM');split(<S>, '-')[0];"
    "names[<I>];reverse(<S>)",
    "B": "(<B> && <B>);(<B> || <B> || <B>);(!<B>);isnull(<I>);isnull(<D>);(<I> < <L>);(<N> >= <N>);(<N> == <N>);"
    "(<D> <= <D>);(<D> == <I>);(<S> < <S>);(<S> != <S>);(<T> > <T>);(<B> == <B>);(<I> == null);isBlank(<S>);"
    "isEmpty(<S>);startsWith(<S>, 'a');endsWith(<S>, '');contains(<S>, '.');in(<S>, ['a', null, '12']);"
    "in(<I>, [1, 7]);in(<I>, names);in(<L>, [<L>, 1]);(<S> ~= '-?\\d{1,2}|(a.)+b?');(<S> ?= '\\w[^a-b]');"
    "matches(<S>, '\\w+');isInteger(<S>)",
    "T": "dateAdd(<T>, <L>, day);dateAdd(<T>, <I>, hour);dateAdd(<T>, 1, month);long2date(<L>);extractDate(<T>);"
    "str2date(<S>, 'yyyy-MM-dd');str2date(<S>, 'yyyy-MM-dd HH:mm:ss');max(<T>, <T>);trunc(localT)",
}
STATEMENTS = [
    *(f"$out.0.{name} = <{kind}>;" for name, kind in zip("ilndexsbwkyy", "ILNDDDSBTIDS", strict=True)),
    *(f"local{kind} = <{kind}>;" for kind in KINDS),
    "$out.0.* = $in.0.*;",
    "$out.1.s = <S>;",
    "$out.0.z = split(<S>, 'b');",
    "localS += <D>;",
    "if (<B>) { <X> }",
    "if (<B>) { <X> } else if (<B>) { <X> <X> } else { <X> }",
    "if (<B>) return SKIP;",
    "if (<B>) { <X> return 1; }",
    "if (<B>) raiseError(<S>);",
    "note(<S>);",
    "switch (<I>) { case 0: <X> case 1: <X> break; default: <X> case 7: if (<B>) break; <X> }",
    "switch (<S>) { case 'a': return OK; case '12': <X> }",
]
PROGRAM = """
integer limit = 3;
map[integer, string] names = {1 -> 'one', 7 -> 'seven'};
function integer half(integer x) { if (isnull(x)) return 0; x = x / 2; return x; }
function void note(string text) { if (isBlank(text)) return; $out.0.t = text; }
function integer transform() {
%s
%s
$out.1.i = localI; $out.1.l = localL; $out.1.n = localN; $out.1.t = localS + localD;
$out.1.b = localB; $out.1.w = localT;
return ALL;
}
"""
LOCALS = " ".join(f"{type} local{kind};" for kind, type in KINDS.items())
SCOPE = Scope(
    {0: Slot(SOURCE)},
    {0: Slot(TARGET), 1: Slot(SOURCE)},
    Record.of(count="integer"),
    {"COUNT": INTEGER, "UNSET": INTEGER},
)


def templates(kind):
    return (CHOICES + TEMPLATES[kind]).replace("@", kind).split(";")


def expand(template, random, depth):
    def choose(match):
        kind = match[1]
        if kind == "X":
            return expand(random.choice(STATEMENTS[: None if depth > 1 else 23]), random, depth - 1)
        if depth <= 0 or random.random() < 0.3:
            return random.choice(LEAVES[kind].split(";"))
        return expand(random.choice(templates(kind)), random, depth - 1)

    return re.sub(r"<([A-Z])>", choose, template)


def random_rows(random, count, share_of_nulls):
    return [
        {
            name: None if random.random() < share_of_nulls else random.choice(VALUES[type])
            for name, type in FIELDS.items()
        }
        for _ in range(count)
    ]


def compiled(statements):
    program = compile_program(PROGRAM % (LOCALS, statements), SCOPE)
    assert program.problems == [], statements
    return program


def environment(zone=UTC):
    return Environment({"COUNT": 2}, {"count": -3}, zone)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_programs_agree(seed):
    random, settled = Random(seed), 0
    for _ in range(25):
        program = compiled(expand("<X> <X> <X>", random, 3))
        assert program.obstacle("transform") is None
        rows = random_rows(random, 60, random.choice([0, 0.1]))
        settled += agreeing_rows(program, rows, environment(random.choice([UTC, ZoneInfo("Europe/Prague")])))
    assert settled > 25 * 60 * 0.3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(SEEDS // 6))
def test_each_operation_agrees(kind, seed):
    random = Random(seed)
    for template in templates(kind):
        on_fields = re.sub(
            r"<([A-Z])>", lambda match: random.choice(LEAVES[match[1]].split(";")[:2]), template
        )
        programs = [compiled(f"local{kind} = {each};") for each in (on_fields, expand(template, random, 0))]
        rows = random_rows(random, 80, 0.05)
        settled = sum(agreeing_rows(program, rows, environment()) for program in programs)
        assert settled or seed, template


def test_case_and_white_space_agree_for_every_character():
    source = Record.of(s="string")
    code = "$out.0.u = upperCase($in.0.s) + lowerCase($in.0.s); $out.0.b = isBlank($in.0.s);"
    program = compile_program(code, Scope({0: Slot(source)}, {0: Slot(Record(), open=True)}))
    letters = [chr(code) for code in range(0x1F000) if not 0xD800 <= code < 0xE000]
    column = pl.Series(letters).str
    in_polars = zip(
        letters, column.to_uppercase() + column.to_lowercase(), column.contains(r"\s"), strict=True
    )
    special = [
        each
        for each, cased, blank in in_polars
        if blank or each.isspace() or cased != each.upper() + each.lower()
    ]
    assert sum(agreeing_rows(program, [{"s": each}]) for each in special) >= 25
    assert agreeing_rows(program, [{"s": each} for each in "žÉßςΣЖșơ中"]) == 9


def test_a_guard_keeps_excluded_rows_out_of_doubt():
    program = compiled("""
        if (!isnull($in.0.i) && $in.0.i > 0) $out.0.i = 10 / $in.0.i;
        $out.0.j = isInteger($in.0.s) ? decimal2integer(str2decimal($in.0.s)) : 0;
    """)
    assert agreeing_rows(program, random_rows(Random(1), 300, 0.2), environment()) == 300


def test_later_batches_may_bring_nulls_and_see_a_changed_dictionary():
    surroundings = environment()
    columns = compiled("$out.0.s = $in.0.s + dictionary.count;").start(surroundings).on_columns("transform")

    def result(text):
        return columns.run({0: to_frame([SOURCE.defaults | {"s": text}], SOURCE)}, 1).outputs[0]["s"][0]

    assert [result("a"), result(None)] == ["a-3", "null-3"]
    surroundings.dictionary["count"] = 8
    assert result("a") == "a8"


@pytest.mark.parametrize(
    ("statements", "reason", "construct"),
    [
        ("while (localB) {}", "it has a loop", "while (localB) {}"),
        ("limit++;", "it changes a global variable", "limit++"),
        ("dictionary.count = 1;", "it changes the dictionary", "dictionary.count = 1"),
        ("clear(names);", "it changes a list or a map", "clear(names)"),
        ("localT = today();", "it reads the clock", "today()"),
        ("localN = random();", "it uses random values", "random()"),
        ("localI = 1 / localI : 0;", "it catches errors", "1 / localI : 0"),
        ("localI = transform();", "a function calls itself", "transform()"),
        ("localI = length($in.0);", "it uses a record as a whole", "$in.0"),
    ],
)
def test_obstacles_name_their_construct(statements, reason, construct):
    program = compiled(statements)
    obstacle = program.obstacle("transform")
    assert (obstacle.reason, program.sources.quote(obstacle.node)) == (reason, construct)


@pytest.mark.parametrize(
    "statements",
    [
        " else ".join(f"if ($in.0.i == {n}) $out.0.s = 'v{n}';" for n in range(500)),
        "switch ($in.0.i) {" + "".join(f"case {n}: $out.0.d = {n}.5D; break;" for n in range(300)) + "}",
        "localS = $in.0.s;" + "localS = left(localS + localS, 5);" * 200,
        "localN = " + " + ".join(["nvl($in.0.n, 0)"] * 80) + ";",
        "if ($in.0.i == 12345) localI = 1 / 0 + ${UNSET};",
        "localB = in($in.0.i, [1L, 9223372036854775807L]) && replace($in.0.s, '[a-z&&b]', '') == '';",
    ],
    ids=["else-if", "switch", "reuse", "sum", "unreached", "wide-list"],
)
def test_long_and_odd_programs_agree(statements):
    program = compiled(statements)
    assert program.obstacle("transform") is None
    assert agreeing_rows(program, random_rows(Random(2), 50, 0.1), environment()) == 50
