import pytest


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_script_fills_a_table_that_a_reader_reads(project, request, kind):
    url = "sqlite:///data/x.db" if kind == "sqlite" else request.getfixturevalue("postgresql_url")
    script = "create table t (id int, name text, price decimal(10,2), at timestamp);"
    script += "insert into t values (1, '${N} 5%', 1.5, '2024-06-01 05:30:00'), (2, ${N}, null, null);"
    project.graph(
        {
            "fill": {"type": "DatabaseExecute", "connection": "db", "sqlQuery": script},
            "read": {
                "type": "DatabaseReader",
                "connection": "db",
                "sqlQuery": "select * from t where name like '%5%' and name <> ${N}",
                "phase": 1,
            },
            "out": {"type": "SetJobOutput", "phase": 1},
        },
        "read > out T",
        connections={"db": "${URL}"},
        parameters={"N": "o'x", "URL": url},
        records={"T": {"id": "long", "name": "string", "price": "decimal(10,2)", "at": "date"}},
        dictionary={"name": {"type": "string", "output": True}},
    )
    assert project.succeed() == {"name": "o'x 5%"}
