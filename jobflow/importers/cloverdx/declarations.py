"""What a job declares beside its nodes: the dictionary, connections, lookup tables and sequences."""

import json
import re
from typing import Any

from jobflow.importers.cloverdx.converters.databases import read_query
from jobflow.importers.cloverdx.converters.flat_files import reading_layout
from jobflow.importers.cloverdx.metadata import Metadata, type_of
from jobflow.importers.cloverdx.part import Part
from jobflow.importers.cloverdx.sources import Unsupported, is_true, properties
from jobflow.importers.conversion import Json

_JDBC = {
    r"(postgresql|mysql|mariadb)://([^?]+)(?:\?.*)?": r"\1://\2",
    r"sqlite:([^?]+)(?:\?.*)?": r"sqlite:///\1",
    r"oracle:thin:@(?://)?([^/(]+/[^/]+)": r"oracle://\1",
}


def entry(part: Part) -> Json:
    kind, content = part.fixed("type", "string"), part.fixed("contentType", "string")
    if kind in ("object", "readable.channel", "writable.channel"):
        raise Unsupported(f"There is no dictionary type {kind}.", "Use a string, a variant or a file.")
    field = {"type": content, "containerType": kind} if kind in ("list", "map") else {"type": kind}
    spec: Json = {"type": type_of(field | {"length": "32", "scale": "10"})}
    default: Any = part.fixed("dictval.value")
    if default and kind in ("list", "map", "integer", "long", "number", "boolean"):
        default = json.loads(default.lower() if kind == "boolean" else default)
    # CloverDX does not enforce `required`.
    part.ignore("name", "required", "dictval.key")
    spec |= {} if default == "" else {"default": default}
    return spec | {side: True for side in ("input", "output") if part.flag(side)}


def _load(part: Part, *attributes: str) -> None:
    """Take attributes from the properties file that one of these names."""
    for name in filter(part.peek, attributes):
        sources = part.job.sources
        text = sources.read(sources.name(part.fixed(name))).decode("latin-1")
        loaded = {key: value.replace("\\", "\\\\") for key, value in properties(text).items()}
        part.attributes = loaded | part.attributes


def connection(part: Part) -> Json:
    _load(part, "dbConfig")
    if part.fixed("type").upper() != "JDBC":
        raise Unsupported(
            f"A connection of the type {part.peek('type')} has no counterpart.", "Use a script or a plugin."
        )
    jdbc = (
        part.fixed("dbURL") if part.attributes.get("dbURL", "").startswith("${") else part.text("dbURL") or ""
    )
    part.ignore("name", "database", "jdbcSpecific", "dbDriver", "driverLibrary", "threadSafeConnection")
    part.ignore("passwordEncrypted", "holdability", "transactionIsolation")
    for pattern, url in _JDBC.items():
        if found := re.fullmatch(f"jdbc:{pattern}", jdbc):
            options = properties(jdbc.partition("?")[2].replace("&", "\n"))
            part.attributes = options | part.attributes
            given = {
                "url": found.expand(url),
                "user": part.text("user"),
                "password": part.password("password"),
            }
            return {
                key: value for key, value in given.items() if value and (key == "url" or "sqlite" not in url)
            }
    driver = ":".join(jdbc.split(":")[:2]) or "JNDI"
    todo = 'Declare it under "connections", for SQLite, PostgreSQL, MySQL, MariaDB or an Oracle service.'
    raise Unsupported(f"This {driver} connection has no counterpart.", todo)


def sequence(part: Part) -> Json:
    _load(part, "seqConfig")
    part.ignore("name", "cached")
    spec: Json = {name: number for name in ("start", "step") if (number := part.number(name, 1)) != 1}
    if part.fixed("fileURL") and part.fixed("type") != "PRIMITIVE_SEQUENCE":
        spec["persistent"] = True
        part.note('Its saved position is not carried over. Set "start" to the next value.')
    return {"type": "integer"} | spec


def lookup(part: Part) -> Json:
    _load(part, "lookupConfig")
    kind, metadata = part.fixed("type"), part.job.metadata(part.fixed("metadata"))
    part.ignore("name", "initialSize", "maxCached", "storeNulls", "charset")
    part.expect(useI18N="false")
    spec: Json = {"record": part.job.record(metadata)}
    if kind == "rangeLookup":
        spec["ranges"] = _ranges(part)
    elif kind == "dbLookup":
        return spec | _from_database(part, metadata)
    elif kind == "simpleLookup":
        spec["key"] = part.names("key")
        spec |= {} if part.flag("keyDuplicates", True) else {"duplicates": "last"}
    else:
        raise Unsupported(
            f"A lookup table of the type {kind} has no counterpart.", "Use a simple lookup table."
        )
    if part.peek("fileURL"):
        source = {"type": "FlatFileReader", "fileURL": part.urls("fileURL"), **reading_layout(part, metadata)}
        spec["source"] = part.job.tidy(source)
    elif data := part.fixed("data"):
        delimiter = next(iter(metadata.delimiters()[0]), "\n")
        rows = (line.split(delimiter) for line in data.splitlines() if line.strip())
        spec["data"] = [
            {name: cell for name, cell in zip(metadata.names, row, strict=True) if cell} for row in rows
        ]
    return spec


def _ranges(part: Part) -> list[Json]:
    starts, ends = part.names("startFields"), part.names("endFields")
    ranges: list[Json] = [{"start": start, "end": end} for start, end in zip(starts, ends, strict=True)]
    for old, new, default in (("startInclude", "includeStart", True), ("endInclude", "includeEnd", False)):
        flags = part.names(old) or [str(default)]
        for index, each in enumerate(ranges):
            if is_true(flags[min(index, len(flags) - 1)]) != default:
                each[new] = not default
    return ranges


def _from_database(part: Part, metadata: Metadata) -> Json:
    """A query by key becomes one for the whole table."""
    query = re.fullmatch(r"(?is)(.+)\swhere\s+((?:[\w.]+\s*=\s*\?(?:\s+and\s+)?)+);?", part.sql())
    by_column = {name.lower(): name for name in metadata.names}
    columns = re.findall(r"(\w+)\s*=", query[2].lower()) if query else []
    if not query or not set(columns) <= set(by_column):
        raise Unsupported("Its query is not one by key fields.", "Use a DatabaseReader with an input edge.")
    part.note("The whole table is read once, instead of a query for each key.")
    return {"key": [by_column[each] for each in columns], "source": read_query(part, query[1])}
