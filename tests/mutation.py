"""Seeded damage to text, for the tests that no input may break a parser."""

import os
import re
from contextlib import contextmanager

# A larger number makes a longer search.
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))

_TOKEN = re.compile(r"""(?s)"[^"\n]*"|\$?\w+|\s+|.""")
_ODD = [
    *"\"'`\\/()[]{}<>$%#;:,.=-*?|\n\t\0 é²٣😀",
    *(
        "",
        "0",
        "-1",
        "2147483648",
        "9" * 30,
        "1e999",
        "null",
        "true",
        "${",
        "${X}",
        "${secret:X}",
        '""',
        "../",
    ),
]


def damaged(text, chance, others=()):
    """Tokens and lines dropped, doubled, or swapped for odd ones or for those of the `others`."""
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        split = _TOKEN.findall if chance.random() < 0.8 else lambda each: each.splitlines(keepends=True)
        parts, donors = split(text) or [""], split(chance.choice([text, *others])) or [""]
        at = chance.randrange(len(parts))
        alike = [each for each in donors if each[:1].isalpha() == parts[at][:1].isalpha()] or donors
        odd = chance.choice(_ODD)
        parts[at] = chance.choice(["", parts[at] * 2, odd, parts[at] + odd, *chance.choices(alike, k=3)])
        text = "".join(parts)
    return text


@contextmanager
def showing(text):
    """A failure says which input caused it."""
    try:
        yield
    except Exception as error:
        error.add_note(str(text))
        raise
