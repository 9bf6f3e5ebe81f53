import tarfile
from typing import Any, Self

MAX_HEADER_BYTES = 1 << 20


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
        if self.size < 0 or (self.size > MAX_HEADER_BYTES and not self.isreg()):
            raise tarfile.ReadError("a header has an impossible size")
        return super()._proc_member(archive)  # type: ignore[misc]
