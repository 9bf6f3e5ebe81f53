"""Java regular expressions, translated for the `regex` package.

Java's flags mean something else there, so the translation applies them itself, atom by atom.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, TypeVar

from jobflow.ctl.environment import CtlError
from jobflow.ctl.text.display import quoted

if TYPE_CHECKING:
    from regex import Match, Pattern

# The `regex` package unrolls counted repeats, so their total decides the memory a pattern takes.
MAX_REPEATS = 100_000
MAX_SECONDS = 10
# So many matches past that limit fail a component, even if it has a port for bad records.
MAX_RUNAWAYS = 10
# A long text gets another second for this many characters.
CHARACTERS_PER_SECOND = 100_000

Result = TypeVar("Result")

_LINE_ENDS = r"\n\r\x85\u2028\u2029"
_ASCII_SETS = {"d": "0-9", "w": "a-zA-Z0-9_", "s": r" \t-\r"}
_BLANK_SETS = {"h": r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000", "v": r"\n-\r\x85\u2028\u2029"}
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_POSIX_SETS = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "ASCII": r"\x00-\x7f",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": r" \t",
    "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9a-fA-F",
    "Space": r" \t-\r",
}
_JAVA_SETS = {
    "javaLowerCase": r"\p{Lowercase}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\p{Nd}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaSpaceChar": r"\p{Z}",
    "javaWhitespace": r"\t-\r\x1c-\x20\u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000",
}


class RunawayRegex(CtlError):
    """A match that passed the time limit."""


class Regex:
    """A compiled pattern, each use of which has a time limit."""

    def __init__(self, source: str, compiled: "Pattern[str]") -> None:
        self._source, self._compiled = source, compiled
        self.groups, self.groupindex = compiled.groups, compiled.groupindex

    def match(self, text: str) -> "Match[str] | None":
        return self._in_time(self._compiled.match, text)

    def fullmatch(self, text: str) -> "Match[str] | None":
        return self._in_time(self._compiled.fullmatch, text)

    def search(self, text: str) -> "Match[str] | None":
        return self._in_time(self._compiled.search, text)

    def matches(self, text: str) -> "list[Match[str]]":
        return self._in_time(lambda text, **limit: list(self._compiled.finditer(text, **limit)), text)

    def sub(self, template: str, text: str) -> str:
        return self._in_time(partial(self._compiled.sub, template), text)

    def _in_time(self, use: Callable[..., Result], text: str) -> Result:
        seconds = MAX_SECONDS + len(text) // CHARACTERS_PER_SECOND
        try:
            # The package counts the processor time of all threads, so a match must not wait for its turn.
            return use(text, timeout=seconds, concurrent=False)
        except TimeoutError:
            raise RunawayRegex(
                f"The regular expression {quoted(self._source)} passed its limit of {seconds} seconds "
                f"on a text of {len(text):,} characters.",
                "Look for a repeated part that can match one text in several ways, as (a|aa)+ can.",
            ) from None


@lru_cache(maxsize=512)
def compile_regex(pattern: str) -> Regex:
    import regex

    if pattern is None:
        raise CtlError("The regular expression is null.")
    try:
        return Regex(pattern, regex.compile(_Translator(pattern).translate(), regex.VERSION1))
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise CtlError(
            f"{quoted(pattern)} is not a valid regular expression: {getattr(reason, 'msg', reason)}.",
            "To match a special character as it is, put a backslash before it.",
        ) from None


def _escaped(character: str) -> str:
    return character if character.isalnum() else f"\\U{ord(character):08x}"


class _Translator:
    def __init__(self, pattern: str) -> None:
        self.source = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", self.unquote, pattern)
        self.position = 0
        self.flags: set[str] = set()
        self.groups = 0

    @staticmethod
    def unquote(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else "".join(f"\\x{{{ord(each):x}}}" for each in match[1])

    def take(self, expected: str) -> re.Match[str] | None:
        match = re.compile(expected, re.DOTALL | re.ASCII).match(self.source, self.position)
        if match:
            self.position = match.end()
        return match

    def more(self) -> bool:
        if "x" in self.flags:
            self.take(r"(?:\s|#[^\n]*)+")
        return self.position < len(self.source)

    def translate(self) -> str:
        text, _ = self.sequence()
        if self.more():
            raise ValueError('a ")" has no "("')
        return text

    def sequence(self) -> tuple[str, int]:
        """The translation up to the next ")", and how many parts it has once its repeats are written out."""
        parts, total = [], 0
        while self.more() and self.source[self.position] != ")":
            text, repeats = self.group() if self.take(r"\(") else (self.atom(), 1)
            if self.more() and (quantifier := self.take(r"(?:[*+?]|\{(\d+)(?:,\d*)?\})[?+]?")):
                if text in ("", "|"):
                    raise ValueError(f'"{quantifier[0]}" has nothing to repeat')
                text += quantifier[0]
                repeats *= max(int(quantifier[1] or 1), 1)
            total += repeats
            parts.append(text)
        if total > MAX_REPEATS:
            raise ValueError(f"it asks for more than {MAX_REPEATS:,} repeats")
        return "".join(parts), max(total, 1)

    def group(self) -> tuple[str, int]:
        outer_flags = self.flags
        if switch := self.take(r"\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])"):
            self.flags = (self.flags | set(switch[1])) - set(switch[2] or "")
            if switch[3] == ")":
                return "", 1
            opening = "?:"
        elif special := self.take(r"\?(?:<?[=!]|>)"):
            opening = special[0]
        else:
            name = self.take(r"\?<[a-zA-Z][a-zA-Z0-9]*>")
            opening = name[0] if name else ""
            self.groups += 1
        text, repeats = self.sequence()
        if not self.take(r"\)"):
            raise ValueError('a "(" is not closed')
        self.flags = outer_flags
        return f"({opening}{text})", repeats

    def atom(self) -> str:
        if dangling := self.take(r"[*+?{]"):
            raise ValueError(f'"{dangling[0]}" has nothing to repeat')
        if self.take(r"\|"):
            return "|"
        if special := self.take(r"[.^$]|\\[AbBGRXzZ]"):
            return self.special(special[0][-1])
        if reference := self.take(r"\\([1-9])|\\k<(\w+)>"):
            return self.back_reference(reference[1] or reference[2])
        text = self.character_class() if self.take(r"\[") else self.named_set()
        if text is None:
            character = self.character()
            text = f"[{self.span(character, character)}]" if "i" in self.flags else _escaped(character)
        return f"(?i-f:{text})" if "i" in self.flags and self.flags & {"u", "U"} else text

    def back_reference(self, group: str) -> str:
        while group.isdigit() and (digit := self.take(r"\d")):
            if int(group + digit[0]) > self.groups:
                self.position -= 1
                break
            group += digit[0]
        return f"(?i-f:\\g<{group}>)" if "i" in self.flags else f"\\g<{group}>"

    def special(self, symbol: str) -> str:
        unix = "d" in self.flags
        ends = r"\n" if unix else _LINE_ENDS
        outside_crlf = "" if unix else r"(?!(?<=\r)\n)"
        if symbol == ".":
            return "(?s:.)" if "s" in self.flags else f"[^{ends}]"
        if symbol == "^":
            return rf"(?:(?<![^{ends}]){outside_crlf}(?!\Z))" if "m" in self.flags else r"(?:\A)"
        if symbol == "$" and "m" in self.flags:
            return f"(?:{outside_crlf}(?![^{ends}]))"
        if symbol in "$Z":
            return r"(?=\n?\Z)" if unix else rf"(?:{outside_crlf}(?=(?:\r\n|[{ends}])?\Z))"
        if symbol in "bB" and "U" not in self.flags:
            word = f"[{_ASCII_SETS['w']}]"
            boundary = f"(?<={word})(?!{word})|(?<!{word})(?={word})"
            return f"(?:{boundary})" if symbol == "b" else f"(?!{boundary})"
        return r"(?:\Z)" if symbol == "z" else f"(?:\\{symbol})"

    def character_class(self) -> str:
        negation = "^" if self.take(r"\^") else ""
        operands = [""]
        while self.more():
            if any(operands) and self.take(r"\]"):
                return f"[{negation}{'&&'.join(f'[{each}]' for each in operands if each)}]"
            if self.take("&&"):
                operands.append("")
            elif self.take(r"\["):
                operands[-1] += self.character_class()
            else:
                operands[-1] += self.named_set() or self.character_range()
        raise ValueError('a "[" is not closed')

    def character_range(self) -> str:
        first = self.character()
        return self.span(first, self.character() if self.take(r"-(?=[^\[\]])") else first)

    def span(self, first: str, last: str) -> str:
        if last < first:
            raise ValueError(f'the range "{first}-{last}" runs backwards')
        text = _escaped(first) if first == last else f"{_escaped(first)}-{_escaped(last)}"
        if "i" in self.flags:
            for low, high in ((max(first, "a"), min(last, "z")), (max(first, "A"), min(last, "Z"))):
                if low <= high:
                    text += f"{low}-{high}".swapcase()
        return text

    def named_set(self) -> str | None:
        match = self.take(r"\\([dDwWsShHvV])|\\([pP])(?:\{([\w =-]+)\}|(\w))")
        if match is None:
            return None
        letter = (match[1] or match[2]).lower()
        if letter == "p":
            members = self.property_members(match[3] or match[4])
        elif letter in _BLANK_SETS:
            members = _BLANK_SETS[letter]
        else:
            members = f"\\{letter}" if "U" in self.flags else _ASCII_SETS[letter]
        return f"[{members}]" if letter == match[0][1] else f"[^{members}]"

    def property_members(self, name: str) -> str:
        if "i" in self.flags:
            name = {"Lower": "Alpha", "Upper": "Alpha", "Ll": "LC", "Lu": "LC"}.get(name, name)
        if name in _POSIX_SETS and "U" not in self.flags:
            return _POSIX_SETS[name]
        return _JAVA_SETS.get(name) or f"\\p{{{name.removeprefix('Is')}}}"

    def character(self) -> str:
        if plain := self.take(r"([^\\])|\\([^a-zA-Z0-9])"):
            return plain[1] or plain[2]
        if control := self.take(r"\\([tnrfae])|\\c(.)"):
            return _CONTROLS[control[1]] if control[1] else chr(ord(control[2]) ^ 64)
        if pair := self.take(r"\\u([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w)"):
            return bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be")
        if code := self.take(r"\\x([0-9a-fA-F]{2})|\\u([0-9a-fA-F]{4})|\\x\{([0-9a-fA-F]+)\}"):
            return chr(int(code[1] or code[2] or code[3], 16))
        if octal := self.take(r"\\0([0-3][0-7]{2}|[0-7]{1,2})"):
            return chr(int(octal[1], 8))
        raise ValueError(f'"{self.source[self.position : self.position + 2]}" is no known escape')
