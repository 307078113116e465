"""Users' tables, from files and DataFrames, as arrays. docs/tables.md gives the rules."""

from ensemble_cli.datasets.tables.new_rows import inputs_of, new_tables
from ensemble_cli.datasets.tables.sources import frame_table
from ensemble_cli.datasets.tables.table import MAX_COLUMNS, MAX_ROWS, Spelling
from ensemble_cli.datasets.tables.training import (
    array_dataset,
    cleaned,
    frame_dataset,
    read_dataset,
)

__all__ = [
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Spelling",
    "array_dataset",
    "cleaned",
    "frame_dataset",
    "frame_table",
    "inputs_of",
    "new_tables",
    "read_dataset",
]
