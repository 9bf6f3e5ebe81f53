"""Damaged job files, jobflow.toml and control files end in a message, never in a traceback."""

import copy
import json
import random
from contextlib import suppress

import pytest

from jobflow.errors import JobflowError
from jobflow.model.control_files import parse_control_file
from jobflow.model.loader import Loader
from jobflow.model.project import Project
from tests.mutation import ROUNDS, damaged, showing
from tests.projects import REPOSITORY, shared

ODD_VALUES = [
    *(None, True, -1, 0, 1.5, 10**30, float("nan"), "", " ", "x", "\0", "\ud800", "a:b:c", "a:²", "/", "."),
    *("${N}", "${", "${secret:X}", "$in.0.", "decimal(0,99)", "list[", [], [[]], [None], ["x"], {}, {"": {}}),
    *({"file": 1}, {"file": "\0"}, {"file": "."}, {"type": None}, "Loop", "Combine", "ExecuteGraph", "Map"),
]


def slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from slots(value[key])


def mutated(original, chance, types):
    job = copy.deepcopy(original)
    for _ in range(chance.randint(1, 3)):
        every = list(slots(job))
        if not every:
            break
        (holder, key), (other, other_key) = chance.choices(every, k=2)
        change, value = chance.randrange(6), holder[key]
        if change == 0:
            del holder[key]
        elif change == 1 and isinstance(holder, dict):
            holder[chance.choice([str(other_key), key[1:], "", "phase", "enabled"])] = holder.pop(key)
        elif change == 2:
            holder[key] = chance.choice(types) if key == "type" else copy.deepcopy(other[other_key])
        elif change == 3 and isinstance(value, str):
            cut = chance.randint(0, len(value))
            holder[key] = value[:cut] + chance.choice('"$({.;0 ') + value[cut + chance.randint(0, 3) :]
        else:
            holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
    text = json.dumps(job, indent=1)
    return text[: chance.randrange(len(text))] if chance.random() < 0.03 else text


def fuzz(root, seed, count):
    chance = random.Random(seed)
    samples = [json.loads(path.read_text()) for path in sorted(root.glob("*.json"))]
    loader = Loader(Project(root))
    for _ in range(count):
        text = mutated(chance.choice(samples), chance, loader.registry.names())
        with showing(text):
            problems = loader.parse(root / "mutant.json", text).problems()
            assert all(str(each) and each.code != "component-fault" for each in problems), problems


@pytest.mark.parametrize(
    "folder", [lambda: REPOSITORY / "graphs", lambda: shared("jobs")], ids=["graphs", "shared"]
)
def test_no_mutated_job_breaks_the_check(project, folder):
    project.copy_from(folder())
    fuzz(project.root, seed=1, count=1000 * ROUNDS)


CONFIG = """timeZone = "Europe/Prague"
retention = "90d"
[parameters]
DAY = 2024-01-05
AT = 2024-01-05T10:00:00
CLOCK = 10:00:00
N = { type = "integer", default = 7 }
[connections]
sales = { url = "sqlite:///${DAY}.db" }
[profiles.live.parameters]
N = 8
"""


def configured_job(project):
    query = {"type": "DatabaseExecute", "connection": "sales", "sqlQuery": "select ${N}"}
    end = {"type": "Success", "mapping": 'dictionary.text = "${DAY} ${AT} ${CLOCK}";'}
    project.job({"query": query, "end": end}, dictionary={"text": {"output": True}})


def test_dates_and_times_of_toml_stay_as_they_are_written(project):
    project.write("jobflow.toml", CONFIG)
    project.write("2024-01-05.db", "")
    configured_job(project)
    assert project.succeed() == {"text": "2024-01-05 2024-01-05T10:00:00 10:00:00"}


def test_no_damaged_configuration_breaks_the_check(project):
    configured_job(project)
    chance, accepted = random.Random(1), 0
    for _ in range(300 * ROUNDS):
        project.write("jobflow.toml", text := damaged(CONFIG, chance))
        with showing(text), suppress(JobflowError):
            problems = project.check()
            assert all(each.code != "component-fault" for each in problems)
            accepted += not problems
    assert accepted


def test_a_damaged_control_file_is_read_or_named():
    original, chance = (REPOSITORY / "graphs/orders.ctl").read_text(), random.Random(1)
    for _ in range(500 * ROUNDS):
        with showing(text := damaged(original, chance)):
            try:
                assert len(parse_control_file(text, "orders.ctl").record())
            except JobflowError as error:
                assert error.message.startswith("orders.ctl")
