"""Users' tables, from files and DataFrames, as arrays. docs/tables.md gives the rules."""

from ensemble_cli.datasets.tables.reading import (
    frame_dataset,
    frame_inputs,
    read_dataset,
    read_inputs,
)
from ensemble_cli.datasets.tables.table import MAX_CATEGORIES, MAX_COLUMNS, MAX_ROWS, Spelling

__all__ = [
    "MAX_CATEGORIES",
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Spelling",
    "frame_dataset",
    "frame_inputs",
    "read_dataset",
    "read_inputs",
]
