"""Components that read, write and run SQL."""

import re
from collections.abc import Iterable

from jobflow.importers.cloverdx.code import SQL_COMMENT, SQL_STRING
from jobflow.importers.cloverdx.part import NodePart, Part
from jobflow.importers.cloverdx.sources import Unsupported
from jobflow.importers.conversion import Json, as_lines


def _connection(part: Part) -> str:
    return part.job.declare(part, "Connection", part.fixed("dbConnection"))


def _bound(sql: str, fields: Iterable[str]) -> str:
    """Put the fields in place of the question marks."""
    names = iter(fields)

    def replace(match: re.Match[str]) -> str:
        if match[0] == "?" and (name := next(names, None)) is None:
            raise Unsupported(
                "Its SQL has more question marks than there are fields.", "Write $field for each."
            )
        return f"$in.0.{name}" if match[0] == "?" else match[0]

    return re.sub(rf"{SQL_COMMENT}|{SQL_STRING}|\?", replace, sql)


def read_query(part: Part, sql: str) -> Json:
    """`$field:=column` names a field. Otherwise columns go by position."""
    named, count = re.subn(
        r"(?is)\$(\w+)\s*:=\s*((?:\([^()]*\)|[^,()])+?)(?=\s*,|\s+from\b)", r"\2 as \1", sql
    )
    settings = {"type": "DatabaseReader", "connection": _connection(part), "sqlQuery": as_lines(named)}
    return settings | ({} if count else {"byPosition": True})


def reader(part: NodePart) -> Json:
    part.ignore("fetchSize", "autoCommit", "printStatements", "charset")
    part.expect(dataPolicy="strict")
    if part.inputs:
        raise Unsupported(
            "Its queries come from a port.", "Write one query, with $in.0.field for its values."
        )
    for link in part.outputs.values():
        link.output = 0
    return read_query(part, part.sql())


def writer(part: NodePart) -> Json:
    part.ignore("batchMode", "batchSize", "commit", "errorAction", "atomicSQL", "charset")
    names, sql = part.metadata(part.inputs.get(0)).names, part.sql()
    if 1 in part.outputs:
        raise Unsupported(
            "It sends on generated keys.", "Read them back with a DatabaseReader in a later phase."
        )
    limit = part.number("maxErrors")
    if rejected := part.outputs.get(0):
        declared = rejected.metadata.fields if rejected.metadata else ()
        texts = [each["name"] for each in declared if each.get("auto_filling", "").lower() == "errtext"]
        if texts:
            part.map_after(
                rejected, ["$out.0.* = $in.0.*;", f"$out.0.{texts[0]} = $in.0.errorMessage;"], None
            )
    elif limit:
        part.job.link(part.id, 0, part.add("rejected", {"type": "Trash"}), 0)
    if limit > 0 or (rejected and not limit):
        part.note(f"Refused records are set aside however many there are, and not just {limit}.")
    settings = {"type": "DatabaseWriter", "connection": _connection(part)}
    fields, columns = part.names("cloverFields") or names, part.names("dbFields")
    if sql:
        part.ignore("dbTable")
        return settings | {"sqlQuery": as_lines(_bound(sql.rstrip(";"), fields))}
    pairs = dict(
        re.findall(r"\$(\w+)\s*:=\s*([^;]+)", part.fixed("fieldMap")) or zip(fields, columns, strict=False)
    )
    if pairs:
        renamed = {field: column.strip() for field, column in pairs.items() if column.strip() != field}
        return settings | {"table": part.text("dbTable"), "fields": list(pairs), "fieldMap": renamed}
    values = ", ".join(f"$in.0.{name}" for name in fields)
    return settings | {"sqlQuery": f"insert into {part.fixed('dbTable')} values ({values})"}


def execute(part: NodePart) -> Json:
    part.ignore("printStatements", "charset")
    part.expect(inTransaction="set|all|one|true|false", callStatement="false")
    if part.peek("url").startswith(("port:", "dict:")):
        raise Unsupported(
            "Its statements come from a port.", "Write them in the job, with $in.0.field for values."
        )
    given = re.findall(r"\$(\w+)", part.fixed("inParameters")) or part.names("inParameters")
    return {
        "type": "DatabaseExecute",
        "connection": _connection(part),
        "sqlQuery": as_lines(_bound(part.sql(), given) if given else part.sql()),
        "sqlStatementDelimiter": part.fixed("sqlStatementDelimiter", ";"),
    }


CONVERTERS = {"DB_INPUT_TABLE": reader, "DB_OUTPUT_TABLE": writer, "DB_EXECUTE": execute}
