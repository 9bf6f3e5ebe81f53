"""Users' text in the XML that the engine writes."""

import re

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    """Spell out the characters that XML cannot hold, even escaped."""
    return _FORBIDDEN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
