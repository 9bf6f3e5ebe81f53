"""A project: the folder that relative paths start from, and its jobflow.toml."""

import importlib
import json
import os
import re
from contextlib import suppress
from datetime import UTC, timezone, tzinfo
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from jobflow.ctl.text import zones
from jobflow.errors import JobflowError, did_you_mean
from jobflow.model.diagnostics import Diagnostic, InvalidJob, Place, Refused
from jobflow.model.document import Pointer, read_text
from jobflow.model.jobfile import Connection, Parameter
from jobflow.model.settings import Duration, Executor, Mistake, Settings, Size, check_executor, validate

CONFIG_NAME = "jobflow.toml"


class Profile(Settings):
    parameters: dict[str, Parameter] = Field({}, description="Values that every job can read.")
    connections: dict[str, Connection] = Field({}, description="Connections that every job can name.")
    executor: Executor | None = Field(None, description="Where child jobs run, unless a component says.")
    # Checked by jobflow.model.alerts, which a project without alerts never imports.
    alerts: dict[str, Any] = Field({}, description="Whom to tell of runs that go wrong.")


def _job_folder(text: str) -> str:
    path = PurePosixPath(text)
    fixed = path.parent if path.name == "**" else path
    if path.is_absolute() or re.search(r"[*?\\]|(^|/)\.[^/]|\.json$", str(fixed)):
        raise ValueError(
            'Name a folder of the project that is not hidden, as in "jobs". "jobs/**" takes in those below it'
        )
    return str(path)


class ServerConfig(Settings):
    max_runs: int = Field(4, ge=1, description="How many runs `jobflow serve` keeps going at once.")
    job_folders: list[Annotated[str, AfterValidator(_job_folder)]] = Field(
        ["jobs"],
        description='The folders, beside the root, whose jobs triggers and operators may start. "jobs/**" '
        "takes in those below it. Whoever can write to one can run code.",
    )


class DaskConfig(Settings):
    ca_file: str = Field(description="The authority that signed the cluster's certificates.")
    cert_file: str = Field(description="This client's certificate.")
    key_file: str | None = Field(None, description="Its key, if that is not in the same file.")


class Config(Profile):
    time_zone: str = Field("UTC", description="The zone of dates that name none, such as Europe/Prague.")
    retention: Duration | None = Field(
        None, description='Prune runs that are older than this, such as "90d".'
    )
    memory_limit: Size | None = Field(None, description="The default memoryLimit of all components.")
    server: ServerConfig | None = Field(None, description="Settings of `jobflow serve`.")
    dask: DaskConfig | None = Field(None, description="Certificates for a tls:// executor.")
    profiles: dict[str, Profile] = Field({}, description="Overrides, picked with --profile.")

    @property
    def has_alerts(self) -> bool:
        return any(each.alerts for each in (self, *self.profiles.values()))

    @field_validator("retention", mode="before")
    @classmethod
    def _has_a_unit(cls, value: object) -> object:
        # A bare number would be milliseconds, and would wipe the history.
        if str(value).strip().isdigit():
            raise ValueError(f'Give a unit, as in "{value}d"')
        return value


def _misplaced_settings(config: Config) -> list[Mistake]:
    """A line added at the end of the file falls into the last table, where it would be silently ignored."""
    hint = "Move it above the first [table]."
    return [
        Mistake((table, name), "bad-value", f'"{name}" has no effect under [{table}].', hint)
        for table in ("parameters", "connections")
        for name in ("timeZone", "memoryLimit", "executor")
        if name in getattr(config, table)
    ]


def find_zone(name: str) -> tzinfo:
    """As in CTL, but not "GMT+2": databases and Polars get the zone's name, and PostgreSQL turns that sign round."""
    with suppress(JobflowError):
        if (zone := zones.find_zone(name)) is UTC or not isinstance(zone, timezone):
            return zone
    from zoneinfo import available_timezones

    hint = None if re.search(r"[+-]\d", name) else did_you_mean(name, available_timezones())
    raise JobflowError(f'There is no time zone "{name}".', hint or 'Use a name such as "Europe/Prague".')


class Project:
    def __init__(self, root: Path, profile: str | None = None) -> None:
        self.root = root
        # Where its job files and Python modules are. Only on a worker is that not the root.
        self.code_root = root
        self.profile = profile
        self.home = Path(os.environ.get("JOBFLOW_HOME") or root / ".jobflow").absolute()
        self._text = ""
        self._has_exposed_modules = False
        # With no file there is nothing to validate, and building the validator takes milliseconds.
        self.config = self._read_config() if (root / CONFIG_NAME).is_file() else Config.model_construct()
        try:
            self.zone = find_zone(self.config.time_zone)
        except JobflowError as error:
            problem = Diagnostic(self.place(("timeZone",)), "bad-value", error.message, error.hint)
            raise InvalidJob([problem]) from None
        self.parameters = dict(self.config.parameters)
        self.connections = dict(self.config.connections)
        self.executor = self.config.executor or "inline"
        if profile is not None:
            self._apply_profile(profile)

    @classmethod
    def around(cls, folder: Path, profile: str | None = None) -> "Project":
        """The nearest project at or above `folder`, or else `folder` itself."""
        folder = folder.resolve()
        root = next((each for each in (folder, *folder.parents) if (each / CONFIG_NAME).is_file()), folder)
        return cls(root, profile)

    def _read_config(self) -> Config:
        import tomllib

        try:
            self._text = read_text(self.root / CONFIG_NAME, CONFIG_NAME)
            raw = tomllib.loads(self._text)
        except (tomllib.TOMLDecodeError, JobflowError, RecursionError) as error:
            at = re.search(r" \(at line (\d+), column (\d+)\)", str(error))
            place = Place(CONFIG_NAME, *(map(int, at.groups()) if at else ()))
            message = f"This is not valid TOML: {str(error).replace(at[0], '') if at else error}"
            raise InvalidJob([Diagnostic(place, "bad-toml", message, self._syntax_hint(place))]) from None
        config, mistakes = validate(Config, raw)
        mistakes += _misplaced_settings(config)
        if config.has_alerts:
            from jobflow.model.alerts import alert_mistakes

            mistakes += alert_mistakes(config)
        if mistakes:
            raise InvalidJob([Diagnostic(self.place(pointer), *rest) for pointer, *rest in mistakes])  # type: ignore[arg-type]
        return config

    def _syntax_hint(self, place: Place) -> str | None:
        rest = "".join(self._text.split("\n")[place.line - 1 : place.line]).rstrip("\r")[place.column - 1 :]
        if rest and not rest[0].isprintable():
            return f"Retype the invisible character U+{ord(rest[0]):04X} there as a space or a line end."
        return 'Text goes in straight quotes, as in NAME = "text".' if rest and place.column > 1 else None

    def _apply_profile(self, name: str) -> None:
        profiles = self.config.profiles
        if name not in profiles:
            hint = did_you_mean(name, profiles) or f"Add [profiles.{name}] to it."
            raise Refused(f'{CONFIG_NAME} has no profile "{name}".', hint)
        self.connections |= profiles[name].connections
        self.executor = profiles[name].executor or self.executor
        for key, spec in profiles[name].parameters.items():
            given = spec.model_dump(exclude_unset=True)
            self.parameters[key] = self.parameters.get(key, spec).model_copy(update=given)

    def choose_executor(self, executor: str | None) -> None:
        try:
            self.executor = check_executor(executor or self.executor)
        except ValueError as error:
            raise Refused(f"{error}.") from None

    def forget_text(self) -> None:
        self._text = ""

    @property
    def working_folder(self) -> Path:
        """Where scripts start."""
        return self.root

    def code_path(self, path: Path) -> Path:
        """Where to read a job file, or a file of code that a job names."""
        return path

    def read_code(self, path: Path) -> str:
        return read_text(self.code_path(path), self.name_of(path))

    def place(self, pointer: Pointer) -> Place:
        """Where a key of jobflow.toml is written. tomllib keeps no positions, so this searches."""
        text = re.sub(r"(?m)(^|[ \t])#.*", lambda comment: " " * len(comment[0]), self._text)
        start = end = 0
        for part in pointer:
            if match := re.compile(rf"(?<![\w-]){re.escape(str(part))}(?=[\"']?\s*[=.\]])").search(text, end):
                start, end = match.span()
        return Place.at(CONFIG_NAME, self._text, start, end)._replace(text="")

    def resolve(self, path: str | Path) -> Path:
        return Path(os.path.normpath(self.root / path))

    def may_read(self, path: Path) -> bool:
        """Whether a check may look into a file. The designer's stays inside the project."""
        return True

    def name_of(self, path: Path) -> str:
        """A file's name in messages and in the journal."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)

    @property
    def server(self) -> ServerConfig:
        return self.config.server or ServerConfig.model_construct()

    def is_job_folder(self, folder: Path) -> bool:
        """Whether the server trusts the jobs there. The root always is one, as it holds jobflow.toml."""
        if not folder.is_relative_to(self.root):
            return False
        folder = folder.relative_to(self.root)
        return not folder.parts or any(
            folder.is_relative_to(each.parent) if each.name == "**" else folder == each
            for each in map(Path, self.server.job_folders)
        )

    def job_folder_hint(self, folder: Path) -> str:
        if not folder.is_relative_to(self.root):
            return "Move it into the project."
        listed = json.dumps([*self.server.job_folders, self.name_of(folder)], ensure_ascii=False)
        return (
            "If it is your job and nobody delivers files there, "
            f"set jobFolders = {listed} under [server] in {CONFIG_NAME}."
        )

    @property
    def scope(self) -> str:
        """What tells its records from those of other projects that share one JOBFLOW_HOME."""
        return "" if self.home.is_relative_to(self.root) else str(self.root)

    def key_of(self, name: str) -> str:
        """A name that stays unique if several projects share one JOBFLOW_HOME."""
        return str(self.root / name) if self.scope else name

    @property
    def module_folders(self) -> tuple[Path, Path]:
        return self.code_root, self.code_root / "lib"

    def import_module(self, name: str) -> ModuleType:
        """Import an installed module, or else one of the root or of lib/."""
        from jobflow.model import modules

        # A worker's threads and tasks may belong to different projects.
        with modules.guard:
            if not (self._has_exposed_modules and modules.is_exposed(self.module_folders)):
                modules.expose(self.module_folders)
                self._has_exposed_modules = True
            return importlib.import_module(name)


def locate_job(path: Path, profile: str | None = None) -> tuple[Project, Path]:
    """The project of a job that the user names, and the job's path as that project spells it."""
    path = path.absolute().parent.resolve() / path.name
    return Project.around(path.parent, profile), path
