"""The transformers' work on frames. These modules import Polars, so components import them late."""
