"""Users' tables, from files and DataFrames, as arrays. docs/tables.md gives the rules."""

from ensemble_cli.datasets.tables.frames import frame_inputs
from ensemble_cli.datasets.tables.new_rows import inputs_of, new_tables
from ensemble_cli.datasets.tables.sources import frame_table
from ensemble_cli.datasets.tables.table import MAX_COLUMNS, MAX_ROWS, Spelling
from ensemble_cli.datasets.tables.targets import datasets_of
from ensemble_cli.datasets.tables.training import array_cases, frame_cases, read_datasets

__all__ = [
    "MAX_COLUMNS",
    "MAX_ROWS",
    "Spelling",
    "array_cases",
    "datasets_of",
    "frame_cases",
    "frame_inputs",
    "frame_table",
    "inputs_of",
    "new_tables",
    "read_datasets",
]
