"""Records as Polars frames, for components. Importing this module imports Polars."""

from jobflow.runtime.frames import dtype_of, is_opaque, schema_of, to_frame, to_rows, to_values

__all__ = ["dtype_of", "is_opaque", "schema_of", "to_frame", "to_rows", "to_values"]
