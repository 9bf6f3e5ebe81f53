"""What a component says about itself. The check, the schema, the reference and the designer read it."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from jobflow.model import settings

if TYPE_CHECKING:
    from jobflow.model.check import Check
    from jobflow.model.project import Project

MAX_PORT_NUMBER = 999


class Port(NamedTuple):
    name: str
    description: str = ""
    required: bool = False
    # A port with no number is reached only by name, so it can stand beside any number of others.
    numbered: bool = True
    # An edge into this input may close a cycle, and takes the record of the first input.
    closes_cycle: bool = False


class Ports:
    """One side of a component. With `more`, further ports follow, named by their numbers."""

    def __init__(self, *ports: Port, more: bool = False) -> None:
        self.more = more
        self.by_name = {port.name: port for port in ports}
        self._numbered = [port.name for port in ports if port.numbered]

    def __iter__(self) -> Iterator[Port]:
        return iter(self.by_name.values())

    def resolve(self, text: str) -> str | None:
        """The name of the port that an edge means by a name or a number."""
        if not (text.isascii() and text.isdecimal() and len(text) <= len(str(MAX_PORT_NUMBER))):
            return text if text in self.by_name else None
        number = int(text)
        if number < len(self._numbered):
            return self._numbered[number]
        return str(number) if self.more else None

    def number(self, name: str) -> int | None:
        if name in self._numbered:
            return self._numbered.index(name)
        return int(name) if name.isdecimal() else None

    def in_order(self, names: Iterable[str]) -> list[str]:
        return sorted(names, key=lambda name: (self.number(name) is None, self.number(name) or 0, name))

    def describe(self) -> str:
        return ", ".join([*self.by_name, *(["and further numbers"] if self.more else [])]) or "none"


class Declaration:
    """One instance serves one component of a checked job, in all of that job's runs."""

    Settings: ClassVar[type[settings.Settings]] = settings.Settings
    inputs: ClassVar[Ports] = Ports()
    outputs: ClassVar[Ports] = Ports()
    # Where the palette and the reference list a built-in component, if not under its package.
    family: ClassVar[str | None] = None
    # Rows leave as they came, so a record declared after the component also types the edges before it.
    keeps_record: ClassVar[bool] = False
    # All its inputs are converted to one record, which has the fields of any of them.
    merges_inputs: ClassVar[bool] = False
    # It reads outside data into whatever record it is asked for, also from beyond such components.
    needs_record: ClassVar[bool] = False
    # It has a `controlFile` setting, and a reader that feeds it leaves that file's fields as text.
    judges_text: ClassVar[bool] = False
    # It streams through the job in its `jobURL` or `job` setting, with `jobParameters` and `passParameters`.
    embeds_job: ClassVar[bool] = False
    # In such a job, it stands for the caller's ports on one side: "input" or "output".
    boundary: ClassVar[str | None] = None
    # The output that every token reaches unless the component fails, if there is one.
    sure_output: ClassVar[str | None] = None
    # The CTL settings that it runs on columns where their code allows.
    column_settings: ClassVar[tuple[str, ...]] = ()
    # Any token that reaches it fails the job.
    fails_job: ClassVar[bool] = False

    def referenced(self, project: "Project", settings: Any) -> Any:
        """Code outside the job file that it runs. If that differs at a resume, its steps run again."""
        return None

    def check(self, check: "Check[Any]") -> None:
        """Compile code, report problems and say which record each output carries.

        An output that is given no record carries that of the first input.
        """
