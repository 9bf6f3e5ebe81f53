"""URLs of compressed files."""

import re
from typing import NamedTuple

from jobflow.errors import JobflowError

EXTENSIONS = re.compile(
    r"(?i)(?<=.)(?:\.(?!(?:gz|gzip|zip)$)(?P<content>\w+))?(?:\.(?P<packing>gz|gzip|zip))?$"
)


class Url(NamedTuple):
    """`packing` is "gzip", "zip" or None, and `entry` a name inside the zip file."""

    file: str
    packing: str | None = None
    entry: str = ""

    @property
    def extension(self) -> str:
        """That of the content, in lower case: "csv" for `a.CSV.gz`."""
        found = EXTENSIONS.search(self.entry or _without_options(self.file))
        return (found["content"] or "").lower() if found else ""


def unwrap(url: str) -> Url:
    """Read `gzip:(x)` and `zip:(x)!name`. Otherwise the extension gives the packing."""
    if not url.startswith(("gzip:(", "zip:(")):
        return Url(url, packing_of(_without_options(url)))
    match = re.fullmatch(r"(gzip):\((.+)\)|(zip):\((.+?)\)(?:[!#]/?(.+))?", url)
    if not match or (match[2] or match[4]).startswith(("gzip:(", "zip:(")):
        hint = "Write gzip:(FILE) or zip:(FILE)!NAME, and not one inside another."
        raise JobflowError("This is not a valid archive URL.", hint)
    return Url(match[2] or match[4], match[1] or match[3], match[5] or "")


def packing_of(name: str) -> str | None:
    found = EXTENSIONS.search(name)
    packing = found and found["packing"]
    return ("zip" if packing.lower() == "zip" else "gzip") if packing else None


def _without_options(url: str) -> str:
    return re.sub(r"\?\w+=.*", "", url) if "://" in url else url
