"""Finds the record elements of a document while it is parsed, and drops what has been read."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from lxml import etree

from jobflow.api import InputFile, JobflowError

from .xml_paths import XPath
from .xml_values import local_name

CHUNK_BYTES = 1 << 19
_SNIFFED_BYTES = 1024
_BYTES_PER_ELEMENT = 32
# Leave "collect_ids" alone: turning it off makes the parser load external DTDs.
_OPTIONS: dict[str, Any] = {
    "resolve_entities": "internal",
    "no_network": True,
    "load_dtd": False,
    "remove_comments": True,
    "remove_pis": True,
    # It allows texts of over 10 MB. Older versions then also stop refusing entity bombs.
    "huge_tree": etree.LIBXML_VERSION >= (2, 12),
}


class RecordStream:
    """`outward` are the expressions that look outside their record, with whether each needs the whole document."""

    def __init__(self, file: InputFile[Any], records: XPath, outward: Sequence[tuple[XPath, bool]]) -> None:
        self._file, self._records = file, records
        self._options = _OPTIONS | {"encoding": file.settings.charset}
        self._awaited = [path for path, _ in outward if path.child]
        self._kept = {path.child for path in self._awaited}
        self._streams = (
            records.is_plain
            and not self._kept & records.names
            and not any(path.ups is None or needs_all for path, needs_all in outward)
        )
        self._done: set[Any] = set()
        # For a path and an ancestor that is still open: how many values the records got.
        self._promised: dict[tuple[XPath, Any], int] = {}

    def batches(self) -> Iterator[list[Any]]:
        """Each list is emptied when the next is taken."""
        try:
            yield from self._batches()
        except etree.XMLSyntaxError as error:
            raise self._located(error) from None

    def _batches(self) -> Iterator[list[Any]]:
        start, tag = self._start()
        parser: Any = etree.XMLPullParser(("start",), tag=tag, **self._options)
        root, count, held, due = None, 0, 0, CHUNK_BYTES
        for chunk in chain(start, iter(lambda: self._file.stream.read(CHUNK_BYTES), b"")):
            parser.feed(chunk)
            for _, element in parser.read_events():
                root = element if root is None else root
            held += len(chunk)
            if self._streams and root is not None and held >= due:
                ready, edge = self._ready(root)
                count += len(ready)
                yield ready
                ready.clear()
                self._drop_before(root, edge)
                # While much must be kept, looking less often keeps the time linear.
                held, due = 0, max(CHUNK_BYTES, int(root.xpath("count(//*)")) * _BYTES_PER_ELEMENT)
        root = parser.close()
        rest = self._unread(root)
        if not (count or rest):
            self._report_no_match(root)
        yield rest

    def _start(self) -> tuple[list[bytes], str | None]:
        """The first bytes and the root's tag. A parser that reports only this tag is much faster."""
        parser: Any = etree.XMLPullParser(("start",), **self._options)
        chunks = []
        while chunk := self._file.stream.read(_SNIFFED_BYTES):
            chunks.append(chunk)
            parser.feed(chunk)
            for _, element in parser.read_events():
                return chunks, element.tag
        if not chunks:
            raise self._file.error("The file is empty, which no XML document is.", "Fetch it again.")
        return chunks, None

    def _unread(self, root: Any) -> list[Any]:
        self._require_same_answers()
        found = self._records.elements(root)
        return [each for each in found if each not in self._done] if self._done else found

    def _require_same_answers(self) -> None:
        for (path, ancestor), count in self._promised.items():
            if len(path.below(ancestor)) > count:
                self._file.line = ancestor.sourceline
                raise self._file.error(
                    f'"{path.expression}" has a further value in this <{local_name(ancestor.tag)}>, '
                    "after records that were read without it.",
                    f'Write "{path.child}[1]" for the first, or "preceding-sibling::{path.child}[1]" for the nearest.',
                )

    def _ready(self, root: Any) -> tuple[list[Any], Any]:
        """The records that can be read now, and the first element that is still needed."""
        spine = [root]
        while (last := next(reversed(spine[-1]), None)) is not None:
            spine.append(last)
        found, still_open, answers = self._unread(root), set(spine), dict[Any, bool]()
        self._promised = {key: count for key, count in self._promised.items() if key[1] in still_open}
        for index, record in enumerate(found):
            if record in still_open or (self._awaited and self._waits(record, still_open, answers)):
                return found[:index], record
        return found, spine[-1]

    def _waits(self, record: Any, still_open: set[Any], answers: dict[Any, bool]) -> bool:
        """Whether an ancestor's value may be yet to come."""
        for path in self._awaited:
            if (ancestor := path.ancestor(record)) in still_open:
                if (path, ancestor) not in answers:
                    children = ancestor.iterchildren(f"{{*}}{path.child}")
                    answers[path, ancestor] = not path(record) or not still_open.isdisjoint(children)
                if answers[path, ancestor]:
                    return True
        for path in self._awaited:
            if (ancestor := path.ancestor(record)) in still_open and (path, ancestor) not in self._promised:
                self._promised[path, ancestor] = len(path.below(ancestor))
        return False

    def _drop_before(self, root: Any, edge: Any) -> None:
        for element in reversed([edge, *edge.iterancestors()][:-1]):
            parent = element.getparent()
            if self._kept:
                for sibling in list(element.itersiblings(preceding=True)):
                    if local_name(sibling.tag) not in self._kept:
                        parent.remove(sibling)
            else:
                del parent[: parent.index(element)]
            if local_name(element.tag) in self._kept:
                break
        # Records that stay, as part of an ancestor's value, must not be read again.
        if self._kept:
            self._done = set(edge.xpath("preceding::*")).intersection(self._records.elements(root))

    def _report_no_match(self, root: Any) -> None:
        path, settings = self._records.expression, self._file.settings
        if settings.allow_empty or not len(root):
            return
        message = f'No element matches "{path}".'
        if not self._records.is_plain or "[" in path:
            self._file.warn(message)
            return
        above = path.rpartition("/")[0].rstrip("/")
        holders = XPath(above, settings.namespaces).elements(root) if above else []
        if not holders or any(map(len, holders)):
            names = ", ".join(list(dict.fromkeys(local_name(each.tag) for each in root.iter()))[:20])
            hint = 'Correct "records", or set "allowEmpty" if that may happen.'
            raise self._file.error(f"{message} The elements are: {names}.", hint)

    def _located(self, error: Any) -> JobflowError:
        self._file.line = error.lineno
        reason = re.sub(r"\s*, line \d+, column", " at column", error.msg).strip()
        hint = None
        if "amplification" in reason or "loop" in reason:
            reason = "Its entities expand to far more text than the file holds"
        elif reason.startswith("Entity "):
            hint = "Only entities that the document itself spells out are read, never external ones."
        elif "encoding" in reason:
            hint = 'Set "charset" to the file\'s encoding, such as "windows-1252".'
        return self._file.error(f"This cannot be read as XML: {reason}.", hint)
