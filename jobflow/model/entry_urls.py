"""`dict:NAME` as a `fileURL`: the file, or the files, that a dictionary entry names."""

from collections.abc import Iterator
from typing import Any

from jobflow.ctl.types import Row
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.check import Check

_SCHEME = "dict:"


def listed(urls: str | list[str] | None) -> list[str]:
    return [urls] if isinstance(urls, str) else urls or []


def entry_name(url: str) -> str | None:
    return url.split(":")[1] if url.startswith(_SCHEME) else None


def check_entry_urls(check: Check[Any]) -> None:
    entries = check.interface.dictionary
    for name in filter(None, map(entry_name, listed(check.settings.file_url))):
        if name not in entries:
            hint = did_you_mean(name, entries.fields) or 'Declare it under "dictionary".'
            check.error(f'There is no dictionary entry "{name}".', hint, setting="fileURL")


def named_urls(urls: str | list[str] | None, dictionary: Row) -> Iterator[str]:
    for url in listed(urls):
        name = entry_name(url)
        value = dictionary.get(name) if name else url
        if name and not (isinstance(value, list) or (value and isinstance(value, str))):
            raise JobflowError(f'The dictionary entry "{name}" names no file.')
        yield from listed(value)
