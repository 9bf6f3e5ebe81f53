from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jobflow import api
from jobflow.api import Fault, InputFile, Record, Table

ROWS_PER_TABLE = 131_072


@contextmanager
def _opened(file: InputFile[Any]) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    # In nanoseconds, the old INT96 timestamps would wrap around outside the years 1677 to 2262.
    options = {"coerce_int96_timestamp_unit": "us", "page_checksum_verification": True, "pre_buffer": False}
    with file.on_disk() as path:
        try:
            with ParquetFile(path, buffer_size=1 << 20, **options) as opened:
                yield opened
        except (pa.ArrowException, OSError) as error:
            raise file.error(f"This cannot be read as Parquet: {str(error).strip().rstrip('.')}.") from None


class ParquetReader(api.Reader):
    """Read records from Parquet files. Without a declared record, the file's schema gives one."""

    suffixes = (".parquet",)
    Settings = api.ReaderSettings

    def discover(self, file: InputFile[Any]) -> Record:
        from .parquet_columns import type_of

        with _opened(file) as opened:
            schema = opened.schema_arrow
        fields = zip(api.text_record(schema.names), schema.types, strict=True)
        return Record(field._replace(type=type_of(given)) for field, given in fields)

    def read(self, file: InputFile[Any]) -> Iterator[Table]:
        file.unit = "row"
        with _opened(file) as opened:
            names = opened.schema_arrow.names
            wanted = {field: names[at] for field, at in file.match(names).items()}
            for batch in opened.iter_batches(ROWS_PER_TABLE, columns=list(wanted.values())):
                yield _table(file, batch, wanted)


def _table(file: InputFile[Any], batch: Any, wanted: dict[str, str]) -> Table:
    from .parquet_columns import column_of, row_text

    first, faults = file.count + 1, dict[int, Fault]()
    columns = {name: column_of(file.record[name], batch[column], faults) for name, column in wanted.items()}
    return Table(columns, len(batch), lambda at: first + at, lambda at: row_text(batch, at), faults)
