"""The recorded CTL2 cases, read in place."""

import json
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

from jobflow.ctl import CtlError, Environment, Scope, Slot, compile_program
from jobflow.ctl.types import Record, parse_type
from tests.ctl.both_ways import agreeing_rows

CASES = Path(__file__).parents[3] / "shared" / "conformance" / "ctl2.jsonl"
if not CASES.exists():
    pytest.skip("the conformance cases are not beside this checkout", allow_module_level=True)

ALL_CASES = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
READERS = {"number": float, "decimal": Decimal, "date": datetime.fromisoformat, "byte": bytes.fromhex}


def decode(value, type):
    if value is None:
        return None
    if type.kind == "list":
        return [decode(item, type.element) for item in value]
    if type.kind == "map":
        return {key: decode(item, type.element) for key, item in value.items()}
    return READERS[type.kind](value) if type.kind in READERS else value


def compile_case(case):
    source = Record.of(**{name: field["type"] for name, field in case["inputs"].items()})
    target = Record.of(result=case["type"])
    function = f"function integer transform() {{\n{case['code']}\nreturn ALL;\n}}"
    text = f"//#CTL2\n{case.get('prelude', '')}\n{function}"
    return compile_program(text, Scope({0: Slot(source)}, {0: Slot(target)}))


def read_inputs(case):
    return {name: decode(field["value"], parse_type(field["type"])) for name, field in case["inputs"].items()}


@pytest.mark.parametrize("case", ALL_CASES, ids=lambda case: case["id"])
def test_case(case):
    wanted, program = case.get("jobflow", case), compile_case(case)
    target = program.outputs[0]
    if wanted.get("error") == "compile":
        assert program.problems
        return
    assert program.problems == []

    transform = program.start(Environment()).function("transform")
    row, output = read_inputs(case), dict(target.defaults)
    if "error" in wanted:
        with pytest.raises(CtlError) as caught:
            transform([row], [output])
        assert caught.value.offset is not None
    else:
        transform([row], [output])
        assert repr(output["result"]) == repr(decode(wanted["expect"], target["result"].type))
    assert row == read_inputs(case)


def test_the_cases_agree_on_columns_and_most_run_there():
    succeeding = settled = 0
    for case in ALL_CASES:
        error = case.get("jobflow", case).get("error")
        succeeding += not error
        if error != "compile" and not (program := compile_case(case)).obstacle("transform"):
            settled += agreeing_rows(program, [read_inputs(case)] * 3) == 3
    assert settled > 0.7 * succeeding
