"""The back end that runs straight-line code on Polars columns. Only `obstacles` loads without Polars."""
