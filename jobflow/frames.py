"""Records as Polars frames, for components. Importing this module imports Polars."""

from jobflow.ctl.columns.series import dtype_of, is_opaque, to_column, to_values
from jobflow.reading.columns import ColumnReader
from jobflow.reading.date_columns import dates_in_format, english_directive
from jobflow.reading.values import ValueReader
from jobflow.runtime.frames import schema_of, to_frame, to_rows

__all__ = [
    "ColumnReader",
    "ValueReader",
    "dates_in_format",
    "dtype_of",
    "english_directive",
    "is_opaque",
    "schema_of",
    "to_column",
    "to_frame",
    "to_rows",
    "to_values",
]
