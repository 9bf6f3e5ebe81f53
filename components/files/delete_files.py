from pydantic import Field

from jobflow.api import Results, Step
from jobflow.storage import Location, in_flight

from .base import FileSettings, InPlaceAction, VerboseSettings
from .operations import delete
from .plans import Plan


class DeleteFiles(InPlaceAction):
    """Delete files or folders. A wildcard may match nothing, but a plain path must exist."""

    class Settings(FileSettings, VerboseSettings):
        recursive: bool = Field(False, description="Delete folders with all that they hold.")

    is_destructive = True
    repeatable = True

    def work(self, step: Step[Settings]) -> Results:
        settings, project = step.settings, step.files.locate(".")
        plan = Plan(step, settings.file_url, settings.connection, allow_empty=True)
        left = [source for source in plan.sources if source not in plan.finished]

        def look(location: Location) -> None:
            location.listed = location.describe()

        def remove(location: Location) -> None:
            delete(location, settings.recursive, project)

        in_flight(left, look)  # A source that cannot be found is reported by its deletion.
        plan.record({source: source for source in left})
        return self.apply(step, plan.sources, remove, plan.finished)
