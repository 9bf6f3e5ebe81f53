"""Converts one job file."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import TYPE_CHECKING, Any

from jobflow.errors import JobflowError
from jobflow.importers.cloverdx import declarations
from jobflow.importers.cloverdx.code import convert_ctl
from jobflow.importers.cloverdx.converters import convert_node, port_metadata
from jobflow.importers.cloverdx.graph import Call, Graph, Link, Node, Port
from jobflow.importers.cloverdx.metadata import Metadata, read_metadata
from jobflow.importers.cloverdx.parameters import Parameters
from jobflow.importers.cloverdx.part import NodePart, Part
from jobflow.importers.cloverdx.sources import Element, Unsupported, attributes
from jobflow.importers.conversion import Conversion, Finding, Json, Origin, placeholder

if TYPE_CHECKING:
    from jobflow.importers.cloverdx.project import ProjectImport


class JobImport:
    def __init__(
        self, project: "ProjectImport", file: str, call: Call, earlier: "JobImport | None" = None
    ) -> None:
        """An `earlier` attempt tells which parameters are pasted in, or are passwords."""
        self.project, self.sources, self.file, self._call = project, project.sources, file, call
        self.out = Conversion()
        self.out.secrets = project.out.secrets
        self.parameters = Parameters(self.sources, self.out, project.out.parameters)
        if earlier:
            self.parameters.frozen |= earlier.parameters.frozen
            self.parameters.passwords |= earlier.parameters.passwords
        self.graph, self.children = Graph(), set[str]()
        self.components: dict[str, Json] = {}
        self._declared: dict[str, Json] = {
            key: {} for key in ("records", "connections", "lookups", "sequences")
        }
        self._metadata: dict[str, Metadata] = {}
        self._problems: list[Finding] = []
        self._root = self.sources.xml(file)
        if self._root.tag != "Graph":
            raise Unsupported(f'"{file}" is not a CloverDX job.', "Its outermost element must be Graph.")
        version = [int(each) for each in re.findall(r"\d+", self._root.get("guiVersion", ""))[:2]]
        self.charset = "ISO-8859-1" if version and version < [4, 4] else "UTF-8"
        with self._reporting(self._root):
            self.parameters.read(self._root, file)
        self.parameters.override(call.values, Origin(file))
        self._read_graph()

    @contextmanager
    def _reporting(self, element: Element) -> Iterator[None]:
        try:
            yield
        except (JobflowError, ValueError) as error:
            message, todo = getattr(error, "message", f"{error}."), getattr(error, "hint", None)
            origin = Origin(self.file, element.sourceline)
            self._problems.append(self.out.problem(origin, message, todo or "Correct it, and import again."))

    def _read_graph(self) -> None:
        graph = self.graph
        for phase in self._root.iter("Phase"):
            for element in phase.iter("Node"):
                with self._reporting(element):
                    node = Node(element, self.file, int(self.parameters.freeze(phase.get("number", "0"))))
                    graph.nodes[node.id] = node
                    node.type = self.parameters.freeze(node.type).upper()
        edges = {each.get("id"): each for each in self._root.iter("Edge")}
        for element in edges.values():
            with self._reporting(element):
                self._read_edge(element, edges)
        for node in graph.remove_scaffolding():
            self.out.note(
                node.origin, f'Component "{node.id}" only serves to debug the subgraph, and is left out.'
            )
        for node in list(graph.nodes.values()):
            with self._reporting(self._root):
                state = self.parameters.freeze(node.attributes.get("enabled", "")).strip().lower()
                if not graph.set_state(node, state, self._connected()):
                    raise Unsupported(f'Component "{node.id}" has enabled="{state}".', "Write true or false.")
        graph.propagate(self._from_caller, lambda link: port_metadata(self, link))
        self.ports = {port: link.metadata for port, link in self.boundary().items()}

    def _read_edge(self, element: Element, edges: dict[str, Element]) -> None:
        ends = [
            self.parameters.freeze(element.get(each, "")).rpartition(":") for each in ("fromNode", "toNode")
        ]
        if not all(id in self.graph.nodes for id, _, _ in ends):
            raise Unsupported("An edge names a node that is not there.", "Remove it, and import again.")
        link = Link(ends[0][0], int(ends[0][2]), ends[1][0], int(ends[1][2]))
        source, target = self.graph.nodes[link.source], self.graph.nodes[link.target]
        if link.output in source.outputs or link.input in target.inputs:
            raise Unsupported("An edge ends at a port that another has.", "Remove one, and import again.")
        self.graph.connect(link)
        for _ in edges:
            if (other := edges.get(element.get("metadataRef", "").removeprefix("#//"))) is None:
                break
            element = other
        if id := self.parameters.freeze(element.get("metadata", "")):
            link.metadata = self.metadata(id)

    def _connected(self) -> list[Port]:
        if self._call.ports is not None:
            return list(self._call.ports)
        return [
            (side, int(port.get("name", "")))
            for side in ("input", "output")
            for port in self._root.findall(f"Global/{side}Ports/singlePort")
            if port.get("connected") != "false" or port.get("required") != "false"
        ]

    def boundary(self) -> dict[Port, Link]:
        """A subgraph's edges that go on in its caller."""
        return {
            **{
                ("input", n): link
                for node in self.graph.of_type("SUBGRAPH_INPUT")
                for n, link in node.outputs.items()
            },
            **{
                ("output", n): link
                for node in self.graph.of_type("SUBGRAPH_OUTPUT")
                for n, link in node.inputs.items()
            },
        }

    def _from_caller(self, link: Link) -> Metadata | None:
        ports = self._call.ports or {}
        return next((ports.get(port) for port, each in self.boundary().items() if each is link), None)

    def metadata(self, id: str) -> Metadata:
        if id not in self._metadata:
            element = next((each for each in self._root.iter("Metadata") if each.get("id") == id), None)
            if element is None:
                raise Unsupported(f'There is no metadata "{id}".', "Add it, and import again.")
            record = element.find("Record")
            if url := element.get("fileURL"):
                record = self.sources.xml(self.sources.name(self.parameters.freeze(url)))
            if record is None:
                raise Unsupported(
                    f'The metadata "{id}" comes from a query.', "List its fields, and import again."
                )
            self._metadata[id] = read_metadata(record, self.parameters.freeze)
        return self._metadata[id]

    def record(self, metadata: Metadata) -> str:
        """Declare a record, and give its name."""
        fields, name, number = metadata.record(), metadata.name, 1
        while list(self._declared["records"].setdefault(name, fields).items()) != list(fields.items()):
            number += 1
            name = f"{metadata.name}_{number}"
        return name

    def declaration(self, tag: str, id: str) -> Part:
        for element in self._root.iter(tag):
            if id in (element.get("id"), element.get("name")):
                return self._part(element)
        raise Unsupported(f'There is no {tag} "{id}".', "Add it, and import again.")

    def _part(self, element: Element) -> Part:
        title = f'{element.tag} "{element.get("name") or element.get("id")}"'
        return Part(self, attributes(element), Origin(self.file, element.sourceline), title)

    def declare(self, user: Part, tag: str, id: str) -> str:
        """Convert the connection, lookup table or sequence that a component uses, and give its name."""
        kinds: dict[str, tuple[str, Callable[[Part], Json]]] = {
            "Connection": ("connections", declarations.connection),
            "LookupTable": ("lookups", declarations.lookup),
            "Sequence": ("sequences", declarations.sequence),
        }
        (key, convert), part = kinds[tag], self.declaration(tag, id)
        spec = convert(part)
        part.report_unused()
        user.problems += part.problems
        name = part.peek("name") or id
        self._declared[key][name] = spec
        return name

    def bring_imports(self, code: str) -> None:
        """Copy the files that CTL imports, so that the new project has them wherever it is."""
        for url in re.findall(r"""(?m)^\s*import\s+(?:metadata\s+)?["']([^"'\n]+)["']""", code):
            name = self.sources.name(self.parameters.resolve(url))
            if name not in self.out.files and not name.startswith("../"):
                self.out.files[name] = self.sources.read(name)
                text = self.out.files[name].decode(errors="replace")
                # This gives its parameters their types.
                if convert_ctl(text, self.parameters, Origin(name)) != text:
                    todo = "Write the values in that file, or move its code into the job."
                    raise Unsupported(f'Parameters rewrite the code of "{name}".', todo)
                self.bring_imports(text)

    def add(self, id: str, component: Json, phase: int) -> str:
        while id in self.components or id in self.graph.nodes:
            id += "_"
        self.components[id] = self.tidy(component) | ({"phase": phase} if phase else {})
        return id

    def link(
        self, source: str, output: int | str, target: str, input: int | str, metadata: Metadata | None = None
    ) -> Link:
        link = Link(source, output, target, input)
        link.metadata, link.is_declared = metadata, True
        self.graph.links.append(link)
        return link

    def tidy(self, component: Json) -> Json:
        """Leave out what is unset, or is the default anyway."""
        defaults = self.project.defaults(component["type"])
        return {
            key: value for key, value in component.items() if value is not None and value != defaults.get(key)
        }

    def convert(self) -> Json:
        graph, dictionary = self.graph, {}
        for link in graph.links:
            source = graph.nodes[link.source]
            is_passed = source.keeps_record and all(
                each.metadata is link.metadata for each in source.inputs.values()
            )
            link.is_declared = not (is_passed and source.inputs)
        for port, link in self.boundary().items():
            if port[0] == "input" and link.metadata is (self._call.ports or {}).get(port):
                link.is_declared = False
        for node in sorted(graph.nodes.values(), key=lambda node: (node.phase, node.place or [])):
            self.components[node.id] = {}
            self.components[node.id] = self._component(node)
        for element in self._root.iterfind("Global/Dictionary/Entry"):
            with self._reporting(element):
                dictionary[element.get("name")] = declarations.entry(self._part(element))
        edges, parameters = [], {}
        with self._reporting(self._root):
            self._declare_for_code()
            self._declare_connections()
        with self._reporting(self._root):
            edges = [self._edge(link) for link in graph.links]
            parameters = self.parameters.declarations()
        if self._problems:
            self.add("UNCONVERTED", placeholder(self._problems), 0)
        is_jobflow = self._root.get("nature") == "jobflow" or self.file.lower().endswith(".jbf")
        job = {
            "version": 1,
            "kind": "jobflow" if is_jobflow else "graph",
            "description": self._description(),
            "parameters": parameters,
            "dictionary": dictionary,
            **self._declared,
            "components": self.components,
            "edges": edges,
            "layout": self._layout(),
        }
        return {key: value for key, value in job.items() if value}

    def _component(self, node: Node) -> Json:
        part = NodePart(self, node) if node.is_enabled else NodePart(self._scratch(), deepcopy(node))
        component = self.tidy(convert_node(part))
        if part.problems:
            component = placeholder(part.problems, component)
        if not node.is_enabled:
            # Its edges stay, so its type needs the ports for them.
            is_source = component["type"] in ("DataGenerator", "GetJobInput", "LookupTableReader")
            is_end = "Writer" in component["type"] or component["type"] in (
                "Trash",
                "Fail",
                "Success",
                "SetJobOutput",
            )
            if (is_source and node.inputs) or (is_end and node.outputs):
                component = {"type": "SimpleCopy"}
            component["enabled"] = False
        name = node.attributes.get("guiName", "")
        is_telling = re.sub(r"\W|_|\d", "", name).lower() != re.sub(r"_|\d", "", node.id).lower()
        described = [name if is_telling else "", node.attributes.get("guiDescription", "").strip()]
        head = {
            "type": component["type"],
            "description": ": ".join(filter(None, described)),
            "phase": node.phase,
        }
        return {key: value for key, value in head.items() if value} | component

    def _scratch(self) -> "JobImport":
        """A stand-in, so that converting a disabled node leaves no trace."""
        scratch = copy(self)
        scratch.out, scratch.graph, scratch.children, scratch.components = Conversion(), Graph(), set(), {}
        scratch.parameters, scratch._declared = copy(self.parameters), deepcopy(self._declared)
        scratch.parameters.frozen, scratch.parameters.undefined = set(self.parameters.frozen), {}
        return scratch

    def _declare_for_code(self) -> None:
        """Declare the records, lookup tables and sequences that code names."""
        code = "\n".join(
            [*_strings(self.components), *(each.decode(errors="replace") for each in self.out.files.values())]
        )
        user, words = self._part(self._root), set(re.findall(r"\w+", code))
        for element in self._root.iter("Metadata"):
            try:
                metadata = self.metadata(element.get("id"))
            except Unsupported:
                continue
            if metadata.name in words:
                self.record(metadata)
        for function, tag, key in (
            ("lookup", "LookupTable", "lookups"),
            ("sequence", "Sequence", "sequences"),
        ):
            called = set(re.findall(rf"\b{function}\s*\(\s*(\w+)", code))
            for element in self._root.iter(tag):
                is_external = not element.get("name")
                if called and (is_external or element.get("name") in called or element.get("id") in called):
                    name = self.declare(user, tag, element.get("id"))
                    if element.get("id") in called and name not in called:
                        self._declared[key][element.get("id")] = self._declared[key][name]
        self._problems += user.problems

    def _declare_connections(self) -> None:
        """Also those that no component uses. One of them that cannot be converted stops nothing."""
        for element in self._root.iter("Connection"):
            trial = self._scratch()._part(element)
            try:
                trial.job.declare(trial, "Connection", element.get("id"))
            except JobflowError as error:
                trial.problem(error.message, error.hint)
            if trial.problems:
                self._part(element).note("It has no counterpart, and is left out.")
            else:
                self.declare(trial, "Connection", element.get("id"))

    def _edge(self, link: Link) -> Json:
        ends = {"from": (link.source, link.output), "to": (link.target, link.input)}
        edge = {key: f"{id}:{port}" if port else id for key, (id, port) in ends.items()}
        return edge | ({"record": self.record(link.metadata)} if link.metadata and link.is_declared else {})

    def _description(self) -> str:
        texts = [attributes(self._root).get("description", "")]
        for note in self._root.iter("RichTextNote", "Note"):
            texts += [attributes(note).get(key, "") for key in ("title", "text")]
        return "\n\n".join(filter(None, (text.strip() for text in texts)))

    def _layout(self) -> Json:
        layout = {id: node.place for id, node in self.graph.nodes.items() if node.place}
        for id in (id for id in self.components if id not in layout):
            owner = id
            while owner and owner not in layout:
                owner = owner.rpartition("_")[0]
            if owner:
                layout[id] = [layout[owner][0], layout[owner][1] + 90]
        return layout


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
