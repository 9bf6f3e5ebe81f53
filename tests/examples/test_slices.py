import pytest

from tests.projects import REPOSITORY


@pytest.mark.parametrize(
    ("server", "executor"),
    [(None, "inline"), (None, "processes"), ("postgresql_url", "inline"), ("mariadb_url", "inline")],
)
def test_the_slices_equal_a_single_extract(project, request, server, executor):
    project.copy_from(REPOSITORY / "graphs")
    url = request.getfixturevalue(server) if server else "sqlite:///shop.db"
    done = project.cli("run", "slices.json", "-p", f"DB_URL={url}", "-p", "SLICES=7", "--executor", executor)
    assert done.returncode == 0, done.stderr
    read = {
        "type": "DatabaseReader",
        "connection": "db",
        "sqlQuery": "select id, customer_id, cents from payments",
    }
    write = {"type": "FlatFileWriter", "fileURL": "whole.csv"}
    project.graph({"read": read, "write": write}, "read > write", connections={"db": url})
    project.succeed()
    parts = [project.lines(f"data-out/slices/payments-{index}.csv")[1:] for index in range(8)]
    assert all(parts)
    assert sorted(line for part in parts for line in part) == sorted(project.lines("whole.csv")[1:])
    assert sum(map(len, parts)) == 1000
