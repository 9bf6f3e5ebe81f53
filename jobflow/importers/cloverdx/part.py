"""A node or a declaration while it is converted. It knows which attributes have been used."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from jobflow.importers.cloverdx.code import CTL_COMMENT, CTL_STRING, convert_ctl, convert_sql
from jobflow.importers.cloverdx.graph import Link, Node
from jobflow.importers.cloverdx.metadata import Metadata
from jobflow.importers.cloverdx.parameters import PASSWORD_NAME, REFERENCE
from jobflow.importers.cloverdx.sources import (
    Element,
    Unsupported,
    is_true,
    parse_xml,
    refuse_back_quotes,
    unescape,
)
from jobflow.importers.conversion import Finding, Json, Origin, as_lines

if TYPE_CHECKING:
    from jobflow.importers.cloverdx.job import JobImport

# These have no effect on what any component does.
_HARMLESS = re.compile(r"gui.*|id|type|enabled|allocation|passThrough(In|Out)putPort|debug(In|Out)put")
_REWRITE = "Rewrite it in CTL2, or as a PythonTransform."


class Part:
    def __init__(self, job: "JobImport", attributes: dict[str, str], origin: Origin, title: str) -> None:
        self.job, self.parameters, self.attributes = job, job.parameters, attributes
        self.origin, self.title = origin, title
        self.problems: list[Finding] = []
        self._used: set[str] = set()

    def problem(self, message: str, todo: str | None) -> None:
        todo = todo or "Correct it, and import again."
        self.problems.append(self.job.out.problem(self.origin, f"{self.title}: {message}", todo))

    def note(self, message: str) -> None:
        self.job.out.note(self.origin, f"{self.title}: {message}")

    def ignore(self, *names: str) -> None:
        """Declare that these attributes do not affect results."""
        self._used.update(names)

    def expect(self, **harmless: str) -> None:
        """Declare that these attributes do not affect results if they match these patterns."""
        for name, pattern in harmless.items():
            if re.fullmatch(pattern, self.peek(name), re.IGNORECASE):
                self.fixed(name)

    def report_unused(self) -> None:
        for name in self.attributes:
            if name not in self._used and not _HARMLESS.fullmatch(name) and self.peek(name):
                shown = name if PASSWORD_NAME.search(name) else f"{name}={self.attributes[name][:40]!r}"
                todo = "Get its effect in another way, or remove it from the old job if it has none."
                self.problem(f"The attribute {shown} has no counterpart.", todo)

    def raw(self, name: str) -> str:
        self._used.add(name)
        return self.attributes.get(name, "")

    def _plain(self, name: str) -> str:
        refuse_back_quotes(self.raw(name), f"The attribute {name}")
        return self.raw(name)

    def peek(self, name: str) -> str:
        """Its text with the default parameters, without using it."""
        return self.parameters.resolve(self.attributes.get(name, "")).strip()

    def text(self, name: str) -> str | None:
        """For a setting that may hold parameters."""
        kept = self.parameters.keep(self._plain(name), self.origin)
        return self.job.out.hide_passwords(self.origin, unescape(kept)) or None

    def fixed(self, name: str, default: str = "") -> str:
        """With its parameters resolved, for what decides the shape of the new job."""
        return unescape(self.parameters.freeze(self._plain(name))) or default

    def flag(self, name: str, default: bool = False) -> bool:
        return is_true(self.fixed(name, str(default)))

    def number(self, name: str, default: int = 0) -> int:
        text = self.fixed(name, str(default)).strip()
        if not re.fullmatch(r"-?\d+", text):
            raise Unsupported(f'{name}="{text}" is not a whole number.', "Correct it.")
        return int(text)

    def value(self, name: str, *, may_be_null: bool = False) -> Any:
        """For a number, a boolean or a word, which may be a parameter."""
        is_open = REFERENCE.fullmatch(self.raw(name)) if may_be_null else None
        self.parameters.optional.update([is_open[1]] if is_open else [])
        text = ((self.text(name) if self.peek(name) or is_open else self.fixed(name)) or "").strip()
        if re.fullmatch(r"-?\d+", text):
            return int(text)
        return {"true": True, "false": False, "": None}.get(text.lower(), text)

    def values(self, *names: str) -> Json:
        return {name: self.value(name) for name in names}

    def texts(self, *names: str) -> Json:
        return {name: self.text(name) for name in names}

    def names(self, name: str) -> list[str]:
        """A list of fields, without any sort orders."""
        listed = re.split(r"[;:|,]", re.sub(r"\(\w\)|[\s$]", "", self.fixed(name)))
        return list(filter(None, listed))

    def password(self, name: str) -> str | None:
        self.parameters.passwords.update(REFERENCE.findall(self.raw(name)))
        text = self.text(name)
        if not text or REFERENCE.search(text):
            return text
        is_encrypted = text.startswith("enc#") or self.flag("passwordEncrypted")
        label = f"{self.attributes.get('name') or self.attributes.get('id')}_PASSWORD"
        return self.job.out.secret(self.origin, label, None if is_encrypted else text)

    def urls(self, name: str) -> Any:
        """One URL, or a list of them."""
        resolved = self.peek(name)
        is_plain = ";" not in resolved and not resolved.startswith(("file:", "port:", "dict:"))
        text = self.text(name) if is_plain else self.job.out.hide_passwords(self.origin, self.fixed(name))
        if scheme := re.search(r"\b(sandbox|az-blob|hdfs|smb2?|dict|port):|^-$", resolved):
            raise Unsupported(
                f'A URL with "{scheme[0]}" cannot be used here.', "Use a path, or SFTP, FTP, S3 or HTTP."
            )
        urls = [re.sub(r"^file:(?!/)", "", each.strip()) for each in (text or "").split(";") if each.strip()]
        return urls if len(urls) > 1 else next(iter(urls), None)

    def file_text(self, name: str, charset: str = "charset") -> str:
        """The content of the file that an attribute names."""
        sources = self.job.sources
        data = sources.read(sources.name(self.fixed(name)))
        try:
            return data.decode(self.fixed(charset, self.job.charset)).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise Unsupported(f"The file of {name} cannot be decoded: {error}.", "Set its charset.") from None

    def xml(self, name: str, url: str = "") -> Element | None:
        text = self.file_text(url) if self.peek(url) else self.raw(name)
        self.ignore(name)
        return parse_xml(self.parameters.freeze(text), f"The attribute {name}") if text.strip() else None

    def ctl_text(self, name: str, stem: str = "") -> str:
        """The code in an attribute, or in the file that its URL variant names."""
        stem = stem or name
        self.ignore("charset", "sourceCharset")
        if java := self.fixed(f"{stem}Class"):
            raise Unsupported(f"It runs the Java class {java}.", _REWRITE)
        written = self.raw(name)
        written = written if written.strip() or not self.peek(f"{stem}URL") else self.file_text(f"{stem}URL")
        return self.convert_ctl(written, name)

    def convert_ctl(self, written: str, name: str) -> str:
        code = convert_ctl(written, self.parameters, self.origin)
        bare = re.sub(f"{CTL_COMMENT}|{CTL_STRING}", "", code)
        if re.search(r"\bclass\s+\w+\s+(extends|implements)\b", bare):
            raise Unsupported(f"The attribute {name} is Java.", _REWRITE)
        if re.match(r"\s*//#(TL|CTL1)", code) or re.search(r"\bfunction\s+\w+\s*\(|\$\w+\s*:=", bare):
            raise Unsupported(f"The attribute {name} is CTL1.", "Convert it to CTL2, and import again.")
        self.job.bring_imports(code)
        return self.job.out.hide_passwords(self.origin, code)

    def ctl(self, name: str, stem: str = "") -> Any:
        code = self.ctl_text(name, stem)
        return as_lines(code) if code.strip() else None

    def sql(self) -> str:
        written = self.raw("sqlQuery") or self.raw("SQLCode") or self.raw("dbSQL")
        written = self.file_text("url") if self.peek("url") else written
        return convert_sql(written, self.parameters, self.origin).strip()


class NodePart(Part):
    """What a converter gets. It gives the component, and may put others around it."""

    def __init__(self, job: "JobImport", node: Node) -> None:
        super().__init__(job, node.attributes, node.origin, f'Component "{node.id}"')
        self.node, self.id, self.type = node, node.id, node.type
        self.inputs, self.outputs = node.inputs, node.outputs

    def metadata(self, link: Link | None) -> Metadata:
        if link is None or link.metadata is None:
            raise Unsupported(
                "An edge that it needs is missing, or has no metadata.", "Add it, and import again."
            )
        return link.metadata

    def add(self, suffix: str, component: Json) -> str:
        return self.job.add(f"{self.id}_{suffix}", component, self.node.phase)

    def map_before(self, link: Link, lines: Iterable[str], gives: Metadata | None) -> Link:
        """Put a Map into an edge that enters this node. Gives the new edge, from the Map."""
        id = self.add("prepare", {"type": "Map", "transform": as_lines("\n".join(lines))})
        added = self.job.link(id, 0, link.target, link.input, gives)
        link.target, link.input = id, 0
        return added

    def map_after(self, link: Link, lines: Iterable[str], takes: Metadata | None) -> Link:
        """Put a Map into an edge that leaves this node. Gives the new edge, to the Map."""
        id = self.add("finish", {"type": "Map", "transform": as_lines("\n".join(lines))})
        added = self.job.link(link.source, link.output, id, 0, takes)
        link.source, link.output, link.is_declared = id, 0, True
        return added
