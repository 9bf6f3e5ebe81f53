"""What all readers and writers of files have in common."""

import re

from jobflow.importers.cloverdx.graph import Link
from jobflow.importers.cloverdx.metadata import Metadata, kind_of
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Unsupported
from jobflow.importers.conversion import Json

_AUTO_FILLED = {
    "source_name": ("sourceField", "string"),
    "sheet_name": ("sheetField", "string"),
    "source_row_count": ("recordNumberField", "long"),
    "metadata_source_row_count": ("recordNumberField", "long"),
}


def source(part: NodePart, attribute: str = "fileURL") -> Json:
    if port := re.fullmatch(r"port:\$0\.(\w+)(?::(source|discrete))?", part.peek(attribute)):
        part.fixed(attribute)
        if port[2] == "source" and 0 in part.inputs:
            part.map_before(part.inputs[0], [f"$out.0.{port[1]} = resolveParams($in.0.{port[1]});"], None)
        return {"urlField" if port[2] == "source" else "contentField": port[1], "allowEmpty": True}
    if entry := re.fullmatch(r"(dict:\w+):source", part.peek(attribute)):
        part.fixed(attribute)
        return {"fileURL": entry[1], "allowEmpty": True}
    return {"fileURL": part.urls(attribute), "allowEmpty": True}


def limits(part: NodePart) -> Json:
    policy = part.fixed("dataPolicy", part.fixed("DataPolicy", "strict")).lower()
    part.ignore("verbose", "maxErrorCount")
    return {
        "badRows": "fail" if policy == "strict" else "skip",
        "maxErrors": part.value("maxErrorCount") if policy == "controlled" else None,
        "maxRecords": part.value("numRecords", may_be_null=True),
        "maxRecordsPerFile": part.value("numSourceRecords", may_be_null=True),
    }


def is_auto_filled(field: dict[str, str]) -> bool:
    return field.get("auto_filling", "") not in ("", "true", "false")


def in_file(metadata: Metadata) -> Metadata:
    return metadata.with_fields((field for field in metadata.fields if not is_auto_filled(field)), "")


def fill_fields(part: NodePart, link: Link, changes: list[str]) -> Json:
    """Settings for the auto-filled fields. What they cannot do, and the `changes`, go in a Map."""
    metadata, settings, fields, start = part.metadata(link), Json(), [], []
    for field in metadata.fields:
        name, function = field["name"], field.get("auto_filling", "").lower()
        narrow = "long2integer({})" if kind_of(field) == "integer" else "{}"
        if not is_auto_filled(field):
            fields.append(field)
        elif function in _AUTO_FILLED and _AUTO_FILLED[function][0] not in settings:
            setting, kind = _AUTO_FILLED[function]
            settings[setting] = name
            fields.append(field | {"type": kind})
            if kind == "long":
                changes = [*changes, f"$out.0.{name} = {narrow.format(f'$in.0.{name} - 1')};"]
        elif function in ("global_row_count", "metadata_row_count"):
            start.append(f"long {name}_count = 0;")
            changes = [*changes, f"$out.0.{name} = {narrow.format(f'{name}_count++')};"]
        else:
            raise Unsupported(f'The field "{name}" is auto-filled with {function}.', "Fill it in a Map.")
    if changes:
        lines = ["$out.0.* = $in.0.*;", *changes]
        if start:
            lines = [
                *start,
                "function integer transform() {",
                *(f"    {line}" for line in lines),
                "    return ALL;",
                "}",
            ]
        part.map_after(
            link, lines, metadata.with_fields(fields, "" if fields == list(metadata.fields) else "InFile")
        )
    return settings


def target(part: NodePart) -> Json:
    part.ignore("makeDirs", "sortedInput", "partitionKeySorted", "compressLevel")
    key, is_named = part.names("partitionKey"), part.fixed("partitionFileTag").lower() == "keynamefiletag"
    if key and is_named:
        part.note(
            "In file names, a key's spaces and signs are percent-encoded, and its fields are joined by _."
        )
    if part.outputs:
        raise Unsupported("It writes to an output port.", "Write a file, or build the text in a Map.")
    return {
        "fileURL": part.urls("fileURL"),
        **part.values("append", "createEmptyFiles", "recordSkip", "recordCount"),
        "recordsPerFile": part.value("recordsPerFile") or None,
        "partitionKey": key,
        "partitionFileTag": "number" if key and not is_named else None,
    }


def text_target(part: NodePart) -> Json:
    has_numbers = any(
        kind_of(field) == "number" and not field.get("format")
        for link in part.inputs.values()
        for field in (link.metadata.fields if link.metadata else ())
    )
    charset = part.text("charset") if part.peek("charset") else part.fixed("charset", part.job.charset)
    return target(part) | {"charset": charset, "numberStyle": "java" if has_numbers else None}
