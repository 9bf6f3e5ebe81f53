import hashlib
from typing import Literal

from pydantic import Field

from jobflow.api import Record, Results, Row, Step, StepFailed
from jobflow.storage import Location, StorageError, in_flight

from .base import FILE_RESULT, FileAction, FileSettings
from .formats import pour
from .operations import find


class HashFiles(FileAction):
    """Send a token with the hash of each file, in lower-case hexadecimal."""

    class Settings(FileSettings):
        algorithm: Literal["md5", "sha1", "sha256", "sha512"] = Field(
            "sha256", description="The kind of hash."
        )
        expected_hash: str | None = Field(
            None, description="Fail if a file's hash differs. A line as sha256sum prints it will do."
        )
        allow_empty: bool = Field(False, description="Succeed when a wildcard matches nothing.")

    result = FILE_RESULT + Record.of(
        URL="string", name="string", size="long", algorithm="string", hash="string"
    )
    repeatable = True

    def work(self, step: Step[Settings]) -> Results:
        settings = step.settings
        rows: dict[Location, Row] = {
            file: {"URL": file.url, "path": file.path, "name": file.name, "algorithm": settings.algorithm}
            for file in find(step.files, settings.file_url, settings.connection, settings.allow_empty)
        }

        def measure(file: Location) -> None:
            digest = hashlib.new(settings.algorithm, usedforsecurity=False)
            with file.open_read() as stream:
                size = pour(stream, digest.update, lambda _: step.check_cancelled())
            if size < file.describe().size:
                raise StorageError(f"Cannot hash {file}: only {size} of its bytes arrived.")
            rows[file] |= {"size": size, "hash": digest.hexdigest()}
            _compare(file, digest.hexdigest(), settings.expected_hash)

        return [
            StepFailed(error.message, error.hint, result=row) if error else row | {"result": True}
            for row, error in zip(rows.values(), in_flight(list(rows), measure), strict=True)
        ]


def _compare(file: Location, found: str, expected: str | None) -> None:
    if expected is not None and expected.lower().split()[:1] != [found]:
        raise StorageError(
            f'The hash of {file} is {found}, not "{expected.strip()}".',
            'Check "algorithm", and that all of the file has arrived.',
        )
