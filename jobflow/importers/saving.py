"""Writes a conversion into a project, without replacing what is there."""

import json
import re
from pathlib import Path
from typing import Any

from jobflow.errors import JobflowError
from jobflow.importers.conversion import Conversion, Json, Origin
from jobflow.model.diagnostics import InvalidJob
from jobflow.model.loader import Loader
from jobflow.model.project import CONFIG_NAME, Project
from jobflow.secret_store import SecretStore

WIDTH = 110


def save(conversion: Conversion, folder: Path, *, overwrite: bool = False) -> list[str]:
    """Gives the files that were written. An existing jobflow.toml is always kept."""
    files = dict(conversion.files)
    if (folder / CONFIG_NAME).exists():
        _declare_in_jobs(conversion, Project(folder))
    else:
        files[CONFIG_NAME] = _config_text(conversion).encode()
    files |= {name: f"{_readable(job, spread=2)}\n".encode() for name, job in conversion.jobs.items()}
    store = SecretStore(folder)
    try:
        files = {name: data for name, data in sorted(files.items()) if _content(folder / name) != data}
        secrets = {name: value for name, value in conversion.secrets.items() if store.get(name) != value}
        taken = [name for name in files if (folder / name).exists()]
        taken += [f"the secret {name}" for name in secrets if name in store.names()]
        if taken and not overwrite:
            message = f'Nothing was written, as "{folder}" already has another version of {", ".join(taken)}.'
            raise JobflowError(message, "Choose another folder, or replace them with --overwrite.")
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    except OSError as error:
        raise JobflowError(f'Cannot write "{error.filename}": {error.strerror}.') from None
    for name, value in secrets.items():
        store.set(name, value)
    return list(files)


def check_saved(conversion: Conversion, folder: Path) -> None:
    """Report what the new jobs' own check finds, such as a CTL function that does not exist here."""
    loader = Loader(Project(folder.resolve()))
    for name in conversion.jobs:
        try:
            found = loader.inspect(loader.project.resolve(name)).problems()
        except InvalidJob as error:
            found = error.diagnostics
        for each in found:
            job = conversion.jobs.get(each.place.file, {})
            is_known = any(one["type"] == "Unconverted" for one in job.get("components", {}).values())
            if each.severity == "error" and not is_known:
                message = f'Component "{each.component}": ' * bool(each.component) + each.message
                conversion.problem(
                    Origin(each.place.file, each.place.line), message, each.hint or "Correct it there."
                )


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _declare_in_jobs(conversion: Conversion, project: Project) -> None:
    if conversion.alerts and not project.config.alerts:
        table = "; ".join(_toml_pairs(conversion.alerts))
        conversion.note(
            Origin(CONFIG_NAME), f"It was kept. To send alerts, add an [alerts] table with: {table}"
        )
    for path, job in conversion.jobs.items():
        parameters = conversion.parameters | job.get("parameters", {})
        for name in parameters.keys() & project.parameters.keys():
            own = parameters[name].get("default") if isinstance(parameters[name], dict) else parameters[name]
            if project.parameters[name].default not in (own, None):
                message = f"{CONFIG_NAME} was kept, and its {name} wins over the imported value."
                conversion.note(Origin(path), message)
        for key, shared, known in (
            ("parameters", conversion.parameters, project.parameters),
            ("connections", conversion.connections, project.connections),
        ):
            if lacking := {name: value for name, value in shared.items() if name not in known}:
                job[key] = lacking | job.get(key, {})


def _config_text(conversion: Conversion) -> str:
    lines = ["# The zone of dates that name none. Set it to that of the old server.", 'timeZone = "UTC"']
    for table, values in (
        ("parameters", conversion.parameters),
        ("connections", conversion.connections),
        ("alerts", conversion.alerts),
    ):
        if values:
            lines += ["", f"[{table}]", *_toml_pairs(values)]
    return "\n".join(lines) + "\n"


def _toml_pairs(values: Json) -> list[str]:
    return [
        f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _compact(key)} = "
        + (f"{{ {', '.join(_toml_pairs(value))} }}" if isinstance(value, dict) else _compact(value))
        for key, value in values.items()
    ]


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _readable(value: Any, depth: int = 0, used: int = 0, spread: int = 0) -> str:
    """JSON in which whatever fits a line has one, apart from the outer `spread` levels."""
    compact = _compact(value)
    if not value or not isinstance(value, dict | list) or (depth >= spread and used + len(compact) < WIDTH):
        return compact
    indent = "  " * (depth + 1)
    starts = [f"{indent}{_compact(key)}: " if isinstance(value, dict) else indent for key in value]
    items = value.values() if isinstance(value, dict) else value
    lines = [
        start + _readable(item, depth + 1, len(start), spread)
        for start, item in zip(starts, items, strict=True)
    ]
    return compact[0] + "\n" + ",\n".join(lines) + "\n" + "  " * depth + compact[-1]
