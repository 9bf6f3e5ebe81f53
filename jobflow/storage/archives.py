"""URLs of compressed files."""

import re
from typing import NamedTuple

from jobflow.errors import JobflowError


class Url(NamedTuple):
    """`packing` is "gzip", "zip" or None, and `entry` a name inside the zip file."""

    file: str
    packing: str | None = None
    entry: str = ""


def unwrap(url: str) -> Url:
    """Read `gzip:(x)` and `zip:(x)!name`."""
    if not url.startswith(("gzip:(", "zip:(")):
        return Url(url)
    match = re.fullmatch(r"(gzip):\((.+)\)|(zip):\((.+?)\)(?:[!#]/?(.+))?", url)
    if not match or (match[2] or match[4]).startswith(("gzip:(", "zip:(")):
        hint = "Write gzip:(FILE) or zip:(FILE)!NAME, and not one inside another."
        raise JobflowError("This is not a valid archive URL.", hint)
    return Url(match[2] or match[4], match[1] or match[3], match[5] or "")


def packing_of(name: str) -> str | None:
    return {"gz": "gzip", "gzip": "gzip", "zip": "zip"}.get(
        name.rpartition(".")[2].lower() if "." in name else ""
    )
