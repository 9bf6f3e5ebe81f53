import json

from tests.readers.flat import read

SAMPLE = """Export
Order No;zip;price;eu;day;when;either;count;paid;size;note
1;0870;1.5;1.234,5;25/03/2024;2024-03-25T10:00:00Z;01/02/2024;1,234;yes;1.5e-3;a
2;1234;20.25;7,25;01/04/2024;2024-03-25T10:00:00.5+01:00;03/04/2024;12;no;2;
"""


def test_the_proposal_reads_the_file_and_names_what_is_ambiguous(project):
    project.write("in.csv", SAMPLE)
    finished = project.cli("infer", "in.csv")
    fields = json.loads(finished.stdout)
    assert fields == {
        "Order_No": {"type": "long", "label": "Order No"},
        "zip": "string",
        "price": "decimal(18,2)",
        "eu": {"type": "decimal(18,2)", "locale": "de.DE"},
        "day": {"type": "date", "format": "dd/MM/yyyy"},
        "when": "date",
        "either": "string",
        "count": "string",
        "paid": "boolean",
        "size": "number",
        "note": "string",
    }
    assert '"either" is left as text' in finished.stderr
    assert '"locale": "en.US"} or {"type": "decimal(18,3)", "locale": "de.DE"}' in finished.stderr
    assert len(read(project, None, fields).values) == 2


def test_settings_and_refusals(project):
    project.write("in.dat", "é^1\n".encode("cp1252"))
    assert '"charset"' in project.cli("infer", "in.dat").stderr
    assert project.cli("infer", "absent.csv").returncode == 2
    finished = project.cli("infer", "in.dat", "-s", "charset=1252", "-s", "delimiter=^", "-s", "header=false")
    assert json.loads(finished.stdout) == {"column1": "string", "column2": "long"}
