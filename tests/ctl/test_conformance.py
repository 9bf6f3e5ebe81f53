"""The recorded CTL2 cases, read in place."""

import json
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

from jobflow.ctl import CtlError, Environment, Scope, Slot, compile_program
from jobflow.ctl.types import Record

CASES = Path(__file__).parents[3] / "shared" / "conformance" / "ctl2.jsonl"
if not CASES.exists():
    pytest.skip("the conformance cases are not beside this checkout", allow_module_level=True)

READERS = {"number": float, "decimal": Decimal, "date": datetime.fromisoformat, "byte": bytes.fromhex}


def decode(value, type):
    if value is None:
        return None
    if type.kind == "list":
        return [decode(item, type.element) for item in value]
    if type.kind == "map":
        return {key: decode(item, type.element) for key, item in value.items()}
    return READERS[type.kind](value) if type.kind in READERS else value


@pytest.mark.parametrize(
    "case", [json.loads(line) for line in CASES.read_text("utf-8").splitlines()], ids=lambda case: case["id"]
)
def test_case(case):
    wanted = case.get("jobflow", case)
    source = Record.of(**{name: field["type"] for name, field in case["inputs"].items()})
    target = Record.of(result=case["type"])
    function = f"function integer transform() {{\n{case['code']}\nreturn ALL;\n}}"
    text = f"//#CTL2\n{case.get('prelude', '')}\n{function}"
    program = compile_program(text, Scope({0: Slot(source)}, {0: Slot(target)}))
    if wanted.get("error") == "compile":
        assert program.problems
        return
    assert program.problems == []

    def read_inputs():
        return {field.name: decode(case["inputs"][field.name]["value"], field.type) for field in source}

    transform = program.start(Environment()).function("transform")
    row, output = read_inputs(), dict(target.defaults)
    if "error" in wanted:
        with pytest.raises(CtlError) as caught:
            transform([row], [output])
        assert caught.value.offset is not None
    else:
        transform([row], [output])
        assert repr(output["result"]) == repr(decode(wanted["expect"], target["result"].type))
    assert row == read_inputs()
