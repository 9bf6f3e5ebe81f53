"""The function table as programs reach it."""

import pytest

from jobflow.ctl import Environment, Scope, Slot, compile_program
from jobflow.ctl.types import Record

SCOPE = Scope({}, {0: Slot(Record.of(text="string"))})


@pytest.mark.parametrize(
    ("setup", "expression", "text"),
    [
        ("""variant v = parseJson('{"a": [1]}'); append(v["a"], "x");""", "writeJson(v)", '{"a":[1,"x"]}'),
        ("""variant v = parseJson('{"a": 1, "b": 2}'); remove(v, "a");""", "getKeys(v)", "[b]"),
        ("variant v = [1, 2];", "length(v)", "2"),
        ("""variant v = parseJson('[{"a": 1}]');""", 'jmespath(v, "[0].a")', "1"),
        ("integer[][] all; integer[] one = [1]; push(all, one); push(one, 2);", "all", "[[1]]"),
        ("integer[] all = [1]; insert(all, 0, [2, 3]); copy(all, all);", "all", "[2, 3, 1, 2, 3, 1]"),
        ("", 'toMap(["a", "b"], [1, 2])', "{a=1, b=2}"),
        ("", 'toMap(["a"], 0)', "{a=0}"),
        ("", 'dateAdd(2020-01-31, 1, str2timeUnit("MONTH"))', "Sat Feb 29 00:00:00 UTC 2020"),
        ("", 'createDate(2020, 1, 2, 3, 4, 5, 6, "GMT+1").date2long()', "1577930645006"),
        ("", 'str2date("1.3.2020", "d.M.yyyy", "de.DE", true).getMonth()', "3"),
        ("", 'formatMessage("{0} on {1,date,d MMM}", 1.5D, 2020-05-17)', "1.5 on 17 May"),
        ("", "max(1, 2.5)", "2.5"),
        ("", 'min(["b", "a"])', "a"),
        ("", "pow(2, 3)", "8.0"),
        ("", "pow(1.5D, 2)", "2.25"),
        ("", "floor(7)", "7.0"),
        ("", "round(2.5)", "3"),
        ("", "sqrt(6.25D)", "2.5"),
        ("", "bitLShift(1L, 40)", "1099511627776"),
        ("", "isBlank(zeroDate())", "false"),
    ],
)
def test_call(setup, expression, text):
    program = compile_program(f"{setup} $out.0.text = toString({expression});", SCOPE)
    assert program.problems == []
    output = {}
    program.start(Environment()).function("transform")([], [output])
    assert output == {"text": text}


@pytest.mark.parametrize("code", ["length(1);", 'integer[] a; push(a, "x");', 'replace("a", "(", "");'])
def test_rejected(code):
    assert compile_program(code, SCOPE).problems
