"""An ETLp application: its root, its env.conf, and the sections that are to be converted."""

import re
from pathlib import Path

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Conversion, Origin, literal
from jobflow.importers.etlp.syntax import Block, parse

ENVIRONMENT = "env.conf"
MAIL_SERVER = "localhost"


class Application:
    def __init__(self, source: Path) -> None:
        if source.name == ENVIRONMENT:
            raise JobflowError(f"{ENVIRONMENT} holds no job.", "Import a job file; this one is read with it.")
        self.conversion = Conversion()
        beside = source.parent.resolve()
        folder = next((each for each in (beside, beside.parent) if each.name == "conf"), None)
        self._folder = folder or beside
        self.root = folder.parent if folder else self._folder
        self._files: dict[Path, Block] = {}
        self._names: dict[Block, str] = {}
        self.pending: list[tuple[str, Block]] = []
        path = self._folder / ENVIRONMENT
        self.environment = parse(path) if path.is_file() else Block("env", Origin(ENVIRONMENT))
        self._convert_alerts()
        self._take_up(source.resolve())

    def _take_up(self, source: Path) -> None:
        self._files[source] = top = parse(source)
        if not top.blocks:
            raise JobflowError(
                f"{source.name} has no section.", "An ETLp job is a block such as <load>...</load>."
            )
        for value in top.values:
            self.conversion.note(
                value.origin, f'"{value.key}" is outside every section, where ETLp ignores it.'
            )
        for block in top.blocks:
            if first := next((each for each in self._names if each.name == block.name), None):
                message = f"{block.origin}: <{block.name}> is already on line {first.origin.line}."
                raise JobflowError(message, "Rename or remove one.")
            self.job_name(block)

    def job_name(self, section: Block) -> str:
        """The file that a section becomes. Asking for it has the section converted."""
        if section not in self._names:
            stem = re.sub(r"[^\w.-]+", "_", section.name).strip(".")
            while f"{stem}.json".lower() in (each.lower() for each in self._names.values()):
                stem = f"{Path(section.origin.file).stem}-{stem}"
            self._names[section] = f"{stem}.json"
            self.pending.append((self._names[section], section))
        return self._names[section]

    def section(self, call: str) -> Block:
        """The one that "CONFIG SECTION" names."""
        config, _, name = " ".join(call.split()).partition(" ")
        path = (self._folder / f"{config.removesuffix('.conf')}.conf").resolve()
        if path not in self._files:
            self._files[path] = parse(path)
        for block in self._files[path].blocks:
            if block.name == name:
                return block
        raise JobflowError(f'{path.name} has no section "{name}".')

    def _convert_alerts(self) -> None:
        environment = self.environment
        admin, sender = environment.find("admin_email"), environment.text("email_sender")
        if admin and admin.text and sender:
            mail = {"to": admin.text, "from": sender, "smtpServer": MAIL_SERVER}
            label = environment.text("environment")
            self.conversion.alerts = literal(({"environment": label} if label else {}) | {"mail": mail})
            message = (
                f"Alerts go through the mail server on {MAIL_SERVER}. Another can be set under [alerts]."
            )
            self.conversion.note(admin.origin, message)
