"""Bytes and hashes"""

import binascii
import codecs
from functools import lru_cache

from jobflow.ctl.functions.guards import guarded, overloads

_NOT_CHARSETS = ("unicode-escape", "raw-unicode-escape", "idna", "punycode", "undefined")


@lru_cache(maxsize=64)
def codec_of(charset: str) -> str:
    try:
        name = codecs.lookup(charset).name
        if name not in _NOT_CHARSETS and "a".encode(name):
            return name
    except LookupError:
        pass
    raise ValueError('there is no such character set; try "UTF-8" or "windows-1252"')


@guarded("byte str2byte(string text, string charset, boolean replace?)", null=None)
def str2byte(text: str, charset: str, replace: bool = False) -> bytes:
    """The text in a character set; a character that the set lacks fails, or with `replace` becomes `?`."""
    codec = codec_of(charset)
    mark = codecs.BOM_UTF16_BE if codec == "utf-16" and text else b""
    codec += "-be" if codec in ("utf-16", "utf-32") else ""
    try:
        return mark + text.encode(codec, "replace" if replace else "strict")
    except UnicodeEncodeError as error:
        raise ValueError(f"{charset} has no character U+{ord(text[error.start]):04X}") from None


@guarded("string byte2str(byte bytes, string charset, boolean replace?)", null=None)
def byte2str(data: bytes, charset: str, replace: bool = False) -> str:
    """The text that the bytes spell; an invalid byte fails, or with `replace` becomes U+FFFD."""
    codec = codec_of(charset)
    marks = (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE, codecs.BOM_UTF32_BE)
    if codec in ("utf-16", "utf-32") and not data.startswith(marks):
        codec += "-be"
    try:
        return data.decode(codec, "replace" if replace else "strict")
    except UnicodeDecodeError as error:
        raise ValueError(f"the byte at position {error.start} is not valid in {charset}") from None


@guarded("string byte2hex(byte bytes)", null=None)
def byte2hex(data: bytes) -> str:
    """Two lower-case hexadecimal digits for each byte."""
    return data.hex()


@guarded("byte hex2byte(string text)", null=None)
def hex2byte(text: str) -> bytes:
    """The bytes that pairs of hexadecimal digits spell."""
    try:
        return bytes.fromhex(text)
    except ValueError:
        raise ValueError("the text is not pairs of hexadecimal digits") from None


@guarded("string byte2base64(byte bytes, boolean wrap?)", null=None)
def byte2base64(data: bytes, wrap: bool = True) -> str:
    """The bytes in Base64, in lines of 76 characters unless `wrap` is false."""
    text = binascii.b2a_base64(data, newline=False).decode()
    return "\n".join([text[start : start + 76] for start in range(0, len(text), 76)]) if wrap else text


@guarded("byte base64byte(string text)", null=None)
def base64byte(text: str) -> bytes:
    """The bytes that Base64 text spells; white space and missing padding are allowed."""
    digits = "".join(text.split()).rstrip("=")
    try:
        return binascii.a2b_base64(digits + "=" * (-len(digits) % 4), strict_mode=True)
    except ValueError:
        raise ValueError("the text is not Base64") from None


@guarded("integer byteAt(byte bytes, integer position)")
def byte_at(data: bytes, position: int) -> int:
    """The byte at a position, from 0 to 255; fails for null."""
    if not 0 <= position < len(data):
        raise ValueError(f"there are {len(data)} bytes, counted from 0")
    return data[position]


def _enter_hash(name: str, algorithm: str, title: str) -> None:
    def digest(value: str | bytes) -> bytes:
        import hashlib

        data = value.encode() if isinstance(value, str) else value
        return hashlib.new(algorithm, data, usedforsecurity=False).digest()

    def hex_digest(value: str | bytes) -> str:
        return digest(value).hex()

    digest.__doc__ = f"The {title} hash of bytes, or of text in UTF-8; fails for null."
    hex_digest.__doc__ = f"The {title} hash in hexadecimal digits; fails for null."
    guarded(*overloads(f"byte {name}(@ value)", "string byte"))(digest)
    guarded(*overloads(f"string {name}HexString(@ value)", "string byte"))(hex_digest)


_enter_hash("md5", "md5", "MD5")
_enter_hash("sha", "sha1", "SHA-1")
_enter_hash("sha1", "sha1", "SHA-1")
_enter_hash("sha256", "sha256", "SHA-256")
