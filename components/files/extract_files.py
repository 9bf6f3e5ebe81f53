from pydantic import Field

from jobflow.api import Size
from jobflow.storage import Location

from . import formats
from .archives import ArchiveAction, ArchiveSettings, Batch
from .formats import Format
from .operations import Outcome
from .unpacking import Archive

_OTHER_FORMATS = (".7z", ".bz2", ".lz4", ".rar", ".tbz2", ".txz", ".xz", ".zst")


class _Extraction(Batch):
    verb = "extract"

    def make(self, sources: list[Location]) -> list[Outcome]:
        (source,) = sources
        if not source.describe().is_file:
            raise self.refusal(source, "it is not a file", 'Name a folder\'s files, as in "folder/*".')
        kind = self._kind_of(source)
        if kind is None:
            is_folder = self.target and self.settings.format not in (None, "gzip")
            target = self._folder(source) / source.name if is_folder else self.place(source, source.name)
            return [self.pass_on(source, target)]
        archive = Archive(source, kind, self.settings.max_size, self.settings.max_entries, self.advance)
        if kind != "gzip":
            return [self._unpack(source, archive)]
        target = self.place(source, formats.gunzipped_name(source.name))
        if is_wanted := self.ready(source, target):
            archive.gunzip(target)
        return [Outcome(source, result=target, skipped=not is_wanted)]

    def _kind_of(self, source: Location) -> Format | None:
        """None for a file that is not packed."""
        given: Format | None = self.settings.format
        named = formats.format_of(source.name)
        if given and (named or formats.starts_as(source, given)):
            return given
        if source.name.lower().endswith(_OTHER_FORMATS):
            raise self.refusal(source, "the formats are gzip, zip, tar and tar.gz", "Use ExecuteScript.")
        return named

    def _folder(self, source: Location) -> Location:
        folder = self.target or source.parent
        if self.target:
            folder.mkdir(parents=self.settings.make_parent_dirs)
        return folder

    def _unpack(self, source: Location, archive: Archive) -> Outcome:
        folder = self.target or source.parent
        with archive.opened() as file:
            paths = archive.survey(file)
            places = {parts: folder / "/".join(parts) for parts in paths}
            for parts, place in places.items():
                if (old := place.stat()) and (old.is_link or old.is_file != paths[parts]):
                    what = "link" if old.is_link else "file" if old.is_file else "folder"
                    raise self.refusal(source, f"the {what} {place} is in the way")
            files = [parts for parts, is_file in paths.items() if is_file]
            wanted = {parts for parts in files if self.claim(source, places[parts])}
            self._folder(source)
            for parts, is_file in paths.items():
                if not is_file:
                    places[parts].mkdir()
            for entry in archive.entries(file):
                if entry.open and entry.parts in wanted:
                    with places[entry.parts].open_write(permissions=entry.permissions) as sink:
                        archive.pour(entry.open(), sink.write)
        # While `overwrite` keeps any entry out, the archive is its only copy.
        if len(wanted) == len(files):
            self.consumed[source] = [source]
        result = places[files[0]] if len(files) == 1 else folder
        return Outcome(source, None, result, bool(files) and not wanted, len(wanted))


class ExtractFiles(ArchiveAction):
    """Unpack gzip, zip and tar files. A damaged or unsafe archive fails before anything is written."""

    class Settings(ArchiveSettings):
        max_size: Size = Field(
            "100GB", validate_default=True, description="The most that one archive may unpack to."
        )
        max_entries: int = Field(1_000_000, ge=1, description="The most files and folders in one archive.")

    batch = _Extraction
