"""Job text for those who may not edit it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jobflow.errors import JobflowError
from jobflow.masking import MASK, Masker
from jobflow.model import templates
from jobflow.model.diagnostics import InvalidJob
from jobflow.model.document import Document
from jobflow.model.project import Project
from jobflow.model.registry import Registry
from jobflow.model.settings import settings_of
from jobflow.server.checks import loading
from jobflow.server.errors import HttpError

_SECRET_KEY = re.compile(
    r"(?i)(pass(word|phrase|wd)|secret(_?access)?(_?key)?|token|authorization|api[_-]?key)$"
)
_IN_CREDENTIALS = re.compile(rf"(?:://[^\s/:]*:|(?i:password)=)\$\{{({templates.NAME})\}}")


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects(item)


class Redaction:
    """Goes by the JSON alone, so that it also covers the parts of a job that do not pass the check."""

    def __init__(self, project: Project, text: str) -> None:
        try:
            document = Document("", text)
        except InvalidJob:
            message = "This file is not valid JSON, so its passwords cannot be hidden."
            raise HttpError(422, message, "An admin can open and repair it.") from None
        self._document = document
        self._masker = Masker()
        self._masker.notice(text)
        self._registry = Registry(project)
        self._hidden: set[tuple[int, str]] = set()
        self._secure = {name for name, each in project.parameters.items() if each.secure}
        self._secure.update(_IN_CREDENTIALS.findall(text))
        self._find_settings(document.value)
        self._find_parameters(document.value)
        self._find_entries(document.value)

    def _hide(self, holder: dict[str, Any], key: str) -> None:
        value = holder.get(key)
        self._secure.update(match["name"] for _, match in templates.references(value))
        if isinstance(value, str):
            if not templates.REFERENCE.sub("", value):
                return
            self._masker.add(key, value)
        if value is not None and not isinstance(value, bool):
            self._hidden.add((id(holder), key))

    def _password_settings(self, type_name: object) -> list[str]:
        if isinstance(type_name, str) and type_name in self._registry.names():
            with loading, suppress(JobflowError):
                settings = settings_of(self._registry.load(type_name).Settings)
                return [name for name, each in settings.items() if each.role == "password"]
        return []

    def _find_settings(self, job: Any) -> None:
        # In these, a key such as "token" names a field, and its value is a type.
        declarations = [each.get(key) for each in _objects(job) for key in ("records", "dictionary")]
        spared = {id(each) for each in _objects(declarations)}
        for holder in _objects(job):
            if id(holder) not in spared:
                named = [
                    key
                    for key, value in holder.items()
                    if _SECRET_KEY.search(key) and isinstance(value, str | int)
                ]
                for key in (*named, *self._password_settings(holder.get("type"))):
                    self._hide(holder, key)

    def _find_parameters(self, job: Any) -> None:
        tables = [each["parameters"] for each in _objects(job) if isinstance(each.get("parameters"), dict)]
        known = -1
        # A secure default may be made of other parameters.
        while known != len(self._secure):
            known = len(self._secure)
            for table in tables:
                for name, spec in table.items():
                    if not isinstance(spec, dict):
                        if name in self._secure:
                            self._hide(table, name)
                    elif name in self._secure or spec.get("secure") or _SECRET_KEY.search(name):
                        self._secure.add(name)
                        self._hide(spec, "default")

    def _find_entries(self, job: Any) -> None:
        for table in (
            each["dictionary"] for each in _objects(job) if isinstance(each.get("dictionary"), dict)
        ):
            for name, spec in table.items():
                if isinstance(spec, dict) and _SECRET_KEY.search(name):
                    self._hide(spec, "default")

    def is_secure(self, parameter: str) -> bool:
        return parameter in self._secure or bool(_SECRET_KEY.search(parameter))

    def mask(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {
                key: MASK if (id(value), key) in self._hidden else self.mask(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        return self._masker.mask(value) if isinstance(value, str) else value

    def text(self) -> str:
        """The text as it is, unless there is something to hide."""
        document = self._document
        masked = self.mask(document.value)
        if masked == document.value and not document.problems:
            return document.text
        return json.dumps(masked, indent=2, ensure_ascii=False) + "\n"
