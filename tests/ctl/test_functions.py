import math
import re
from datetime import UTC, datetime
from decimal import Decimal as D
from itertools import product
from random import Random
from zoneinfo import ZoneInfo

import pytest

from jobflow.ctl.environment import CtlError, Environment
from jobflow.ctl.functions import FUNCTIONS


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def call(start, *arguments, environment=None):
    """Call the first overload whose signature, without its result type, starts with `start`."""
    name = start.partition("(")[0]
    entry = next(each for each in FUNCTIONS[name] if each.signature.partition(" ")[2].startswith(start))
    return entry.scalar(*[environment or Environment()] * entry.takes_environment, *arguments)


RESULTS = [
    ("trim", ["\t a\xa0 "], "a\xa0"),
    ("right", ["ab", 0], ""),
    ("right", ["ab", 4, True], "  ab"),
    ("left", [None, 2], None),
    ("indexOf", ["abc", "", 9], 3),
    ("lastIndexOf", ["abab", "ab", 1], 0),
    ("concatWithSeparator", ["-", "", None, "b"], "-b"),
    ("join", [None, [1.0, None]], "1.0null"),
    ("cut", ["somestring", [2, 3, 1, 5]], ["mes", "omest"]),
    ("editDistance", ["kitten", "sitting"], 3),
    ("translate", ["abca", "aba", "x"], "xcx"),
    ("removeDiacritic", ["Łódź 한"], "Łodz 한"),
    ("properCase", ["the QUICK  fox"], "The Quick  Fox"),
    ("unescapeXML", ["&amp;lt;&#x41;&#66;"], "&lt;AB"),
    ("split", ["", ","], [""]),
    ("split", [",", ","], []),
    ("split", ["abc", ""], ["a", "b", "c"]),
    ("replace", ["ab", "(a)(?<n>b)", r"${n}$10\\"], "ba0\\"),
    ("replace", ["ab", "x", "$"], "ab"),
    ("chop", ["a\r\nb\n"], "ab"),
    ("formatMessage", ["{0} ''{1,number,0.0}'' '{2}' {3}", 1234, 2], "1,234 '2.0' {2} {3}"),
    ("formatMessage", ["{0,choice,0#none|1#one|1<{0} files}", [3]], "3 files"),
    ("num2str", [-255, 16], "-ff"),
    (
        "toString",
        [{"a": [1e7, D("1E-8"), at("2020-05-07")]}],
        "{a=[1.0E7, 1E-8, Thu May 07 00:00:00 UTC 2020]}",
    ),
    ("str2integer", ["-1fE", 16], -510),
    ("str2decimal", ["3.1400"], D("3.1400")),
    ("isInteger", ["1_0"], False),
    ("isNumber", ["1,000"], False),
    ("decimal2long", [D("-6.99")], -6),
    ("createDate", [2021, 2, 30, 25, 0, 0, "GMT+1"], at("2021-03-03")),
    ("dateAdd", [at("2020-03-31"), -1, "month"], at("2020-02-29")),
    ("dateDiff", [at("2021-02-28"), at("2021-01-31"), "month"], 1),
    ("dateDiff", [at("2021-01-01"), at("2021-01-02T23:00"), "day"], -1),
    ("date2num", [at("2021-01-03"), "week", "de.DE"], 53),
    ("getDayOfWeek", [at("2021-01-03T23:30"), "Europe/Prague"], 1),
    ("isDate", ["2018-1-9", "yyyy-MM-dd", "en.US", True], False),
    ("round(number", [-2.5], -3),
    ("round(number", [0.49999999999999994], 0),
    ("round(number", [1.005, 2], 1.0),
    ("round(integer", [1250, -2], 1300),
    ("roundHalfToEven(decimal", [D("2.345"), 2], D("2.34")),
    ("ceil", [-0.2], -0.0),
    ("min", [None, 2], 2),
    ("pow(number", [0.0, -1.0], math.inf),
    ("pow(decimal", [D("1.1"), D(2)], D("1.21")),
    ("log", [0.0], -math.inf),
    ("bitLShift(integer", [1, 31], -(2**31)),
    ("bitSet(long", [0, 40, True], 2**40),
    ("appendAll", [{"a": 1}, {"a": 2, "b": 3}], {"a": 1, "b": 3}),
    ("sort", [["b", None, "C"]], ["C", "b", None]),
    ("binarySearch", [[1, 5], 3], -2),
    ("findAllValues", [[{"a": 1, "b": {"a": 2}}], "a"], [1, 2]),
    ("str2byte", ["a", "UTF-16"], b"\xfe\xff\x00a"),
    ("byte2base64", [bytes(58)], "A" * 76 + "\nAA=="),
    ("base64byte", ["AP8Q\n/g"], b"\x00\xff\x10\xfe"),
    ("md5HexString", [""], "d41d8cd98f00b204e9800998ecf8427e"),
    ("escapeUrlFragment", ["a b~*é"], "a+b%7E*%C3%A9"),
    ("getUrlHost", ["sftp://me:p@Example.com:22/a"], "Example.com"),
    ("getUrlPort", ["no url"], -2),
    ("getFileExtension", ["in.d\\name"], ""),
    ("parseJson", ['{"a": [1, 2.5, 99999999999999999999]}'], {"a": [1, 2.5, D("9" * 20)]}),
    (
        "writeJson",
        [{1: [D("1.50"), "é\n", None, at("2020-01-01")]}],
        '{"1":[1.50,"é\\n",null,"2020-01-01T00:00:00.000Z"]}',
    ),
    ("jmespath", [{"a": [{"b": 1}, {"b": 2}]}, "a[?b > `1`].b"], [2]),
]


@pytest.mark.parametrize(("start", "arguments", "expected"), RESULTS)
def test_result(start, arguments, expected):
    assert repr(call(start, *arguments)) == repr(expected)


@pytest.mark.parametrize(
    ("start", "arguments", "message"),
    [
        ("charAt", [None, 0], "Argument 1 of charAt is null"),
        ("left", ["abc", -1], 'left("abc", -1) failed: the length cannot be negative'),
        ("lpad", ["a", 2**31 - 1], "at most 10,000,000"),
        ("randomString", [1, 2**31 - 1], "at most 10,000,000"),
        ("round(decimal", [D(1), 10**9], "places must be"),
        ("pow(decimal", [D(10), D(10**9)], "out of range"),
        ("str2decimal", ["1e999999"], "out of range"),
        ("str2integer", [" 1"], 'str2integer(" 1") failed: the text is not a whole number'),
        ("str2integer", ["1.5", "0.0"], "has a fraction"),
        ("abs(integer", [-(2**31)], "outside the range"),
        ("replace", ["a", "a", "$"], "names no group"),
        ("dateAdd", [at("2020-01-01"), 10**15, "day"], "out of range"),
        ("getYear", [at("2020-01-01"), "Europe/Prag"], 'no time zone "Europe/Prag"'),
        ("isDate", ["2020", "yyyyT"], "T is not a pattern letter"),
        ("str2byte", ["a", "hex"], "no such character set"),
        ("parseJson", ["{"], "line 1, column 2"),
        ("parseJson", ["[" * 100_000], "nested too deeply"),
        ("jmespath", [{}, "a["], 'expression "a[" failed'),
    ],
)
def test_failure(start, arguments, message):
    with pytest.raises(CtlError, match=re.escape(message)):
        call(start, *arguments)


def test_days_follow_the_clocks_of_the_default_zone():
    prague = Environment(zone=ZoneInfo("Europe/Prague"))
    before, after = at("2021-03-27T11:00"), at("2021-03-28T10:00")
    assert call("dateAdd", before, 1, "day", environment=prague) == after
    assert call("dateDiff", after, before, "day", environment=prague) == 1
    assert call("extractDate", after, environment=prague) == at("2021-03-27T23:00")


def test_a_seed_repeats_every_random_value():
    def draw():
        environment = Environment()
        call("setRandomSeed", 7, environment=environment)
        names = ("random", "randomUUID", "randomLong", "randomGaussian", "randomDecimal")
        return [call(name, environment=environment) for name in names]

    assert draw() == draw()


def test_a_parameter_is_a_value_and_is_not_expanded_again():
    environment = Environment({"A": "${B}", "B": True})
    assert call("resolveParams", "${A} ${B} ${C}", environment=environment) == "${B} true ${C}"


def test_bson_round_trip():
    pytest.importorskip("bson")
    document = {"a": [1, 2**40, 1.5, D("1.50"), None, True, b"x", at("2020-01-01")], "b": {"c": "é"}}
    assert repr(call("parseBson", call("writeBson", document))) == repr(document)


SAMPLES = {
    "string": ["", "a", "12", "yyyy", "0.0", "UTF-8", "(", "é😀\x00", "{0}", "http://h:1/%"],
    "regex": ["", "(a)", "("],
    "integer": [0, 1, -1, 16, 2**31 - 1, -(2**31)],
    "long": [0, 3, 2**63 - 1, -(2**63)],
    "number": [0.0, -2.5, 1e308, math.inf, math.nan],
    "decimal": [D(0), D("-2.50"), D("1E+40")],
    "boolean": [True, False],
    "date": [at("2020-02-29"), at("0001-01-01"), at("9999-12-31T23:59")],
    "byte": [b"", b"\xff\x00"],
    "unit": ["year", "week", "day", "millisec"],
    "level": ["info"],
}


def samples(kind):
    if kind.startswith("list"):
        return [[], samples(kind[5:-1]), samples(kind[5:-1])[:2], None]
    if kind.startswith("map"):
        return [{}, {"a": None, "b": "c"}, None]
    if kind in ("variant", "container"):
        return [1, "a", [D(1), {"a": b"x"}], {"a": 2**70}, None]
    return [*SAMPLES.get(kind, ["a", "b"]), None]


# sleep would really wait for the largest of them.
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "sleep"])
def test_awkward_arguments_give_a_value_of_the_declared_type_or_a_plain_error(name):
    kinds = {"string": str, "integer": int, "long": int, "number": float, "decimal": D, "boolean": bool}
    random, environment = Random(1), Environment(zone=ZoneInfo("Asia/Tokyo"))
    for entry in FUNCTIONS[name]:
        parameters = re.findall(r"([\w\[\],]+)(?:\.\.\.)? \w+(\??)[,)]", entry.signature)
        required = sum(not optional for _, optional in parameters)
        for count, _ in product(range(required, len(parameters) + 1), range(80)):
            arguments = [random.choice(samples(kind)) for kind, _ in parameters[:count]]
            try:
                result = entry.scalar(*[environment] * entry.takes_environment, *arguments)
            except CtlError as error:
                assert "Python" not in error.message and "NoneType" not in error.message
            else:
                expected = kinds.get(entry.signature.split()[0], type(result))
                assert result is None or type(result) is expected, (entry.signature, arguments)
