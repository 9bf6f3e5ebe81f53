"""Records as Polars frames, for components. Importing this module imports Polars."""

from jobflow.ctl.columns.series import dtype_of, is_opaque, to_column, to_values
from jobflow.reading.columns import ColumnReader, dates_in_format
from jobflow.reading.values import ValueReader
from jobflow.runtime.frames import schema_of, to_frame, to_rows

__all__ = [
    "ColumnReader",
    "ValueReader",
    "dates_in_format",
    "dtype_of",
    "is_opaque",
    "schema_of",
    "to_column",
    "to_frame",
    "to_rows",
    "to_values",
]
