"""Damaged programs and patterns end in a problem or a worded error, and the back ends agree on the rest."""

import re
from contextlib import suppress
from random import Random

import pytest

from jobflow.ctl import CtlError, compile_program
from jobflow.ctl.text.dates import date_format
from jobflow.ctl.text.numbers import number_format
from jobflow.ctl.text.regexes import compile_regex
from tests.ctl.both_ways import agreeing_rows
from tests.ctl.test_columns import LOCALS, PROGRAM, SCOPE, VALUES, environment, expand, random_rows
from tests.mutation import ROUNDS, damaged, showing


def test_no_damaged_program_breaks_the_compiler():
    chance, accepted = Random(1), 0
    for _ in range(200 * ROUNDS):
        statements = damaged(expand("<X>", chance, 2), chance)
        with showing(statements):
            program = compile_program(PROGRAM % (LOCALS, statements), SCOPE)
            if program.problems:
                continue
            accepted += 1
            rows = random_rows(chance, 10, 0.1)
            try:
                program.start(environment()).function("transform")(rows[:1], [{}, {}])
            except CtlError as error:
                assert not re.search(r"failed: \w+Error\(", error.message)
            if not program.obstacle("transform"):
                agreeing_rows(program, rows, environment())
    assert accepted


def use_regex(pattern, chance):
    compile_regex(pattern).matches(chance.choice(VALUES["string"]))


def use_dates(pattern, chance):
    form = date_format(pattern, chance.choice([None, "de.DE"]))
    form.parse(damaged(form.format(chance.choice(VALUES["date"])), chance))


def use_numbers(pattern, chance):
    form = number_format(pattern, chance.choice([None, "fr.FR"]))
    form.parse(damaged(form.format(chance.choice(VALUES["number"] + VALUES["decimal(38,10)"])), chance))


@pytest.mark.parametrize(
    ("use", "patterns"),
    [
        (use_regex, [r"(?i)(?<n>[a-c&&[^b]]+?)\k<n>|\p{L}{1,3}$", r"^\Q.\E(?<=\x{41})\b(?:\d|\u00e9)*+"]),
        (use_dates, ["EEE, d MMM yy hh:mm a z", "joda:xxxx-'W'ww-e'T'HH:mm:ss.SSS ZZ", "yyyyDDD XXX"]),
        (use_numbers, ["#,##0.00;(#,##0.00)", "##0.0#E00", "¤ 0.#%' x'"]),
    ],
)
def test_a_damaged_pattern_fails_only_in_words(use, patterns):
    chance, used = Random(1), 0
    for _ in range(400 * ROUNDS):
        with showing(pattern := damaged(chance.choice(patterns), chance, patterns)), suppress(CtlError):
            use(pattern, chance)
            used += 1
    assert used
