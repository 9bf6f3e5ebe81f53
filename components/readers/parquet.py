from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

from jobflow import api
from jobflow.api import Fault, InputFile, Record, Table

ROWS_PER_TABLE = 131_072


@contextmanager
def _opened(file: InputFile[Any], path: Path, int96_unit: str = "us") -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    options = {"page_checksum_verification": True, "pre_buffer": False, "buffer_size": 1 << 20}
    try:
        with ParquetFile(path, coerce_int96_timestamp_unit=int96_unit, **options) as opened:
            yield opened
    except (pa.ArrowException, OSError) as error:
        raise file.error(f"This cannot be read as Parquet: {str(error).strip().rstrip('.')}.") from None


class ParquetReader(api.Reader):
    """Read records from Parquet files. Without a declared record, the file's schema gives one."""

    suffixes = (".parquet",)
    Settings = api.ReaderSettings

    def discover(self, file: InputFile[Any]) -> Record:
        from .parquet_columns import type_of

        with file.on_disk() as path, _opened(file, path) as opened:
            schema = opened.schema_arrow
        fields = zip(api.text_record(schema.names), schema.types, strict=True)
        return Record(field._replace(type=type_of(given)) for field, given in fields)

    def read(self, file: InputFile[Any]) -> Iterator[Table]:
        file.unit = "row"
        with file.on_disk() as path, _opened(file, path) as opened, _opened(file, path, "ns") as again:
            schema = opened.schema_arrow
            wanted = {field: schema.names[at] for field, at in file.match(schema.names).items()}
            # INT96 timestamps are cut in microseconds, and in nanoseconds wrap around outside 1677 to 2262.
            legacy = [
                name for name in wanted.values() if schema.field(name) != again.schema_arrow.field(name)
            ]
            finer = again.iter_batches(ROWS_PER_TABLE, columns=legacy) if legacy else repeat(None)
            for batch in opened.iter_batches(ROWS_PER_TABLE, columns=list(wanted.values())):
                yield _table(file, batch, next(finer), wanted)


def _table(file: InputFile[Any], batch: Any, finer: Any, wanted: dict[str, str]) -> Table:
    from .parquet_columns import column_of, row_text, with_nanoseconds

    first, faults, columns = file.count + 1, dict[int, Fault](), {}
    for name, column in wanted.items():
        field = file.record[name]
        columns[name] = column_of(field, batch[column], faults)
        if finer is not None and column in finer.schema.names:
            columns[name] = with_nanoseconds(field, columns[name], batch[column], finer[column], faults)
    return Table(columns, len(batch), lambda at: first + at, lambda at: row_text(batch, at), faults)
