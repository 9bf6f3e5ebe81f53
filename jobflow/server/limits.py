"""What an operator may start, and with which values. Editing is running code, so neither may amount to editing."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from jobflow.model import templates
from jobflow.model.job import Job
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.model.values import to_json, to_text
from jobflow.server.errors import HttpError
from jobflow.server.job_files import JobFiles
from jobflow.server.reach import Reached, follow
from jobflow.storage import urls

_PICK_CODE = ("scriptURL", "interpreter", "function", "workingDirectory")
_WORD = re.compile(r"\w[\w-]*")
_PATH_TO_INTERNALS = re.compile(
    r"(?i)(^|[/:])(\.\.|\.jobflow|\.git|\.ssh|\.env|jobflow\.toml)($|/)|\.(py|pth)$"
)
_LOADED_SUFFIXES = (".py", ".pyc", ".pth", ".so", ".toml")
_NOT_DATA = "An operator's values may not hold \"..\", or name the project's code, settings or state."


def is_open(job: Job, name: str) -> bool:
    """A value that jobflow.toml sets is the admin's, unless the job itself declares the parameter."""
    parameter = job.interface.parameters[name]
    return name in job.spec.parameters or parameter.default is None or parameter.secure


def require_job_folder(project: Project, name: str) -> None:
    """Any other file may be a delivery. Even a check imports the modules that it names."""
    if not project.is_job_folder(folder := project.resolve(name).parent):
        message = f"Only an admin may start or check {name}, as it is not in a job folder."
        raise HttpError(403, message, project.job_folder_hint(folder))


def check_operator_values(
    project: Project,
    files: JobFiles,
    job: Job,
    parameters: Mapping[str, Any],
    dictionary: Mapping[str, Any],
    own: tuple[Mapping[str, Any], Mapping[str, Any]] = ({}, {}),
) -> None:
    """`own` are the parameters and entries that the run has anyway: its trigger's, or its last attempt's."""
    interface, given, kept = job.interface, {}, _by_reference(*own)
    for name, value in interface.accept_parameters(parameters, complete=False).items():
        if not is_open(job, name):
            hint = 'Declare it under the job\'s "parameters" to let operators set it.'
            raise HttpError(403, f'Only an admin may set "{name}", which comes from {CONFIG_NAME}.', hint)
        if to_text(value) == to_text(interface.parameters[name].default):
            kept[name] = value
        else:
            given[name] = value
    given = _by_reference(given, interface.accept_entries(dictionary))
    judge, job_names = _Judge(project, files, job, given), set[str]()
    for reached in follow(project, job, kept, given):
        judge.setting(reached)
        job_names.update(reached.names if reached.role == "job" else ())
    for name in given.keys() - job_names:
        judge.value(name, to_json(given[name]))


def _by_reference(parameters: Mapping[str, Any], entries: Mapping[str, Any]) -> dict[str, Any]:
    return {**parameters, **{templates.ENTRY_PREFIX + name: value for name, value in entries.items()}}


def _refusal(name: str, hint: str) -> HttpError:
    return HttpError(
        403, f'Only an admin may give "{name.removeprefix(templates.ENTRY_PREFIX)}" that value.', hint
    )


class _Judge:
    def __init__(self, project: Project, files: JobFiles, job: Job, given: Mapping[str, Any]) -> None:
        self._project, self._files, self._given = project, files, given
        self._family_folders = {member.path.parent for member in job.family()}

    def setting(self, reached: Reached) -> None:
        """Judges what a setting comes to, however the values were put together."""
        if reached.text in reached.usual:
            return
        if reached.role == "job":
            hint = self._fault_as_job(reached)
        elif reached.setting in _PICK_CODE:
            hint = self._fault_as_code(reached)
        else:
            hint = self._fault_as_data(reached) if reached.role == "url" else None
        if hint:
            raise _refusal(reached.names[0], hint)

    def _fault_as_job(self, reached: Reached) -> str | None:
        path = self._project.resolve(reached.text)
        if path.suffix == ".json" and self._project.is_job_folder(path.parent):
            return None
        return (
            f"It picks a job, which must be a .json file in the root or in the jobFolders of {CONFIG_NAME}."
        )

    def _fault_as_code(self, reached: Reached) -> str | None:
        start = reached.start.removeprefix("file:").removeprefix(str(self._project.root))
        if _WORD.search(start) and all(_WORD.fullmatch(to_text(self._given[name])) for name in reached.names):
            return None
        return (
            f'It picks the code that runs, through "{reached.setting}". An operator may give one word, '
            'and only where the job writes the start, as in "scripts/${NAME}.sh".'
        )

    def _local(self, url: str) -> Path | None:
        if (scheme := urls.scheme_of(url)) not in (None, "file"):
            return None
        return self._project.resolve(urls.decode(urls.file_url_path(url)) if scheme else url)

    def _fault_as_data(self, reached: Reached) -> str | None:
        path = self._local(reached.text) if reached.text else None
        if path is None or (reached.is_remote and not urls.scheme_of(reached.text)):
            return None
        usual = filter(None, map(self._local, reached.usual))
        folders = [each if os.path.isdir(each) else each.parent for each in usual]
        folders += filter(None, (self._project.root, self._local(reached.start.rpartition("/")[0])))
        below = [path.relative_to(folder).parts for folder in folders if path.is_relative_to(folder)]
        if not below:
            return (
                "An operator's path must lie in the project, in the folder of the default, "
                'or in one that the job writes before it, as in "/srv/in/${FILE}".'
            )
        parts = min(below, key=len)
        is_wide = any(re.search(r"[*?]", part) for part in parts[:-1]) and self._holds_code(path, len(parts))
        is_hidden = any(part.startswith(".") for part in parts)
        return _NOT_DATA if is_wide or is_hidden or self._would_be_code(path) else None

    def _holds_code(self, path: Path, levels_up: int) -> bool:
        folder = path.parents[levels_up - 1]
        return self._project.root.is_relative_to(folder) or self._has_jobs(folder)

    def _has_jobs(self, folder: Path) -> bool:
        return folder in self._family_folders or self._project.is_job_folder(folder)

    def _would_be_code(self, path: Path) -> bool:
        """Whether writing there could add to what runs, or change it."""
        # In lower case too, since some file systems take "JOBS" for "jobs".
        root, suffix = self._project.root, path.suffix.lower()
        spellings = {path, root / self._project.name_of(path).lower()}
        may_be_job = suffix == ".json" or bool(re.search(r"[*?]", suffix or path.name))
        return (path.is_relative_to(root) and suffix in _LOADED_SUFFIXES) or any(
            self._has_jobs(each)
            or (may_be_job and self._has_jobs(each.parent))
            or each.is_relative_to(root / "lib")
            or self._is_code(str(each))
            for each in spellings
        )

    def _is_code(self, path: str) -> bool:
        name = self._files.relative(path)
        with suppress(HttpError):
            is_json = PurePosixPath(name).suffix == ".json"
            return os.path.isfile(self._files.job(name) if is_json else self._files.locate(name))
        return False

    def value(self, name: str, value: Any) -> None:
        """A mapping can carry any value into a path, where it cannot be followed. So this is a rule of thumb."""
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self.value(name, item)
        elif isinstance(value, str):
            for text in {value, unquote(value)}:
                if _PATH_TO_INTERNALS.search(text) or self._is_code(text.removeprefix("file:")):
                    raise _refusal(name, _NOT_DATA)
