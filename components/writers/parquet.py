from collections.abc import Callable, Iterator, Mapping
from datetime import tzinfo
from typing import Any, Literal

from pydantic import Field

from jobflow.api import Batch, Record, RecordField, Type, to_text

from .base import FileWriter, Format, WriterSettings, require_distinct, require_fields
from .errors import BadSetting, BadValue
from .json_values import encoder
from .outputs import OutputFile, closing_quietly
from .texts import FieldText, heading, leaf_of, values_of


class ParquetSettings(WriterSettings):
    compression: Literal["snappy", "zstd", "gzip", "lz4", "brotli", "none"] = Field(
        "snappy", description="How the pages inside the file are compressed."
    )
    row_group_size: int = Field(250_000, ge=1, description="The records in a row group.")
    day_fields: list[str] = Field(
        [], description="Date fields to write as days without a time, in the field's or the project's zone."
    )


def _arrow_type(of: Type) -> Any:
    import pyarrow as pa

    if of.element:
        element = _arrow_type(of.element)
        return pa.map_(_arrow_type(of.key), element) if of.key else pa.list_(element)
    if of.precision:
        return pa.decimal128(of.precision, of.scale)
    if of.kind == "date":
        return pa.timestamp("us", "UTC")
    names = {"integer": "int32", "long": "int64", "number": "double", "boolean": "bool", "byte": "binary"}
    return pa.type_for_alias(names.get(of.kind, "string"))


class ParquetFormat(Format):
    extension = ".parquet"
    append_obstacle = "a Parquet file ends with its index"

    def __init__(
        self, settings: ParquetSettings, record: Record, inputs: Mapping[str, Record], zone: tzinfo
    ) -> None:
        require_distinct(map(heading, record))
        require_fields(settings.day_fields, record, "dayFields")
        for name in settings.day_fields:
            if record[name].type.kind != "date":
                raise BadSetting("dayFields", f'"{name}" is not a date field.')
        self._settings, self._record, self._zone = settings, record, zone

    def write(self, file: OutputFile, batches: Iterator[Batch]) -> None:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        schema = pa.schema([(heading(field), self._type(field), field.nullable) for field in self._record])
        writer = ParquetWriter(
            file.stream, schema, compression=self._settings.compression, write_page_checksum=True
        )
        size, waiting = self._settings.row_group_size, schema.empty_table()
        with closing_quietly(writer.close):
            for batch in batches:
                columns = [self._column(batch, field) for field in self._record]
                waiting = pa.concat_tables([waiting, pa.table(columns, schema=schema)])
                if whole := len(waiting) // size * size:
                    writer.write_table(waiting[:whole], size)
                    waiting = waiting[whole:]
            if len(waiting):
                writer.write_table(waiting, size)

    def _type(self, field: RecordField) -> Any:
        import pyarrow as pa

        return pa.date32() if field.name in self._settings.day_fields else _arrow_type(field.type)

    def _days(self, batch: Batch, field: RecordField) -> Any:
        import polars as pl

        from .columns import local_times

        local = local_times(batch.frame()[field.name], FieldText(field, self._zone).zone)
        for index in (local != local.dt.truncate("1d")).arg_true():
            hint = 'Cut it off in a mapping, or check the field\'s "timeZone".'
            raise BadValue(
                'has a time of day, which "dayFields" would lose', hint, field=field.name, index=index
            )
        return local.cast(pl.Date).to_arrow()

    def _column(self, batch: Batch, field: RecordField) -> Any:
        import pyarrow as pa

        if field.name in self._settings.day_fields:
            return self._days(batch, field)
        target = _arrow_type(field.type)
        if batch.is_columnar:
            from jobflow.frames import is_opaque

            if not is_opaque(field.type):
                return batch.frame()[field.name].to_arrow().cast(target)
        values, leaf = values_of(batch, field), leaf_of(field).type
        if leaf.kind != "string" and _arrow_type(leaf) == pa.string():
            # Parquet has no type for variants, or for decimals without a scale.
            write = to_text if leaf.kind == "decimal" else encoder(field, self._zone)
            values = [_with_text_leaves(value, field.type, write) for value in values]
        try:
            return pa.array(values, target)
        except UnicodeEncodeError as error:
            raise BadValue.of_character(error, "UTF-8") from None


def _with_text_leaves(value: Any, of: Type, write: Callable[[Any], str]) -> Any:
    if value is None:
        return None
    if of.element is None:
        return write(value)
    if of.key:
        return {key: _with_text_leaves(item, of.element, write) for key, item in value.items()}
    return [_with_text_leaves(item, of.element, write) for item in value]


class ParquetWriter(FileWriter):
    """Write records as a Parquet file, with their types."""

    Settings = ParquetSettings
    format = ParquetFormat
