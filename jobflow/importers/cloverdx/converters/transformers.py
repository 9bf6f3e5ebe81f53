"""Components that change, route, group and join records."""

import re
from collections.abc import Callable

from jobflow.importers.cloverdx.metadata import Attributes, Metadata
from jobflow.importers.cloverdx.part import NodePart
from jobflow.importers.cloverdx.sources import Unsupported
from jobflow.importers.conversion import Json

Converter = Callable[[NodePart], Json]

_SORT_TUNING = (
    *("bufferCapacity", "numberOfTapes", "tmpDirs", "sorterInitialCapacity", "runSize", "sortInMemory"),
    *("maxOpenFiles", "tapeBuffer", "concurrencyLimit", "readBuffers", "estimatedRecordCount", "maxMemory"),
    *("averageRecordSize", "compress", "charset"),
)
_FUNCTIONS = {"countnonnull": "countnotnull", "firstnonnull": "firstnotnull", "lastnonnull": "lastnotnull"}
_STRING = r'"(?:[^"\\]|\\.)*"'


def copy_by_position(part: NodePart) -> None:
    """Our edges convert by name, so records with other names get a Map."""
    links = [*part.inputs.values(), *part.outputs.values()]
    if not (part.inputs and part.outputs and all(link.metadata for link in links)):
        return
    own = part.metadata(links[-1] if len(part.inputs) > 1 else links[0])
    for link in links:
        other = part.metadata(link)
        if other.names != own.names and link in part.inputs.values():
            part.map_before(link, _assignments(other, own), own)
        elif other.names != own.names:
            part.map_after(link, _assignments(own, other), None)


def _assignments(source: Metadata, target: Metadata) -> list[str]:
    return [f"$out.0.{new} = $in.0.{old};" for old, new in zip(source.names, target.names, strict=False)]


def plain(type: str, *code: str, texts: tuple[str, ...] = (), values: tuple[str, ...] = ()) -> Converter:
    """For a component whose settings have the same names here."""
    return lambda part: {
        "type": type,
        **part.texts(*texts),
        **part.values(*values),
        **{name: part.ctl(name) for name in code},
    }


def _to_all_outputs(part: NodePart) -> None:
    for link in part.job.graph.links:
        if link.source == part.id:
            link.output = 0


def _close_input_gaps(part: NodePart) -> None:
    """A disabled component leaves its port open."""
    links = [link for link in part.job.graph.links if link.target == part.id]
    for number, link in enumerate(sorted(links, key=lambda each: int(each.input))):
        link.input = number


def _order(part: NodePart, name: str, direction: str = "a") -> list[str]:
    keys = re.findall(r"(\w+)\s*(?:\((\w)\))?", part.fixed(name))
    return [f"{field} desc" if (order or direction).lower() == "d" else field for field, order in keys]


def _collated(part: NodePart, key: list[str]) -> Attributes | None:
    """The first field of a key whose text is ordered by the rules of a locale."""
    names = [each.split()[0] for each in key]
    fields = (field for link in part.inputs.values() if link.metadata for field in link.metadata.fields)
    return next((f for f in fields if f["name"] in names and f["type"] == "string" and f.get("locale")), None)


def _in_code_order(part: NodePart, key: list[str]) -> list[str]:
    if field := _collated(part, key):
        raise Unsupported(
            f'It orders "{field["name"]}" by the rules of the locale {field["locale"]}.',
            "Remove the locale to sort by character code, or sort by a key that a Map computes.",
        )
    return key


def sort(part: NodePart) -> Json:
    part.ignore(*_SORT_TUNING)
    part.expect(useI18N="false", caseSensitive="true")
    key = _order(part, "groupKey") + _order(part, "sortKey", part.fixed("sortOrder", "a")[0])
    return {"type": "Sort", "sortKey": _in_code_order(part, key)}


def merge(part: NodePart) -> Json:
    _close_input_gaps(part)
    _to_all_outputs(part)
    part.expect(equalNULL="true")
    return {"type": "Merge", "mergeKey": _in_code_order(part, _order(part, "mergeKey"))}


def gather(part: NodePart) -> Json:
    _close_input_gaps(part)
    return {"type": "TokenGather"}


def concatenate(part: NodePart) -> Json:
    _close_input_gaps(part)
    _to_all_outputs(part)
    return {"type": "Concatenate"}


def one_worker(part: NodePart) -> Json:
    part.ignore("partitionSource", "partitionKey", "partitionURL", "partitionClass", "ranges", "mergeKey")
    part.note("It spreads work over a cluster. Here all records stay in one process.")
    return {"type": "SimpleCopy"}


def sampler(part: NodePart) -> Json:
    part.expect(samplingMethod="simple")
    return {"type": "Filter", "filterExpression": f"random() < {float(part.fixed('sampleSize'))}"}


def dedup(part: NodePart) -> Json:
    key = part.names("dedupKey")
    return {
        "type": "Dedup",
        "dedupKey": key,
        "keep": part.fixed("keep", "first").lower(),
        "sorted": part.flag("sorted", True),
        "equalNULL": part.flag("equalNULL", True) or not key,
        **part.values("noDupRecord"),
    }


def aggregate(part: NodePart) -> Json:
    key, aggregates, conditional = part.names("aggregateKey"), Json(), []
    part.ignore("sorted", "charset")
    mapping = part.parameters.freeze(part.raw("mapping"))
    for item in filter(str.strip, re.findall(rf'(?:{_STRING}|[^;"])+', mapping)):
        found = re.fullmatch(r"(?s)\s*\$(\w+)\s*:=\s*(.*?)\s*", item)
        if not found:
            raise Unsupported(
                f"The mapping {item!r} is not understood.", "Write it as $field:=function($field)."
            )
        name, value = found.groups()
        call = re.fullmatch(rf"(\w+)\s*\(\s*\$?(\w*)\s*(?:,\s*({_STRING})\s*)?\)", value)
        if call and call[3]:
            condition = part.convert_ctl(re.sub(r"\\(.)", r"\1", call[3][1:-1]), "mapping")
            conditional.append(
                f"if ({condition}) $out.0.{name}_if = {f'$in.0.{call[2]}' if call[2] else '1'};"
            )
            aggregates[name] = f"{_conditional(call[1].lower())}({name}_if)"
        elif call:
            function = _FUNCTIONS.get(call[1].lower(), call[1].lower())
            aggregates[name] = f"{function}({call[2] if function != 'count' else ''})"
        elif value != f"${name}" or name not in key:
            aggregates[name] = f"first({value[1:]})" if value.startswith("$") else value
    if conditional:
        part.map_before(part.inputs[0], ["$out.0.* = $in.0.*;", *conditional], None)
    return {
        "type": "Aggregate",
        "aggregateKey": key,
        "aggregates": aggregates,
        "equalNULL": part.flag("equalNULL") or not key,
        **part.values("zeroCountRecord"),
    }


def _conditional(function: str) -> str:
    """The function that gives the same over a field that is null where the condition fails."""
    if function in ("countunique", "first", "last"):
        raise Unsupported(f"{function} has a condition.", "Filter the records first.")
    return "countnotnull" if function == "count" else _FUNCTIONS.get(function, function)


def denormalizer(part: NodePart) -> Json:
    part.ignore("order")
    part.expect(equalNULL="true")
    size = part.value("groupSize") or None
    key = part.names("key")
    return {
        "type": "Denormalizer",
        **({"groupSize": size} if size else {"key": key, "sorted": True}),
        **part.values("incompleteGroupAllowed"),
        "denormalize": part.ctl("denormalize"),
    }


def rollup(part: NodePart) -> Json:
    part.expect(equalNULL="true")
    id = part.fixed("groupAccumulatorMetadataId")
    return {
        "type": "Rollup",
        "groupKey": part.names("groupKeyFields"),
        "sorted": part.flag("inputSorted", True),
        "groupAccumulator": part.job.record(part.job.metadata(id)) if id else None,
        "transform": part.ctl("transform"),
    }


def partition(part: NodePart) -> Json:
    part.expect(useI18N="false")
    code, key, ranges = (
        part.ctl("partitionSource", "partition"),
        part.names("partitionKey"),
        part.fixed("ranges"),
    )
    if code:
        return {"type": "Partition", "partitionSource": code}
    if key and not ranges:
        part.note("Equal keys still share a port, but it may be another port than before.")
    return {"type": "Partition", "partitionKey": key, "ranges": list(filter(None, ranges.split(";")))}


def _pairs(text: str) -> dict[str, str]:
    pairs = (re.findall(r"\w+", re.sub(r"\(\w\)", "", each)) for each in re.split("[;:|]", text))
    return {names[0]: names[-1] for names in pairs if names}


def _join(part: NodePart, type: str, keys: list[dict[str, str]], duplicates: str) -> Json:
    if slave := part.names("slaveOverrideKey"):
        keys = [dict(zip(keys[0], slave, strict=True))]
    kind = part.fixed("joinType", "inner").lower().removesuffix("outer")
    kind = "full" if part.flag("fullOuterJoin") else "left" if part.flag("leftOuterJoin") else kind
    if kind != "inner" and (unmatched := part.outputs.get(1)):
        # CloverDX uses that port only in an inner join.
        part.map_after(unmatched, ["return SKIP;"], None)
    return {
        "type": type,
        "joinKey": keys if len(keys) > 1 else keys[0],
        "joinType": kind,
        "slaveDuplicates": duplicates,
        "transform": part.ctl("transform"),
    }


def hash_join(part: NodePart) -> Json:
    part.ignore("hashTableSize")
    keys = [_pairs(each) for each in part.fixed("joinKey").split("#") if each.strip(" ;")]
    return _join(part, "HashJoin", keys, "all" if part.flag("slaveDuplicates") else "first")


def merge_join(part: NodePart) -> Json:
    """A descending or a locale's order needs no sorted join: HashJoin keeps the master's order too."""
    text = part.fixed("joinKey")
    master, *slaves = (list(_pairs(each)) for each in text.split("#") if each.strip(" ;"))
    keys = [dict(zip(master, slave, strict=True)) for slave in slaves] or [_pairs(text)]
    is_ascending = part.flag("ascendingInputs", True) and "(d)" not in text
    type = "MergeJoin" if is_ascending and not _collated(part, master) else "HashJoin"
    return _join(part, type, keys, "all" if part.flag("slaveDuplicates", True) else "last")


def intersection(part: NodePart) -> Json:
    key = _pairs(part.fixed("joinKey"))
    if slave := part.names("slaveOverrideKey"):
        key = dict(zip(key, slave, strict=True))
    part.expect(keyDuplicates="true", equalNULL="true")
    return {"type": "DataIntersection", "joinKey": key, "transform": part.ctl("transform")}


def lookup_join(part: NodePart) -> Json:
    part.ignore("freeLookupTable")
    return {
        "type": "LookupJoin",
        "lookup": part.job.declare(part, "LookupTable", part.fixed("lookupTable")),
        "joinKey": part.names("joinKey"),
        "joinType": "left" if part.flag("leftOuterJoin") else "inner",
        "transform": part.ctl("transform"),
    }


def lookup_table(part: NodePart) -> Json:
    part.ignore("freeLookupTable")
    name = part.job.declare(part, "LookupTable", part.fixed("lookupTable"))
    if part.inputs and part.outputs:
        raise Unsupported("It both fills and reads the table.", "Use one component for each, in two phases.")
    _to_all_outputs(part)
    return {"type": "LookupTableWriter" if part.inputs else "LookupTableReader", "lookup": name}


def email_filter(part: NodePart) -> Json:
    if part.fixed("level", "syntax").lower() != "syntax":
        raise Unsupported(
            "It asks DNS or mail servers about addresses.", "Check only their syntax, or use a script."
        )
    return {
        "type": "EmailFilter",
        "field": part.names("field"),
        "acceptCondition": part.fixed("acceptCondition", "strict").lower(),
        **part.values("acceptEmpty"),
        **part.texts("errorField", "statusField", "multiDelimiter"),
    }


CONVERTERS: dict[str, Converter] = {
    "REFORMAT": plain("Map", "transform"),
    "NORMALIZER": plain("Normalizer", "normalize"),
    "DATA_GENERATOR": plain("DataGenerator", "generate", values=("recordsNumber",)),
    "EXT_FILTER": plain("Filter", "filterExpression"),
    "CONDITION": plain("Condition", "filterExpression"),
    "COMBINE": plain("Combine", "transform", values=("incompleteTuples",)),
    "CROSS_JOIN": plain("CrossJoin", "transform"),
    "SIMPLE_COPY": plain("SimpleCopy"),
    **dict.fromkeys(("EXT_SORT", "FAST_SORT", "SORT", "SORT_WITHIN_GROUPS"), sort),
    **dict.fromkeys(("SIMPLE_GATHER", "TOKEN_GATHER"), gather),
    **dict.fromkeys(
        ("CLUSTER_PARTITION", "CLUSTER_LOAD_BALANCING_PARTITION", "CLUSTER_REPARTITION"), one_worker
    ),
    **dict.fromkeys(("CLUSTER_SIMPLE_GATHER", "CLUSTER_MERGE"), one_worker),
    "AGGREGATE": aggregate,
    "CONCATENATE": concatenate,
    "DATA_INTERSECTION": intersection,
    "DATA_SAMPLER": sampler,
    "DEDUP": dedup,
    "DENORMALIZER": denormalizer,
    "EMAIL_FILTER": email_filter,
    "EXT_HASH_JOIN": hash_join,
    "EXT_MERGE_JOIN": merge_join,
    "LOOKUP_JOIN": lookup_join,
    "LOOKUP_TABLE_READER_WRITER": lookup_table,
    "MERGE": merge,
    "PARTITION": partition,
    "ROLLUP": rollup,
}
