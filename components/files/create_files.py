from datetime import datetime

from pydantic import Field

from jobflow.api import Results, Step

from .base import FileSettings, InPlaceAction, VerboseSettings
from .operations import as_list, create


class CreateFiles(InPlaceAction):
    """Create empty files or folders. One that exists gets a new time and keeps its content."""

    class Settings(FileSettings, VerboseSettings):
        directory: bool = Field(False, description='Create folders, as a trailing "/" does.')
        make_parent_dirs: bool = Field(False, description="Create the missing folders above.")
        modified_date: datetime | None = Field(
            None, description='The time to set, such as "2025-01-31 23:00:00" in the project\'s time zone.'
        )

    repeatable = True

    def work(self, step: Step[Settings]) -> Results:
        settings = step.settings
        modified = settings.modified_date
        if modified and not modified.tzinfo:
            modified = modified.replace(tzinfo=step.zone)
        places = [step.files.locate(url, settings.connection) for url in as_list(settings.file_url)]
        return self.apply(
            step, places, lambda place: create(place, settings.directory, settings.make_parent_dirs, modified)
        )
