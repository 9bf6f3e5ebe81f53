"""Which column of a file fills which field."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache

from jobflow.ctl.types import STRING, Field, Record
from jobflow.errors import JobflowError, did_you_mean

MAX_HEADINGS_SHOWN = 30
REMEMBERED_HEADERS = 8


@lru_cache(maxsize=4096)
def fold(heading: str) -> str:
    return re.sub(r"[\s_\ufeff-]+", "", unicodedata.normalize("NFKC", heading).casefold())


def filled(headings: Sequence[object]) -> list[str]:
    """The headings as text. A column without one is called `column3`."""
    texts = ("" if heading is None else str(heading).strip() for heading in headings)
    return [text or f"column{number}" for number, text in enumerate(texts, 1)]


def text_record(headings: Sequence[object]) -> Record:
    """A string field for each column. A heading that CTL could not name becomes the label."""
    labels, fields = filled(headings), dict[str, Field]()
    for label, count in Counter(labels).items():
        if count > 1:
            raise JobflowError(f'{count} columns have the heading "{label}".', "Rename all but one.")
    for number, label in enumerate(labels, 1):
        name = label if label.isidentifier() else re.sub(r"\W+", "_", label).strip("_") or "column"
        name = f"_{name}" if name[0].isdigit() else name
        while name in fields or (name != label and name in labels):
            name += f"_{number}"
        fields[name] = Field(name, STRING, label=None if name == label else label)
    return Record(fields.values())


def _pattern(alias: str) -> re.Pattern[str] | None:
    if len(alias) < 3 or alias[0] != "/" or alias[-1] != "/":
        return None
    try:
        return re.compile(alias[1:-1], re.IGNORECASE)
    except re.error as error:
        raise JobflowError(f'The alias "{alias}" is not a valid regular expression: {error}.') from None


class Headings:
    """Finds fields among headings: by label, else by name, else by alias."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._aliases = {field.name: [(each, _pattern(each)) for each in field.aliases] for field in record}
        self._namesakes = Counter(fold(field.label or field.name) for field in record)
        aliases = [each for listed in self._aliases.values() for each in listed]
        self._has_patterns = any(pattern for _, pattern in aliases)
        self._known = {*self._namesakes, *map(fold, record.fields), *(fold(alias) for alias, _ in aliases)}
        self._remembered = lru_cache(REMEMBERED_HEADERS)(self._candidates)

    def candidates(self, headings: Sequence[str]) -> dict[str, list[int]]:
        """The columns that answer to each field that has any. Do not change the result."""
        return self._remembered(tuple(headings))

    def _candidates(self, headings: Sequence[str]) -> dict[str, list[int]]:
        by_fold: dict[str, list[int]] = {}
        for index, heading in enumerate(headings):
            by_fold.setdefault(fold(heading), []).append(index)
        # The search for a header asks about many rows of data.
        if self._known.isdisjoint(by_fold) and not self._has_patterns:
            return {}

        def by_label(field: Field) -> list[int]:
            label = field.label or field.name
            similar = by_fold.get(fold(label), [])
            return [at for at in similar if self._namesakes[fold(label)] == 1 or headings[at] == label]

        def by_name(field: Field) -> list[int]:
            return by_fold.get(fold(field.name), [])

        def by_alias(field: Field) -> Iterator[int]:
            for alias, pattern in self._aliases[field.name]:
                if pattern:
                    yield from (at for at, heading in enumerate(headings) if pattern.search(heading))
                else:
                    yield from by_fold.get(fold(alias), ())

        found: dict[str, list[int]] = {}
        ways: list[Callable[[Field], list[int] | Iterator[int]]] = [by_label, by_name, by_alias]
        for way in ways:
            taken = {index for indexes in found.values() for index in indexes}
            for field in self._record:
                if field.name not in found and (indexes := sorted(set(way(field)) - taken)):
                    found[field.name] = indexes
        return found

    def match(
        self, headings: Sequence[str], *, may_lack: bool, may_exceed: bool, given: Container[str] = ()
    ) -> dict[str, int]:
        found = self.candidates(headings)
        for name, indexes in found.items():
            if len(indexes) > 1:
                columns = " and ".join(f'{index + 1} ("{headings[index]}")' for index in indexes[:5])
                raise JobflowError(f'Columns {columns} all match the field "{name}".', "Rename all but one.")
        taken = {indexes[0] for indexes in found.values()}
        spare = [heading for index, heading in enumerate(headings) if index not in taken]
        absent = (field for field in self._record if field.name not in found and field.name not in given)
        missing = [field for field in absent if field.default is None]
        if missing and not may_lack:
            labels = [field.label or field.name for field in missing]
            hint = did_you_mean(labels[0], spare[:1000]) or ""
            raise JobflowError(
                f"There is no column {_listed(labels)}. The columns are {_listed(headings)}.",
                f'{hint} Give the field "aliases" or a "default", or set "allowMissingColumns".'.lstrip(),
            )
        if spare and not may_exceed:
            raise JobflowError(
                f"The column {_listed(spare)} was not in the file that the fields were taken from.",
                "Declare a record on the reader's edge, or read the files one at a time in a child job.",
            )
        return {name: indexes[0] for name, indexes in found.items()}


def _listed(headings: Sequence[str]) -> str:
    from jobflow.ctl.text.display import quoted

    shown = ", ".join(map(quoted, headings[:MAX_HEADINGS_SHOWN]))
    return shown + (", ..." if len(headings) > MAX_HEADINGS_SHOWN else "")
