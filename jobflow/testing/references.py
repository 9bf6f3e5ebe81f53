"""What a case says about components, fitted to the job: ids, ports, fields and their types."""

import os
from collections.abc import Callable, Iterator
from datetime import tzinfo
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from jobflow.ctl.types import Record, Row
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.declaration import Ports
from jobflow.model.diagnostics import Diagnostic, InvalidJob
from jobflow.model.document import Pointer
from jobflow.model.job import Edge, Job, Node
from jobflow.model.settings import settings_of
from jobflow.model.values import coerce
from jobflow.runtime.action import Action
from jobflow.testing.cases import Case
from jobflow.testing.testfile import Answer, ExpectedTokens, Fields

# The ids of the components that lead to one, its own last.
Address = tuple[str, ...]


def address_of(text: str) -> Address:
    return tuple(text.partition(":")[0].split("/"))


def watched_address(expected: ExpectedTokens) -> Address:
    return address_of(expected.from_ or expected.to or "")


class Reply(NamedTuple):
    """An answer with its values typed."""

    answer: Answer
    results: list[Row]
    records: dict[str, list[Row]]


class References:
    """Each method raises InvalidJob, with the place in the test file."""

    def __init__(self, case: Case, zone: tzinfo) -> None:
        self._case = case
        self._zone = zone

    def _refuse(
        self, pointer: Pointer, message: str, hint: str | None = None, key: bool = False
    ) -> InvalidJob:
        return self._case.mistake(pointer, JobflowError(message, hint), key=key)

    def addresses(self) -> Iterator[tuple[Pointer, Address, Callable[[Node], object]]]:
        """Each component that the case names: where, which, and how to check what is said about it."""
        spec = self._case.spec
        for name in spec.replace:
            yield ("replace", name), tuple(name.split("/")), partial(self.replies, name)
        for name in spec.expect.calls:
            yield ("expect", "calls", name), tuple(name.split("/")), partial(self.check_calls, name)
        for index, each in enumerate(spec.expect.tokens):
            pointer = ("expect", "tokens", index, "from" if each.from_ else "to")
            yield pointer, watched_address(each), partial(self.edges, index)

    def find(self, job: Job, pointer: Pointer, address: Address) -> Node | None:
        """None if it is in a child job that only the run will pick."""
        is_key = pointer[1] != "tokens"
        id, *rest = address
        if id not in job.nodes:
            hint = did_you_mean(id, job.nodes) or f"It has: {', '.join(job.nodes)}."
            raise self._refuse(pointer, f'{job.name} has no component "{id}".', hint, is_key)
        node = job.nodes[id]
        if not rest:
            return node
        component = node.component
        naming = {name for name, each in settings_of(component.Settings).items() if each.role == "job"}
        if not (component.runs_child if isinstance(component, Action) else naming):
            raise self._refuse(pointer, f'"{id}" ({node.type}) runs no child job.', None, is_key)
        mappings = (code.program for code in node.codes if code.setting == "inputMapping")
        if node.child is None or any(naming.intersection(each.assigned.get(0, ())) for each in mappings):
            return None
        return self.find(node.child, pointer, tuple(rest))

    def _typed(self, pointer: Pointer, given: Fields, record: Record, what: str) -> Row:
        row = {}
        for name, value in given.items():
            self._case.require_known((*pointer, name), record.fields, what)
            try:
                row[name] = coerce(value, record[name].type, self._zone)
            except JobflowError as error:
                raise self._case.mistake((*pointer, name), error) from None
        return row

    def replies(self, name: str, node: Node) -> list[Reply]:
        if not node.enabled:
            raise self._refuse(("replace", name), f'"{node.id}" is disabled, so it does nothing.', key=True)
        answers = self._case.spec.replace[name]
        return [self._reply(("replace", name, index), each, node) for index, each in enumerate(answers)]

    def _reply(self, pointer: Pointer, answer: Answer, node: Node) -> Reply:
        action = node.component
        slots = {slot.name: slot.record for slot in action.detail_slots} if isinstance(action, Action) else {}
        keys = ["result", *slots.keys() & {"dictionary"}] if isinstance(action, Action) else ["records"]
        for key in answer.model_fields_set - {*keys, "files", "fail"}:
            message = f'"{node.id}" ({node.type}) cannot be given "{key}".'
            raise self._refuse((*pointer, key), message, f'Use "{keys[0]}".', key=True)
        if not isinstance(action, Action):
            return Reply(answer, [], self._records((*pointer, "records"), answer, node))
        entries = slots.get("dictionary", Record())
        outputs = self._typed((*pointer, "dictionary"), answer.dictionary, entries, "output entry")
        results = [
            self._typed((*pointer, "result", index), each, action.result, "result field")
            | ({"dictionary": outputs} if outputs else {})
            for index, each in enumerate(answer.result or ([{}] if answer.fail else []))
        ]
        return Reply(answer, results, {})

    def _records(self, pointer: Pointer, answer: Answer, node: Node) -> dict[str, list[Row]]:
        given, typed = answer.records, {}
        for name, rows in given.items() if isinstance(given, dict) else [("", given)] if given else []:
            here = (*pointer, name) if name else pointer
            port = self._port(here, node, name, "output")
            record = node.outputs[port]
            typed[port] = [
                record.defaults | self._typed((*here, index), row, record, "field")
                for index, row in enumerate(rows)
            ]
        return typed

    def _port(self, pointer: Pointer, node: Node, text: str, side: str) -> str:
        ports: Ports = getattr(node.component, f"{side}s")
        connected = node.outgoing if side == "output" else node.incoming
        port = ports.resolve(text or "0")
        if port not in connected:
            hint = None if port else did_you_mean(text, connected)
            hint = hint or f"Its {side}s with edges: {', '.join(connected) or 'none'}."
            raise self._refuse(pointer, f'"{node.id}" has no edge at the {side} "{port or text or 0}".', hint)
        assert port
        return port

    def check_calls(self, name: str, node: Node) -> None:
        known = list(settings_of(node.component.Settings))
        if isinstance(node.component, Action) and node.enabled:
            known += ["token", *(slot.name or "" for slot in node.component.argument_slots)]
        calls = self._case.spec.expect.calls[name]
        for index, call in enumerate(calls if isinstance(calls, list) else ()):
            for key in call:
                self._case.require_known(("expect", "calls", name, index, key), known, "setting")

    def edges(self, index: int, node: Node) -> list[Edge]:
        """The edges to watch for one expectation about tokens."""
        expected, pointer = self._case.spec.expect.tokens[index], ("expect", "tokens", index)
        if expected.from_:
            port = self._port((*pointer, "from"), node, expected.from_.partition(":")[2], "output")
            edges, record = node.outgoing[port][:1], node.outputs[port]
            if expected.to:
                edges = [self._edge_to((*pointer, "to"), node.outgoing[port], expected)]
        else:
            port = self._port((*pointer, "to"), node, (expected.to or "").partition(":")[2], "input")
            edges = node.incoming[port]
        if expected.to:
            record = edges[0].target.inputs[edges[0].input]
        for position, row in enumerate(expected.records or ()):
            for name in row:
                self._case.require_known((*pointer, "records", position, name), record.fields, "field")
        return edges

    def _edge_to(self, pointer: Pointer, edges: list[Edge], expected: ExpectedTokens) -> Edge:
        target, _, port = (expected.to or "").partition(":")
        *callers, id = target.split("/")
        for edge in edges if tuple(callers) in ((), watched_address(expected)[:-1]) else ():
            if edge.target.id == id and edge.input == edge.target.component.inputs.resolve(port or "0"):
                return edge
        ends = [f"{edge.target.id}:{edge.input}" for edge in edges]
        hint = f"Its edges lead to: {', '.join(ends)}."
        raise self._refuse(pointer, f'No edge leads from "{expected.from_}" to "{expected.to}".', hint)

    def problems(self, job: Job) -> list[Diagnostic]:
        """All that can be told to be wrong before the job runs."""
        found: list[Diagnostic] = []
        for check in self._checks(job):
            try:
                check()
            except InvalidJob as error:
                found += error.diagnostics
        return found

    def _checks(self, job: Job) -> Iterator[Callable[[], object]]:
        case, spec, interface = self._case, self._case.spec, job.interface
        settable = Record(
            field
            for field in interface.dictionary
            if field.name in interface.inputs or interface.entries[field.name].persistent
        )
        yield partial(self._typed, ("dictionary",), spec.dictionary, settable, "input or persistent entry")
        for name in spec.expect.dictionary:
            yield partial(case.require_known, ("expect", "dictionary", name), interface.entries, "entry")
        for index, each in enumerate(spec.expect.tokens):
            yield partial(self._check_complete, ("expect", "tokens", index), each)
        for pointer, address, check in self.addresses():
            if address != ("",):
                yield partial(self._check_node, job, pointer, address, check)
        yield self._check_files

    def _check_complete(self, pointer: Pointer, expected: ExpectedTokens) -> None:
        if not (expected.from_ or expected.to):
            raise self._refuse(pointer, 'Say where the tokens pass, with "from", "to" or both.')
        if expected.count is None and expected.records is None:
            raise self._refuse(pointer, 'Say what to expect, with "count" or "records".')

    def _check_node(
        self, job: Job, pointer: Pointer, address: Address, check: Callable[[Node], object]
    ) -> None:
        for length in range(1, len(address)):
            if (caller := "/".join(address[:length])) in self._case.spec.replace and pointer[0] != "replace":
                raise self._refuse(pointer, f'"{caller}" is replaced, so nothing inside it runs.')
        if node := self.find(job, pointer, address):
            check(node)

    def _check_files(self) -> None:
        spec = self._case.spec
        files: list[tuple[Pointer, str, str | None]] = [
            *((("files", name), "copy", each.copy_) for name, each in spec.files.items()),
            *(
                (("expect", "files", name), "sameAs", each.same_as)
                for name, each in spec.expect.files.items()
            ),
            *(
                (("replace", id, index, "files", name), "copy", each.copy_)
                for id, answers in spec.replace.items()
                for index, answer in enumerate(answers)
                for name, each in answer.files.items()
            ),
        ]
        for pointer, key, source in files:
            if PurePath(name := str(pointer[-1])).is_absolute() or "\0" in name:
                raise self._refuse(pointer, "This should be a path relative to the project's root.", key=True)
            if source is not None and not os.path.exists(self._case.root / source):
                hint = f"Relative paths start at {self._case.root}."
                raise self._refuse((*pointer, key), f'There is no file "{source}".', hint)
