"""Which files a writer's URL stands for: archives, counters and partition tags."""

import re
import unicodedata
from collections.abc import Collection
from hashlib import sha256
from typing import NamedTuple

from jobflow.storage import Location
from jobflow.storage.archives import EXTENSIONS, Url

Key = tuple[str | None, ...]

MAX_TAG_BYTES = 120


class Target(NamedTuple):
    location: Location
    packing: str | None
    entry: str

    def __str__(self) -> str:
        return f"{self.location}!{self.entry}" if self.entry else str(self.location)


class Names:
    """The target for each partition tag (`#`) and file number (`$`)."""

    def __init__(self, url: Url, location: Location, extension: str, marks: Collection[str]) -> None:
        self._location, self._marks, self._extension = location, marks, extension
        self._packing = url.packing
        self._name, self._entry = location.name, url.entry
        folder = location.parent.name
        # Only a "#" that the user wrote counts, not one in the project's own path.
        self._folder = folder if "#" in marks and "#" in folder and f"{folder}/" in url.file else ""
        for mark, filler in (("#", "-#"), ("$", "-$$$$$")):
            written = self._name + self._entry + (self._folder if mark == "#" else "")
            if mark in marks and mark not in written:
                extensions = EXTENSIONS.search(self._name)
                at = extensions.start() if extensions else 0
                self._name = self._name[:at] + filler + self._name[at:]

    def target(self, tag: str | int, number: int) -> Target:
        def fill(match: re.Match[str]) -> str:
            if match[0][0] not in self._marks:
                return match[0]
            value = tag if match[0][0] == "#" else number
            return value if isinstance(value, str) else str(value).zfill(len(match[0]))

        name, entry = (re.sub(r"#+|\$+", fill, each) for each in (self._name, self._entry))
        location = self._location
        if self._marks:
            folder = location.parent
            location = (folder.parent / re.sub("#+", fill, self._folder) if self._folder else folder) / name
        if self._packing == "zip" and not entry:
            entry = re.sub(r"(?i)\.zip$", "", name)
            entry += "" if "." in entry else self._extension
        return Target(location, self._packing, entry)


def key_tags(keys: Collection[Key]) -> dict[Key, str]:
    """A different piece of a file name for each key, also where names ignore case."""
    tags, taken = {}, set()
    for key, tag in sorted(((key, _tag(key)) for key in keys), key=lambda pair: pair[1]):
        folded = unicodedata.normalize("NFKD", tag).casefold()
        if folded in taken or len(tag.encode()) > MAX_TAG_BYTES:
            start = tag.encode()[: MAX_TAG_BYTES - 17].decode(errors="ignore")
            tag = f"{start}~{sha256(tag.encode()).hexdigest()[:16]}"
        taken.add(folded)
        tags[key] = tag
    return tags


def _tag(key: Key) -> str:
    unsafe = r"[^\w.-]|^[.-]|\.$" + ("|_" if len(key) > 1 else "")
    return "_".join("~null" if part is None else re.sub(unsafe, _escaped, part) or "~empty" for part in key)


def _escaped(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))
