from collections.abc import Sequence
from functools import cached_property

from jobflow.storage import Location

from . import formats
from .archives import ArchiveAction, ArchiveSettings, Batch
from .formats import Format
from .operations import Outcome, contains, holds_too_much


class _Compression(Batch):
    verb = "compress"

    @cached_property
    def _named_archive(self) -> Location | None:
        """The target, unless it is a folder."""
        if self.target is None or self.target.trailing_slash:
            return None
        return None if (info := self.target.stat()) and info.is_directory else self.target

    @cached_property
    def _kind(self) -> Format:
        named = self._named_archive and formats.format_of(self._named_archive.name)
        return self.settings.format or named or "gzip"

    def groups(self, sources: list[Location]) -> Sequence[list[Location]]:
        if self._named_archive and self._kind != "gzip":
            # A wildcard may match the archive that an earlier run made.
            if self._named_archive in sources and len(sources) > 1:
                sources.remove(self._named_archive)
                self.plan.sources.remove(self._named_archive)
                del self.owners[self._named_archive]
            return [sources] if sources else []
        return super().groups(sources)

    def make(self, sources: list[Location]) -> list[Outcome]:
        first, kind = sources[0], self._kind
        is_packed = first.describe().is_file and formats.is_named_as(first.name, kind)
        if is_packed and len(sources) == 1:
            return [self.pass_on(first, self.place(first, first.name))]
        archive = self._named_archive if kind != "gzip" else None
        target = archive or self.place(first, first.name + formats.suffix_of(kind))
        contents = {source: self._contents(source, target) for source in sources}
        members: dict[str, Location] = {}
        for source, found in contents.items():
            for each in found:
                name = source.name + each.path.removeprefix(source.path)
                if members.setdefault(name, each) is not each:
                    raise self.refusal(each, f"{members[name]} has the same name", "Compress their folders.")
        newest = max(
            members.values(), key=lambda each: ((at := each.describe().modified) and at.timestamp()) or 0
        )
        if is_wanted := self.ready(newest, target):
            formats.pack(kind, members, target, self.step.zone, self.advance)
            self.consumed.update(contents)
        return [
            Outcome(source, None, target, not is_wanted, sum(each.describe().is_file for each in found))
            for source, found in contents.items()
        ]

    def resume(self, source: Location, result: Location) -> Outcome:
        outcome = super().resume(source, result)
        if source.describe().is_directory:
            self.consumed[source] += self.plan.contents_left(source)
        return outcome

    def _contents(self, source: Location, target: Location) -> list[Location]:
        found = [source]
        if source.describe().is_directory:
            if self._kind == "gzip":
                raise self.refusal(source, "it is a folder", 'Set "format" to "zip" or "tar.gz".')
            if contains(source, target):
                raise self.refusal(source, f"{target} lies inside it")
            if self.settings.replace and holds_too_much(source, self.step.files.locate(".")):
                raise self.refusal(source, '"replace" would delete a top folder or the project')
            found += source.walk()
            if self.settings.replace:
                self.plan.record_contents(source, found)
        for each in found:
            info = each.describe()
            if not info.is_file and (info.is_link or not info.is_directory):
                raise self.refusal(each, "it is a link to a folder, a broken link, a pipe or a device")
        return found


class CompressFiles(ArchiveAction):
    """Compress each file, or put files and folders into the one zip or tar file that the target names."""

    Settings = ArchiveSettings
    batch = _Compression
