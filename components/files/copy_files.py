from pydantic import Field

from jobflow.api import Results, Step, Url
from jobflow.storage import copy_file, move_file

from .base import SourceSettings, TransferAction
from .transfers import Rules


class TargetSettings(SourceSettings):
    target_url: Url = Field(description="The new name, or the folder to put the sources in.")


class CopyFiles(TransferAction):
    """Copy files or folders between any two places. Each file gets its name only when it is whole."""

    class Settings(TargetSettings):
        recursive: bool = Field(False, description="Copy folders with all that they hold.")

    repeatable = True

    def work(self, step: Step[Settings]) -> Results:
        return self.transfer(step, Rules(copy_file, "copy", recursive=step.settings.recursive))


class MoveFiles(TransferAction):
    """Move or rename files or folders. A source is deleted only once its target is whole."""

    Settings = TargetSettings
    is_destructive = True
    repeatable = True

    def work(self, step: Step[TargetSettings]) -> Results:
        return self.transfer(step, Rules(move_file, "move", recursive=True, moving=True))
