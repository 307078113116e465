"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class FormatName(StrEnum):
    text = "text"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


class TextOrJson(StrEnum):
    text = "text"
    json = "json"


class Task(StrEnum):
    regression = "regression"
    classification = "classification"


class Paper(StrEnum):
    fu = "fu"
    navone = "navone"


RUNNING, READING = "Running", "Reading the file"

Out = Annotated[Path, Option(metavar="DIR", help="The folder for results.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A folder with runs, at any depth.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from `ensemble fit`.")]
File = Annotated[Path, Argument(metavar="FILE", help="A CSV, Excel, Parquet or ARFF table.")]
Target = Annotated[
    list[str], Option(metavar="COLUMN", help="The column to predict. Repeat it for several.")
]
Formats = Annotated[
    FormatName, Option("--format", metavar="FORMAT", help="text, csv, markdown or latex.")
]
Structure = Annotated[TextOrJson, Option("--format", metavar="FORMAT", help="text or json.")]
Interval = Annotated[
    float | None, Option(metavar="LEVEL", help="Add bounds or a set that cover this share: 0.9.")
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a config key, as in training.epochs=50."),
]
MaxMembers = Annotated[
    int | None, Option(min=1, metavar="N", help="Keep at most so many; 1 distils auto.")
]
Effort = Annotated[float, Option(metavar="N", help="Scale the work of auto: 0.25 is quick.")]
Unbounded = Annotated[
    bool, Option("--unbounded", help="Allow predictions below 0, though no target was.")
]
Replace = Annotated[bool, Option("--force", help="Replace the output file, whatever it holds.")]
Tasks = Annotated[
    Task | None,
    Option(
        "--task",
        metavar="TASK",
        help="regression or classification. By default, text is classified.",
    ),
]
Metric = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Rank by rmse, mae, mape or r2; for classes by log_loss, accuracy, "
        "balanced_accuracy, auc or brier.",
    ),
]
Split = Annotated[
    str | None, Option(metavar="COLUMN", help="Your own folds, or the words train and test.")
]
Plugin = Annotated[
    list[Path] | None, Option(metavar="FILE.py", help="Run this file, which adds methods.")
]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="How much each row counts.")]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Keep rows that share its value on one side.")
]
Time = Annotated[
    str | None, Option(metavar="COLUMN", help="Test only on rows later than the training rows.")
]

Jobs = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="The cores to use. By default, all.",
        rich_help_panel=RUNNING,
    ),
]
Devices = Annotated[
    Device,
    Option(metavar="NAME", help="cpu, cuda, or auto for the faster one.", rich_help_panel=RUNNING),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster.", rich_help_panel=RUNNING)
]
Force = Annotated[
    bool, Option("--force", help="Recompute what is already stored.", rich_help_panel=RUNNING)
]

Drop = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Leave it out.", rich_help_panel=READING)
]
Keep = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="Use it although it looks like an ID or a leak, and keep its wild values.",
        rich_help_panel=READING,
    ),
]
Category = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Read it as labels.", rich_help_panel=READING)
]


class Mark(StrEnum):
    point = "point"
    comma = "comma"


class Order(StrEnum):
    day_first = "day-first"
    month_first = "month-first"


Decimal = Annotated[
    Mark | None,
    Option(metavar="MARK", help="point or comma, if 1,234 is ambiguous.", rich_help_panel=READING),
]
Dates = Annotated[
    Order | None,
    Option(
        metavar="ORDER",
        help="day-first or month-first, if 01/02/2024 is ambiguous.",
        rich_help_panel=READING,
    ),
]
Missing = Annotated[
    list[str] | None,
    Option(
        metavar="VALUE",
        help="A word or number for a missing cell; none takes every number as it stands.",
        rich_help_panel=READING,
    ),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="Of a text file: cp1250, cp1251, gbk...", rich_help_panel=READING),
]
NoHeader = Annotated[
    bool,
    Option("--no-header", help="Call the columns column_1, column_2...", rich_help_panel=READING),
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="The workbook's sheet.", rich_help_panel=READING)
]
