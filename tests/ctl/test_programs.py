"""A program as the runtime sees it: entry points, scope, open outputs and what it may touch."""

from decimal import Decimal

import pytest

from jobflow.ctl import (
    ALL,
    SKIP,
    STOP,
    CtlError,
    Environment,
    Scope,
    Slot,
    assignable,
    compile_program,
    converter,
)
from jobflow.ctl.types import INTEGER, LONG, NUMBER, STRING, UNKNOWN, Field, Record, parse_type
from jobflow.errors import JobflowError
from tests.ctl.running import BLANK, ORDER, evaluate, problems, run, scope_with


def start(source, *entries, environment=None):
    program = compile_program(source, scope_with(ORDER), entries or ["integer transform()"])
    assert program.problems == []
    return program.start(environment or Environment())


def test_each_instance_keeps_its_own_globals():
    program = compile_program("integer n; function integer transform() { return n++; }", scope_with())
    first, second = (program.start(Environment()).function("transform") for _ in range(2))
    assert [first([], []), first([], []), second([], [])] == [0, 1, 0]
    assert program.effects == {"globals"}


def test_bare_statements_start_afresh_for_each_record():
    transform = start("integer n; $out.0.id = ++n; if ($in.0.name == 'x') return SKIP;").function("transform")
    output = {}
    assert [transform([BLANK], [output]), transform([BLANK | {"name": "x"}], [output])] == [ALL, SKIP]
    assert output == {"id": 1}
    assert start("//#CTL2\n").function("transform")([], []) == ALL


def test_hooks_run_in_order_and_the_handler_takes_over():
    class Logging(Environment):
        def log(self, level, message):
            lines.append(message)

    lines = []
    instance = start(
        """
        function boolean init() { printErr("init"); return true; }
        function void preExecute() { printErr("pre"); }
        function void postExecute() { printErr("post"); }
        function string getMessage() { return "bad " + $in.0.id; }
        function integer count() { return 1; }
        function integer transform(integer i) { raiseError("no"); }
        function integer transformOnError(string message, string stack, integer i) {
            printErr(message + i);
            return STOP;
        }""",
        "integer count()",
        "integer transform(integer)",
        environment=Logging(),
    )
    assert instance.function("transform")([BLANK | {"id": 4}], [{}], 3) == STOP
    assert instance.message() == "bad 4"
    instance.finish()
    assert lines == ["init", "pre", "no3", "post"]


def test_init_can_refuse():
    with pytest.raises(CtlError, match="returned false"):
        start("function boolean init() { return false; } function integer transform() { return OK; }")


def test_a_program_with_problems_does_not_start():
    with pytest.raises(CtlError, match="no variable"):
        compile_program("x = 1;", scope_with()).start(Environment())


def test_parameters_are_values():
    scope = scope_with(parameters={"DIR": STRING, "LIMIT": INTEGER})
    values = {"DIR": 'C:\\new"; ${LIMIT}', "LIMIT": 5, "secret:KEY": "k"}
    source = """["${DIR}/a", '$${DIR}${LIMIT}', ${LIMIT} + 1, ${secret:KEY}, getParamValue("OTHER")]"""
    assert evaluate(source, scope, Environment(values)) == [values["DIR"] + "/a", "${DIR}5", 6, "k", None]
    assert compile_program(f"{source};", scope).parameters == {*values, "OTHER"}


def test_the_dictionary_is_typed_and_holds_copies():
    scope = scope_with(dictionary=Record.of(total="decimal(5,1)", tags="list[string]"))
    environment, tags = Environment(), ["a"]
    run("dictionary.total += 1.29; dictionary.tags = $in.0.tags;", scope, environment, tags=tags)
    run("push(dictionary.tags, 'b');", scope, environment)
    assert (environment.dictionary, tags) == ({"total": Decimal("1.2"), "tags": ["a", "b"]}, ["a"])
    assert compile_program("dictionary.total = 1;", scope).effects == {"writes-dictionary"}
    assert compile_program("$out.0.x = dictionary.total;", scope).effects == {"reads-dictionary"}
    assert "writes-dictionary" in compile_program("clear(dictionary.tags);", scope).effects


def test_named_slots_and_the_fields_that_are_touched():
    scope = Scope({0: Slot(ORDER), 2: Slot(ORDER, "result")}, {0: Slot(ORDER), 1: Slot(ORDER, "dictionary")})
    program = compile_program("$out.dictionary.id = $in.result.id; $out.0.tags[0] = '' + $in.0;", scope)
    assert program.read == {0: set(ORDER.fields), 2: {"id"}}
    assert program.assigned == {0: {"tags"}, 1: {"id"}}
    outputs = [{}, {}]
    program.start(Environment()).function("transform")([BLANK, {}, BLANK | {"id": 3}], outputs)
    assert outputs[1] == {"id": 3}


@pytest.mark.parametrize(
    ("source", "type"),
    [
        ("$out.0.x = 1; $out.0.x = 2L;", "long"),
        ("$out.0.x = null;", "string"),
        ("$out.0.x = null; $out.0.x = 1.5;", "number"),
        ("$out.0.x += 1;", "integer"),
        ("$out.0.x = $out.0.y; $out.0.y = 1; $out.0.y = 1L;", "long"),
        ("$out.0.x = $in.0.price;", "decimal(10,2)"),
        ("$out.0.x = $in.0.price * $in.0.id;", "decimal(20,2)"),
        ("$out.0.x = $in.0.price * 1.15D + 1;", "decimal(14,4)"),
        ("$out.0.x = nvl($in.0.price, 0.125D);", "decimal(11,3)"),
        ("$out.0.x = round($in.0.price / 3, 2);", "decimal(31,2)"),
        ("$out.0.x = $in.0.price / 3;", "decimal(38,10)"),
        ("$out.0.x = 1000000000; $out.0.x = $in.0.price;", "decimal(12,2)"),
        ("$out.0.x = [];", "list[string]"),
    ],
)
def test_an_open_output_takes_its_type_from_what_is_assigned(source, type):
    program = compile_program(source, scope_with())
    assert program.problems == []
    assert str(program.outputs[0]["x"].type) == type


def test_an_open_output_keeps_formats_and_declared_fields():
    day = Field("day", parse_type("date"), "yyyy-MM-dd", label="Day")
    scope = Scope({0: Slot(Record([day]))}, {0: Slot(Record.of(n="integer"), open=True)})
    output = compile_program("$out.0.* = $in.0.*; $out.0.due = $in.0.day;", scope).outputs[0]
    assert list(output) == [Field("n", INTEGER), day, day._replace(name="due", label=None)]
    assert problems("$out.0.n = 1L;", scope) == [("type-mismatch", "1L")]
    assert problems("$out.0.x = 1; $out.0.x = 'a';", scope) == [("type-mismatch", "'a'")]
    assert compile_program("$out.0.x = nothing;", scope).outputs[0] is UNKNOWN


FILES = {
    "a.ctl": "import 'b.ctl'; integer base = 40;",
    "b.ctl": "import 'a.ctl';\nfunction integer add(integer n) { return base + n; }",
    "bad.ctl": "\n  nothing = 1;",
    "p.fmt": '<Record name="P"><Field name="d" type="decimal" length="4" scale="1"/></Record>',
}


def read_import(path):
    if path not in FILES:
        raise JobflowError(f"There is no {path}.")
    return FILES[path]


def test_imports():
    scope = scope_with(read_import=read_import)
    source = "import 'a.ctl'; import metadata 'p.fmt' Q; Q q; q.d = add($in.0.id) + 0.55D; $out.0.* = q.*;"
    assert run(source, scope, id=2) == {"d": Decimal("42.5")}
    assert set(compile_program(source, scope).imports) == {"a.ctl", "b.ctl", "p.fmt"}
    with pytest.raises(CtlError, match=r"In b\.ctl, line 2, column 42: n is null") as caught:
        run(source, scope)
    assert caught.value.offset == 0
    bad, missing = compile_program(" import 'bad.ctl'; import 'c.ctl';", scope).problems
    assert (bad.message, bad.start) == ('In bad.ctl, line 2, column 3: There is no variable "nothing".', 1)
    assert missing.message == "There is no c.ctl."


class Table(list):
    put = list.append

    def find(self, key):
        return [row for row in self if (row["id"],) == key]


class Counter:
    value = 0

    def next(self):
        self.value += 1
        return self.value

    def current(self):
        return self.value

    def reset(self):
        self.value = 0


def test_lookups_and_sequences():
    scope = scope_with(lookups={"L": (ORDER, ("id",))}, sequences={"S": INTEGER})
    table = Table([BLANK | {"id": 1, "name": "a"}])
    source = """
        lookup(L).put($in.0);
        $out.0.names = lookup(L).get(1).name + lookup(L).next().name + lookup(L).next() + lookup(L).count(1);
        $out.0.* = lookup(L).get(2);
        $out.0.numbers = sequence(S).next() + sequence(S, string).next() + sequence(S, long).current();
        sequence(S).reset();
        $out.0.id = sequence(S).next();
    """
    output = run(source, scope, Environment(lookups={"L": table}, sequences={"S": Counter()}), id=1, name="b")
    assert output == BLANK | {"names": "abnull2", "numbers": "122", "id": 1}
    assert compile_program(source, scope).effects == {"lookup", "sequence"}


def test_edges_convert_as_assignment_does():
    assert assignable(INTEGER, LONG)
    assert not assignable(LONG, INTEGER)
    assert converter(INTEGER, Field("x", LONG)) is None
    to_money = converter(NUMBER, Field("x", parse_type("decimal(5,2)")))
    assert [str(to_money(4.35 * 100)), to_money(None)] == ["435.00", None]
    with pytest.raises(CtlError, match="too large"):
        to_money(1000.0)
