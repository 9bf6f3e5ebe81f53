from pydantic import Field

from jobflow.api import Results, Step
from jobflow.storage import Location

from .base import FileSettings, InPlaceAction, VerboseSettings
from .consumed import Consumed
from .operations import delete


class DeleteFiles(InPlaceAction):
    """Delete files or folders. A wildcard may match nothing, but a plain path must exist."""

    class Settings(FileSettings, VerboseSettings):
        recursive: bool = Field(False, description="Delete folders with all that they hold.")

    is_destructive = True

    def work(self, step: Step[Settings]) -> Results:
        settings, project = step.settings, step.files.locate(".")

        def remove(location: Location) -> None:
            delete(location, settings.recursive, project)

        found = Consumed(step, settings.file_url, settings.connection, allow_empty=True)
        return self.apply(step, found.sources, remove, found)
