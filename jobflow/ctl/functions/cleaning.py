"""Cleaning text"""

import re
import unicodedata
from typing import Any

from jobflow.ctl.functions.guards import guarded
from jobflow.ctl.functions.table import function

# Java's white space, which leaves out the no-break spaces.
WHITE_SPACE = (
    " \t\n\v\f\r\x1c\x1d\x1e\x1f\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a"
    "\u2028\u2029\u205f\u3000"
)
_WITHOUT_WHITE_SPACE = str.maketrans("", "", WHITE_SPACE)
_XML_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_XML_ESCAPES = {ord(character): f"&{name};" for name, character in _XML_ENTITIES.items()}


@function("string trim(string text)")
def trim(text: str | None) -> str | None:
    """The text without white space at its ends; no-break spaces stay."""
    return text and text.strip(WHITE_SPACE)


@function("string removeBlankSpace(string text)")
def remove_blank_space(text: str | None) -> str | None:
    """The text without any white space; no-break spaces stay."""
    return text and text.translate(_WITHOUT_WHITE_SPACE)


@function("string normalizeWhitespaces(string text)")
def normalize_whitespaces(text: str | None) -> str | None:
    """The text trimmed, with one space for each run of white space."""
    return text and " ".join(text.split())


@guarded("string properCase(string text, string locale?)", null=None)
def proper_case(text: str, locale: str | None = None) -> str:
    """Each word with a capital first letter and the rest in lower case, alike in every locale."""
    return re.sub(r"\S+", lambda word: word[0].capitalize(), text)


@guarded("string translate(string text, string from, string to)", null=None)
def translate(text: str, sources: str, targets: str) -> str:
    """Each character of `from` changed to its partner in `to`, or deleted if it has none."""
    table: dict[int, str] = {}
    for position, source in enumerate(sources):
        table.setdefault(ord(source), targets[position : position + 1])
    return text.translate(table)


@function("string removeDiacritic(string text)")
def remove_diacritic(text: str | None) -> str | None:
    """The text without accents; letters such as Ł and ø stay."""
    if text is None or text.isascii():
        return text
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)))


@function("string removeNonAscii(string text)")
def remove_non_ascii(text: str | None) -> str | None:
    """Only the ASCII characters."""
    return text and text.encode("ascii", "ignore").decode()


@function("string removeNonPrintable(string text)")
def remove_non_printable(text: str | None) -> str | None:
    """The text without control and format characters, tabs and line breaks included."""
    return text and "".join([each for each in text if unicodedata.category(each)[0] != "C"])


@guarded(
    "string getAlphanumericChars(string text)",
    "string getAlphanumericChars(string text, boolean letters, boolean digits)",
    null=None,
)
def get_alphanumeric_chars(text: str, letters: bool = True, digits: bool = True) -> str:
    """Only the letters and digits, or only one of the two; with neither, the text as it is."""
    if not letters and not digits:
        return text
    return "".join([each for each in text if (letters and each.isalpha()) or (digits and each.isdecimal())])


@guarded("string unicodeNormalize(string text, string form)", null=None)
def unicode_normalize(text: str, form: Any) -> str:
    """The text in the form NFC, NFD, NFKC or NFKD."""
    return unicodedata.normalize(form.upper(), text)


@guarded("boolean isUnicodeNormalized(string text, string form)", null=True)
def is_unicode_normalized(text: str, form: Any) -> bool:
    """Whether the text is in the form NFC, NFD, NFKC or NFKD; true for null."""
    return unicodedata.is_normalized(form.upper(), text)


@function("string escapeXML(string text)")
def escape_xml(text: str | None) -> str | None:
    """The text with XML's five special characters written as entities."""
    return text and text.translate(_XML_ESCAPES)


@guarded("string unescapeXML(string text)", null=None)
def unescape_xml(text: str) -> str:
    """The text with XML's five entities and numeric references turned into characters."""
    return re.sub(r"&(?:(amp|lt|gt|quot|apos)|#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6}));", _referenced, text)


def _referenced(match: re.Match[str]) -> str:
    name, decimal, hexadecimal = match.groups()
    return _XML_ENTITIES[name] if name else chr(int(decimal) if decimal else int(hexadecimal, 16))
