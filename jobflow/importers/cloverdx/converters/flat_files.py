"""Readers and writers of delimited, fixed-width and templated text."""

import re

from jobflow.importers.cloverdx.code import any_field, ctl_string
from jobflow.importers.cloverdx.converters import files
from jobflow.importers.cloverdx.graph import Link
from jobflow.importers.cloverdx.metadata import DEFAULT_LAYOUT, LINE_ENDS, Metadata, kind_of
from jobflow.importers.cloverdx.part import NodePart, Part
from jobflow.importers.cloverdx.sources import Unsupported, is_true
from jobflow.importers.conversion import Json

READERS = (
    "FLAT_FILE_READER",
    "DATA_READER",
    "DELIMITED_DATA_READER",
    "FIXLEN_DATA_READER",
    "PARALLEL_READER",
)
WRITERS = ("FLAT_FILE_WRITER", "DATA_WRITER", "DELIMITED_DATA_WRITER", "FIXLEN_DATA_WRITER")
BAD_ROW = Metadata.of(
    "BadRow",
    recordNo="long",
    fieldNo="integer",
    originalData="string",
    errorMessage="string",
    fileURL="string",
)
# For a record of one field that names no delimiter.
_NO_DELIMITER = "\x1f"
# For a record that only the end of the file ends.
_END_OF_FILE = "\x1e"


def _quote(part: Part, metadata: Metadata) -> str | None:
    character = part.fixed("quoteCharacter", metadata.own.get("quoteChar", '"'))
    if not part.flag("quotedStrings", is_true(metadata.own.get("quotedStrings"))):
        return None
    return character if len(character) == 1 else '"'


def _takes_both_quotes(part: Part, metadata: Metadata) -> bool:
    character = part.peek("quoteCharacter") or metadata.own.get("quoteChar", "")
    return bool(_quote(part, metadata)) and len(character) != 1


def _single_quote_guards(part: Part, metadata: Metadata) -> list[str]:
    """Our reader has one quote character. Text in the other would keep its quotes, so it fails instead."""
    names = [field["name"] for field in metadata.fields if kind_of(field) == "string"]
    advice = "is in single quotes. Set the reader's quoteCharacter, or remove this line to keep them."
    return [
        f"""if ($in.0.{name} ~= " *'.*' *") raiseError("The value of {name} {advice}");"""
        for name in names
        if _takes_both_quotes(part, metadata)
    ]


def _require_text(metadata: Metadata) -> None:
    for field in metadata.fields:
        if kind_of(field) == "byte" or field.get("format", "").upper().startswith("BINARY:"):
            raise Unsupported(f'The field "{field["name"]}" is raw bytes in the file.', "Make it a string.")


def _widths(metadata: Metadata) -> dict[str, int]:
    widths: dict[str, int] = {}
    for field in metadata.fields:
        if (shift := int(field.get("shift") or 0)) < 0:
            raise Unsupported(f'The field "{field["name"]}" has a negative shift.', "Cut it out in a Map.")
        widths |= {f"before_{field['name']}": shift} if shift else {}
        widths |= {field["name"]: width} if (width := metadata.width(field)) else {}
    return widths


def _separators(metadata: Metadata, ends: list[list[str]]) -> Json:
    """`ends` has what follows each field but the last."""
    if all(map(metadata.width, metadata.fields)):
        return {"widths": _widths(metadata)}
    if any(len(each) > 1 and not set(each) <= LINE_ENDS for each in ends):
        raise Unsupported("A field has alternative delimiters.", "Read whole lines, and split them in a Map.")
    firsts = [each[0] if each else "" for each in ends]
    if len(set(firsts)) <= 1 and not _widths(metadata) and not set(firsts) & LINE_ENDS:
        return {"delimiter": next(iter(firsts), "") or _NO_DELIMITER}
    delimiters = {name: each for name, each in zip(metadata.names, firsts, strict=False) if each}
    return {"delimiters": delimiters, "widths": _widths(metadata)}


def reading_layout(part: Part, metadata: Metadata) -> Json:
    _require_text(metadata)
    *ends, endings = metadata.delimiters()
    if len(endings) > 1 and not set(endings) <= LINE_ENDS:
        raise Unsupported("The record has alternative delimiters.", "Keep one, and import again.")
    quote, layout = _quote(part, metadata), _separators(metadata, ends)
    if not endings and list(layout) != ["widths"]:
        endings = [_END_OF_FILE]
    is_lines = endings and set(endings) <= LINE_ENDS
    if _takes_both_quotes(part, metadata):
        part.note("Only \" quotes a value here. If the file quotes with ', set quoteCharacter.")
    usual = metadata.own.get("skipSourceRows", str(int(is_true(metadata.own.get("skipFirstLine")))))
    skipped = (
        part.value("skipSourceRows")
        if part.peek("skipSourceRows")
        else part.number("skipSourceRows", int(usual))
    )
    nulls = {field.get("nullValue", "") for field in metadata.fields}
    if len(nulls) > 1:
        raise Unsupported(
            "Its fields differ in their nullValue.", "Set one for the record, and import again."
        )
    null_values = nulls.pop().split("\\\\|")
    is_fixed = list(layout) == ["widths"]
    return {
        "charset": part.text("charset") if part.peek("charset") else part.fixed("charset", part.job.charset),
        "header": None if is_fixed else False,
        **layout,
        "recordDelimiter": None if is_lines else next(iter(endings), ""),
        "quotedStrings": None if is_fixed else bool(quote),
        "quoteCharacter": quote,
        "skipRows": max(skipped, 0) if isinstance(skipped, int) else skipped,
        "nullValues": null_values if quote or any(null_values) else None,
    }


def _skips(part: NodePart) -> Json:
    """Rows that are skipped once, not in each file."""
    first = part.number("startRecord")
    skipped = max(part.number("skipRows"), first, part.flag("skipFirstLine"))
    last = {"maxRecords": part.number("finalRecord") - first} if part.peek("finalRecord") else {}
    if skipped and not part.peek("skipSourceRows"):
        # The metadata's own count gives way to the component's.
        last["skipRows"] = 0
    return last | {"skipRowsOnce": skipped}


def _trimming(part: NodePart, metadata: Metadata) -> tuple[bool, list[str]]:
    """Whether the reader trims all, or else the statements that trim some."""
    trim = part.fixed("trim").lower()
    sides = {}
    for field in (each for each in metadata.fields if kind_of(each) == "string" and not metadata.width(each)):
        default = is_true(trim or field.get("trim"))
        sides[field["name"]] = (
            part.flag("skipLeadingBlanks", default),
            part.flag("skipTrailingBlanks", default),
        )
    part.ignore("skipLeadingBlanks", "skipTrailingBlanks")
    if sides and all(map(all, sides.values())):
        return True, []
    patterns = {(True, True): "^\\s+|\\s+$", (True, False): "^\\s+", (False, True): "\\s+$"}
    return False, [
        f'$out.0.{name} = isBlank($in.0.{name}) ? null : replace($in.0.{name}, {ctl_string(patterns[side])}, "");'
        for name, side in sides.items()
        if any(side)
    ]


def bad_rows(part: NodePart, link: Link, names: list[str]) -> None:
    """CloverDX fills the fields of the error port by position."""
    numbers = ", ".join(f'"{name}" -> {number}' for number, name in enumerate(names, 1))
    values = ["$in.0.recordNumber", f"isnull($in.0.field) ? {len(names)} : numbers[$in.0.field]"]
    values += ["$in.0.raw", "$in.0.reason", "$in.0.file"]
    fields = part.metadata(link).fields
    if kind_of(fields[0]) == "integer":
        values[0] = f"long2integer({values[0]})"
    lines = [f"$out.0.{field['name']} = {value};" for field, value in zip(fields, values, strict=False)]
    part.map_after(link, [f"map[string,integer] numbers = {{{numbers}}};", *lines], None).output = "error"


def reader(part: NodePart) -> Json:
    link = part.outputs.get(0)
    metadata = files.in_file(part.metadata(link))
    assert link
    for field in metadata.fields:
        if kind_of(field) == "string" and field.get("format") and not field["format"].startswith("excel:"):
            raise Unsupported(f'The field "{field["name"]}" must match a pattern.', "Check it with Validate.")
    settings = {
        "type": "FlatFileReader",
        **files.source(part),
        **reading_layout(part, metadata),
        **files.limits(part),
    }
    settings |= _skips(part)
    trims, changes = _trimming(part, metadata)
    part.ignore("parser", "levelOfParallelism")
    part.expect(byteMode="false", enableIncomplete="false", skipEmpty="false")
    if 1 in part.outputs:
        bad_rows(part, part.outputs[1], metadata.names)
        settings["badRows"] = None
    return settings | {
        "trim": trims,
        "mergeDelimiters": part.value("treatMultipleDelimitersAsOne"),
        "skipBlankRows": False,
        "excessDigits": "cut" if any(kind_of(field) == "decimal" for field in metadata.fields) else None,
        **files.fill_fields(part, link, _single_quote_guards(part, metadata) + changes),
    }


def writer(part: NodePart) -> Json:
    link, excluded = part.inputs.get(0), part.names("excludeFields")
    if link and not link.metadata:
        part.note("Its edge has no metadata, so it writes the fields that arrive, separated by |.")
        link_metadata = Metadata(
            "", ({"name": "a", "type": "string"}, {"name": "b", "type": "string"}), DEFAULT_LAYOUT
        )
    else:
        link_metadata = part.metadata(link)
    metadata = link_metadata.with_fields(
        (each for each in link_metadata.fields if each["name"] not in excluded), ""
    )
    _require_text(metadata)
    if any(field.get("nullValue") for field in metadata.fields):
        raise Unsupported("Its record has a nullValue to write.", "Put that text in with a Map.")
    ends, ending = metadata.delimiters()[:-1], link_metadata.delimiters()[-1]
    layout, quote = _separators(metadata, [each[:1] for each in ends]), _quote(part, metadata)
    if widths := layout.get("widths"):
        layout["widths"] = {name: width for name, width in widths.items() if name in metadata.names}
        is_left = part.flag("leftAlign", True)
        fields = (
            each
            for each in metadata.fields
            if (kind_of(each) in ("integer", "long", "number", "decimal")) == is_left
        )
        layout["align"] = {
            each["name"]: "left" if is_left else "right" for each in fields if each["name"] in widths
        }
        layout["truncate"] = True
    return {
        "type": "FlatFileWriter",
        **files.text_target(part),
        "header": part.value("outputFieldNames")
        or (None if widths and "delimiters" not in layout else False),
        **layout,
        "recordDelimiter": next(iter(ending), ""),
        "quoting": ("all" if quote else "unchecked")
        if "delimiter" in layout or "delimiters" in layout
        else None,
        "quoteCharacter": quote,
        "excludeFields": excluded,
        **part.values("skipLastRecordDelimiter"),
    }


def _template(text: str | None, names: list[str]) -> str | None:
    """A field is the longest name that follows a dollar. A last line end needs another to be kept."""
    fields = any_field(names)
    text = re.sub(
        rf"\$(?!\{{\w+\}})({fields})?", lambda match: f"$({match[1]})" if match[1] else "$$", text or ""
    )
    return text + "\n" * text.endswith("\n") or None


def structure_writer(part: NodePart) -> Json:
    if len(part.inputs) > 1 or not part.peek("mask"):
        raise Unsupported(
            "It has no mask, or a header or footer port.", "Use several TemplateWriters that append."
        )
    return {
        "type": "TemplateWriter",
        **files.text_target(part),
        "header": _template(part.text("header"), []),
        "template": _template(part.text("mask"), part.metadata(part.inputs.get(0)).names),
        "footer": _template(part.text("footer"), []),
        "recordDelimiter": "",
        "escape": "none",
    }


def trash(part: NodePart) -> Json:
    part.ignore("mode", "printTrashID", "debugAppend", "charset", "makeDirs")
    if part.fixed("debugFilename"):
        part.note("Its debug output goes to the log instead of a file.")
    return {"type": "Trash", **part.values("debugPrint")}


def parquet_reader(part: NodePart) -> Json:
    filled = files.fill_fields(part, link, []) if (link := part.outputs.get(0)) and link.metadata else {}
    return {"type": "ParquetReader", **files.source(part), **files.limits(part), **filled}


def parquet_writer(part: NodePart) -> Json:
    if part.raw("parquetSchema"):
        part.note("The columns take their names and types from the record, not from its Parquet schema.")
    return {"type": "ParquetWriter", **files.target(part)}


CONVERTERS = {
    **dict.fromkeys(READERS, reader),
    **dict.fromkeys(WRITERS, writer),
    "STRUCTURE_WRITER": structure_writer,
    "TRASH": trash,
    "PARQUET_READER": parquet_reader,
    "PARQUET_WRITER": parquet_writer,
}
