"""Every table of the runs below a folder."""

from collections.abc import Sequence
from pathlib import Path

from ensemble_cli.report import tables
from ensemble_cli.report.formats import Format, Listing, render
from ensemble_cli.storage.run import Run


def show(runs: Sequence[Run], format: Format, root: Path | None = None, each: bool = True) -> str:
    """Folders are named from `root`. Without `each`, several runs stand only side by side."""
    if format == "csv":
        return tables.as_csv(runs, root)
    listings: list[Listing] = []
    for folder, group in (groups := tables.by_folder(runs, root)).items():
        finished = [tables.Scores.of(run) for run in group if run.finished]
        prefix = f"{folder}/" if len(groups) > 1 and folder != "." else ""
        for scores in finished if each or len(finished) == 1 else ():
            listings += tables.run_tables(scores, prefix)
        if len(finished) > 1:
            from ensemble_cli.report.across import across  # SciPy is slow to load

            listings += across(finished, prefix, joined=format == "latex")
        listings += tables.unfinished(group, prefix)
    return render(listings, format)
