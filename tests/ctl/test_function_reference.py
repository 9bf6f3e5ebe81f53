import subprocess
import sys
from pathlib import Path

from jobflow.ctl.functions import FAMILIES, FUNCTIONS

ROOT = Path(__file__).parents[2]


def test_every_function_has_a_family_and_a_one_line_summary():
    for entries in FUNCTIONS.values():
        for entry in entries:
            assert entry.scalar.__module__ in {family.__name__ for family in FAMILIES}
            assert len(entry.scalar.__doc__.splitlines()) == 1


def test_the_table_loads_no_heavy_library():
    program = "import sys, jobflow.ctl.functions; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not {"babel", "bson", "hashlib", "jmespath", "regex", "uuid", "zoneinfo"} & set(loaded)
