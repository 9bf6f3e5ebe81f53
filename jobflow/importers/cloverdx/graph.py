"""A job's nodes and edges: which are enabled, and the metadata that each edge carries."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from jobflow.importers.cloverdx.metadata import Metadata
from jobflow.importers.cloverdx.sources import Element, attributes, is_true
from jobflow.importers.conversion import Origin

# These pass records on unchanged, copying by position.
KEEPS_RECORD = {
    *(
        "SIMPLE_COPY",
        "EXT_SORT",
        "FAST_SORT",
        "SORT",
        "SORT_WITHIN_GROUPS",
        "EXT_FILTER",
        "CONDITION",
        "DEDUP",
    ),
    *("SIMPLE_GATHER", "CONCATENATE", "MERGE", "PARTITION", "LOOP", "SLEEP", "DATA_SAMPLER", "SPEED_LIMITER"),
    *("CLUSTER_PARTITION", "CLUSTER_LOAD_BALANCING_PARTITION", "CLUSTER_SIMPLE_GATHER", "CLUSTER_MERGE"),
    *("CLUSTER_SIMPLE_COPY", "CLUSTER_REPARTITION"),
}
_JOINS = ("EXT_HASH_JOIN", "EXT_MERGE_JOIN", "LOOKUP_JOIN", "DBJOIN")
# The pairs of an input and an output that share their metadata, unless both have their own.
_PASSES = {
    **dict.fromkeys(_JOINS, ((0, 1),)),
    **dict.fromkeys(("VALIDATOR", "EMAIL_FILTER", "EMAIL_SENDER"), ((0, 0),)),
    "DATA_INTERSECTION": ((0, 0), (1, 2)),
}
_PASSES_LAST = ("REFORMAT", "TOKEN_GATHER", "BARRIER", "EMAIL_FILTER", "NORMALIZER", "DENORMALIZER", "ROLLUP")
_OFF = ("disabled", "false", "never", "passthrough")
_BY_PORT = re.compile(r"enablewhen(input|output)port(\d+)is(dis)?connected")


Port = tuple[str, int]


class Call(NamedTuple):
    """What a caller decides about a subgraph: parameters to paste in, and the ports that it connects."""

    values: dict[str, str]
    ports: dict[Port, Metadata | None] | None = None


class Link:
    """An edge. Converters may move its ends to other components and ports."""

    def __init__(self, source: str, output: int | str, target: str, input: int | str) -> None:
        self.source, self.output, self.target, self.input = source, output, target, input
        self.metadata: Metadata | None = None
        # Whether the new job must name the record, as it cannot infer it.
        self.is_declared = False


class Node:
    def __init__(self, element: Element, file: str, phase: int) -> None:
        self.attributes = attributes(element)
        self.origin, self.phase = Origin(file, element.sourceline), phase
        self.id = re.sub(r"[:/>]", "_", self.attributes.get("id", f"line{element.sourceline}"))
        self.type = self.attributes.get("type", "")
        self.is_enabled = True
        self.inputs: dict[int, Link] = {}
        self.outputs: dict[int, Link] = {}

    @property
    def place(self) -> list[int] | None:
        texts = [self.attributes.get(key, "") for key in ("guiX", "guiY")]
        return list(map(int, texts)) if all(re.fullmatch(r"-?\d+", each) for each in texts) else None

    @property
    def keeps_record(self) -> bool:
        return self.type in KEEPS_RECORD or not self.is_enabled


class Graph:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.links: list[Link] = []

    def connect(self, link: Link) -> None:
        self.links.append(link)
        self.nodes[link.source].outputs[int(link.output)] = link
        self.nodes[link.target].inputs[int(link.input)] = link

    def cut(self, link: Link) -> None:
        self.links.remove(link)
        self.nodes[link.source].outputs.pop(int(link.output), None)
        self.nodes[link.target].inputs.pop(int(link.input), None)

    def of_type(self, type: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.type == type]

    def remove_scaffolding(self) -> list[Node]:
        """Take out what serves only to run a subgraph by itself."""
        found = [
            n
            for n in self.nodes.values()
            if any(map(is_true, map(n.attributes.get, ("debugInput", "debugOutput"))))
        ]
        found += [
            self.nodes[link.source] for n in self.of_type("SUBGRAPH_INPUT") for link in n.inputs.values()
        ]
        found += [
            self.nodes[link.target] for n in self.of_type("SUBGRAPH_OUTPUT") for link in n.outputs.values()
        ]
        found = list(dict.fromkeys(found))
        for node in found:
            for link in [*node.inputs.values(), *node.outputs.values()]:
                self.cut(link)
        for node in found:
            del self.nodes[node.id]
        return found

    def set_state(self, node: Node, state: str, connected: Collection[tuple[str, int]]) -> bool:
        """Apply an `enabled` attribute. False if it is not understood."""
        if by_port := _BY_PORT.fullmatch(state):
            state = "true" if ((by_port[1], int(by_port[2])) in connected) != bool(by_port[3]) else "false"
        if state == "trash":
            node.type, node.attributes = "TRASH", {k: v for k, v in node.attributes.items() if k[:3] == "gui"}
            self._block(list(node.outputs.values()))
        elif state in _OFF:
            self._disable(node)
        return state in (*_OFF, "trash", "", "enabled", "true", "always")

    def _disable(self, node: Node) -> None:
        node.is_enabled = False
        entry = node.inputs.get(int(node.attributes.get("passThroughInputPort") or 0))
        exit = node.outputs.get(int(node.attributes.get("passThroughOutputPort") or 0)) if entry else None
        self._block([link for link in node.outputs.values() if link is not exit], only_idle=True)
        for link in [link for link in node.inputs.values() if link is not entry]:
            self.cut(link)
        if entry:
            entry.input, node.inputs = 0, {0: entry}
        if exit:
            exit.output, node.outputs = 0, {0: exit}

    def _block(self, links: list[Link], *, only_idle: bool = False) -> None:
        """Cut edges, and disable what is left without an input: with `only_idle`, if it needs one."""
        while links:
            if (link := links.pop()) not in self.links:
                continue
            self.cut(link)
            target = self.nodes[link.target]
            needs_input = target.keeps_record or re.search(
                "WRITER|REFORMAT|TRASH|JOIN|AGGREGATE", target.type
            )
            if not target.inputs and target.type != "SUBGRAPH_OUTPUT" and (needs_input or not only_idle):
                target.is_enabled = False
                links += target.outputs.values()

    def propagate(self, *offers: Callable[[Link], Metadata | None]) -> None:
        """Spread what the edges name, then each kind of offer in turn, then through transformers."""
        spread = _Spread(self.nodes.values())
        spread.start_at([link for link in self.links if link.metadata])
        for offer in (*offers, self._from_input):
            while any(not link.metadata and offer(link) for link in self.links):
                for link in self.links:
                    if not link.metadata and (offered := offer(link)):
                        link.metadata = offered
                        spread.start_at([link])

    def _from_input(self, link: Link) -> Metadata | None:
        node = self.nodes[link.source]
        return node.inputs[0].metadata if node.type in _PASSES_LAST and 0 in node.inputs else None


# Its rank among all steps, the link that has metadata, and the one that may take it.
_Step = tuple[int, Link, Link]


class _Spread:
    """Passes metadata along the links that share it: forwards as far as it goes, then one step back, and so on."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._after: defaultdict[int, list[_Step]] = defaultdict(list)
        self._before: defaultdict[int, list[_Step]] = defaultdict(list)
        for rank, (before, after) in enumerate(pair for node in nodes for pair in _pairs(node)):
            self._after[id(before)].append((rank, before, after))
            self._before[id(after)].append((rank, after, before))

    def start_at(self, links: list[Link]) -> None:
        reached: list[Link] = []
        while links:
            reached += links
            if not (links := self._step(links, self._after)):
                links, reached = self._step(reached, self._before), []

    @staticmethod
    def _step(links: list[Link], ways: Mapping[int, list[_Step]]) -> list[Link]:
        filled = []
        for _, known, other in sorted(step for link in links for step in ways[id(link)]):
            if not other.metadata:
                other.metadata = known.metadata
                filled.append(other)
        return filled


def _pairs(node: Node) -> Iterator[tuple[Link, Link]]:
    for entry, before in sorted(node.inputs.items()):
        for exit, after in node.outputs.items():
            if node.keeps_record or (entry, exit) in _PASSES.get(node.type, ()):
                yield before, after
