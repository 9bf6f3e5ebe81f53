"""Users' text, made fit for where it goes."""

import re

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def storable(text: str) -> str:
    """Spell out the lone surrogates that stand for undecodable bytes, which UTF-8 cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def xml_text(text: str) -> str:
    """Spell out the characters that XML cannot hold, even escaped."""
    return _FORBIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
