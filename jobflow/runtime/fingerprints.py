"""Hashes of what a step does, by which a resume tells whether it has changed."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from jobflow.errors import JobflowError
from jobflow.masking import map_strings, mask_urls
from jobflow.model import templates
from jobflow.model.job import Edge, Job, Node
from jobflow.model.settings import Settings, settings_of
from jobflow.model.values import to_json
from jobflow.runtime.tokens import digest

if TYPE_CHECKING:
    from jobflow.runtime.run import Run

# They decide how and whether a step is tried, and what becomes of its result, but not what it does.
HANDLING_SETTINGS = frozenset(
    (
        "timeout",
        "retry",
        "retryCount",
        "retryDelay",
        "repeatable",
        "executorsNumber",
        "stopOnFail",
        "redirectErrorOutput",
        "onError",
        "executor",
    )
)
# A jobflow replays these, and sees from the resolved input whether a step has changed.
MAPPING_SETTINGS = frozenset(("inputMapping", "outputMapping", "errorMapping"))
_ENTRY_IN_SQL = re.compile(rf"\$\{{dictionary\.({templates.NAME})\}}")
# The query of a web URL is its server's. That of any other holds the options of the connection.
_SERVER_URL = re.compile(r'(?<![\w+.-])(?!https?:|file:)[\w+.-]+://[^;"]*', re.IGNORECASE)
_OPTION = re.compile(r"[?&]([A-Za-z_-]+)=([^&]*)")
_PLACING_OPTIONS = ("user", "endpoint")


def hash_of(run: "Run", value: Any) -> bytes:
    """Secrets count by their names, so that a new password changes nothing."""
    concealed = map_strings(to_json(value), lambda text: run.session.masker.conceal(mask_urls(text)))
    return digest(json.dumps(concealed, default=repr, sort_keys=True).encode())


@lru_cache(maxsize=64)
def shape_of(edges: tuple[Edge, ...]) -> bytes:
    """Covers the edges and the records at their ends."""
    shape = sorted((edge.name, list(edge.record), list(edge.target.inputs[edge.input])) for edge in edges)
    return digest(repr(shape).encode())


def definition_of(run: "Run", node: Node, settings: Settings) -> bytes:
    """Covers the resolved settings, the code and parameters that they refer to, and the connection's URL."""
    parts, uses_entries = _definition(run, node, settings)
    # A child job that runs for each file hashes its components only once. Entries can change in place.
    if uses_entries or not node.last_definition or node.last_definition[0] != parts:
        node.last_definition = parts, hash_of(run, parts)
    return node.last_definition[1]


def work_of(run: "Run", node: Node, settings: Settings, *inputs: Any) -> bytes:
    """Covers a step's definition and inputs, but for URL options that only say how to reach a server."""

    def placing(option: re.Match[str]) -> str:
        return f"?{option[1]}={option[2]}" if option[1] in _PLACING_OPTIONS else ""

    def bare(text: str) -> str:
        return _SERVER_URL.sub(lambda url: _OPTION.sub(placing, url[0]), text)

    return hash_of(run, map_strings(to_json([_definition(run, node, settings)[0], *inputs]), bare))


def _definition(run: "Run", node: Node, settings: Settings) -> tuple[dict[str, Any], bool]:
    """What decides what a component does, and whether dictionary entries are among it."""
    ignored = HANDLING_SETTINGS if run.job.kind == "graph" else HANDLING_SETTINGS | MAPPING_SETTINGS
    parts: dict[str, Any] = {"type": node.type, "enabled": node.enabled}
    uses_entries = False
    for name, setting in settings_of(type(settings)).items():
        if name not in node.written or name in ignored or setting.role in ("password", "inline"):
            continue
        parts[name] = value = getattr(settings, setting.attribute)
        if setting.role == "connection" and value:
            with suppress(JobflowError):
                parts[name] = run.bindings.connection(value)["url"]
        elif setting.role in ("sql", "script"):
            names = [match["name"] for _, match in templates.references(value)]
            entries = [run.dictionary.get(each) for each in _ENTRY_IN_SQL.findall(value or "")]
            uses_entries |= bool(entries)
            parts[name] = value, [run.parameters.get(each) for each in names] + entries
    for code in node.codes:
        if code.setting not in ignored:
            values = [run.parameters.get(name) for name in sorted(code.program.parameters)]
            parts[f"{code.setting} uses"] = code.program.imports, values
    if node.child and node.component.embeds_job:
        shared = {*node.child.inherited, *parts.get("passParameters", ())} & node.child.references_given({})
        parts["job"] = [_outline(run, job) for job in node.child.family()]
        parts["shared"] = [run.parameters.get(name) for name in sorted(shared)]
    elif node.child and node.child.base and run.job.kind == "graph":
        parts["job"] = node.child.spec.components, [edge.name for edge in node.child.edges]
    if node.enabled:
        parts["referenced"] = node.component.referenced(run.session.project, settings)
    return parts, uses_entries


def _outline(run: "Run", job: Job) -> Any:
    """All that decides what a subgraph does, short of what its caller gives it."""
    interface, project = job.interface, run.session.project
    nodes = {}
    for node in (node for node in job.every_node.values() if node.enabled):
        fields = settings_of(node.component.Settings)
        written = {
            name: value
            for name, value in node.written.items()
            if name not in HANDLING_SETTINGS and fields[name].role not in ("password", "inline")
        }
        urls = [
            interface.connections.get(str(getattr(node.checked, fields[name].attribute)), {}).get("url")
            for name in written
            if fields[name].role == "connection"
        ]
        imports = [code.program.imports for code in node.codes]
        code = node.component.referenced(project, node.checked)
        nodes[node.id] = node.type, node.phase, written, urls, imports, code
    edges = sorted(repr((edge.name, list(edge.record), list(edge.declared or ()))) for edge in job.edges)
    used = job.references_given({}) & interface.parameters.keys()
    defaults = {name: each.default for name in used if not (each := interface.parameters[name]).secure}
    return (
        nodes,
        edges,
        defaults,
        job.spec.model_dump(include={"dictionary", "lookups", "sequences", "records"}),
    )
