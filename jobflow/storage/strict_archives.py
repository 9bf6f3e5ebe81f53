"""Opens zip and tar files so that damage is an error, where the standard library gives fewer entries."""

import tarfile
import zipfile
from typing import IO, Any, Self

_MAX_TAR_HEADER = 1 << 20


class StrictHeader(tarfile.TarInfo):
    """The library takes a missing or damaged header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from error

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.size < 0 or (self.size > _MAX_TAR_HEADER and not self.isreg()):
            raise tarfile.ReadError("a header has an impossible size")
        return super()._proc_member(archive)  # type: ignore[misc]


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """The library drops the entries after a damaged length in the directory, and never counts them."""
    archive = zipfile.ZipFile(file)
    stated = zipfile._EndRecData(file)[zipfile._ECD_ENTRIES_TOTAL]  # type: ignore[attr-defined]
    # Without ZIP64 the count has 16 bits, which some programs let wrap and others fill.
    if stated != 0xFFFF and (stated - len(archive.infolist())) % 0x10000:
        raise zipfile.BadZipFile(f"{len(archive.infolist())} of its {stated} entries can be read")
    return archive
