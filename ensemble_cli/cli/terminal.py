"""What a person sees on standard error while a command works."""

import sys
import textwrap
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from ensemble_cli.config.schema import BUILT_IN, Config
from ensemble_cli.report.escaping import visible
from ensemble_cli.report.formats import counted
from ensemble_cli.running.runner import Watcher
from ensemble_cli.running.source import Source

QUIET_SECONDS = 30.0
LISTED_COLUMNS = 40


class Terminal(Watcher):
    def __init__(self, resumes: bool = True) -> None:
        self.resumes = resumes

    def note(self, text: str) -> None:
        print(visible(text), file=sys.stderr)

    def _item(self, text: str) -> None:
        for line in textwrap.wrap(text, 80, initial_indent="  ", subsequent_indent="    "):
            self.note(line)

    def _list(self, title: str, names: list[str]) -> None:
        more = len(names) - LISTED_COLUMNS
        self._item(
            f"{title}: {', '.join(names[:LISTED_COLUMNS])}" + f" and {more} more" * (more > 0)
        )

    def data(self, config: Config, source: Source) -> None:
        import numpy as np

        dataset, (rows, inputs) = source.dataset, source.dataset.inputs.shape
        self.note(f"{config.name}: {rows:,} rows, {inputs} inputs, target {dataset.target_name}")
        kinds = defaultdict(list)
        for column, gaps in zip(dataset.columns, np.isnan(dataset.inputs).sum(axis=0), strict=True):
            facts = [counted(len(column.categories), "label")] * bool(column.categories)
            facts += [f"{gaps:,} missing"] * bool(gaps)
            kinds[column.kind].append(column.name + f" ({', '.join(facts)})" * bool(facts))
        for kind, names in () if config.data.source in BUILT_IN else kinds.items():
            self._list(kind, names)
        if dataset.classes:
            counts = np.bincount(dataset.target.astype(int), minlength=len(dataset.classes))
            self._list(
                "classes", list(map("{} ({:,})".format, dataset.classes, counts, strict=True))
            )
        for text in source.notes:
            self._item(text)
        if config.protocol.kind in ("group", "time"):
            self._item(f"Split by {config.protocol.kind}: {source.groups.count:,} distinct values.")

    @contextmanager
    def progress(self, total: int) -> Iterator[Callable[[float], None]]:
        try:
            if total and sys.stderr.isatty():
                from rich.console import Console
                from rich.progress import Progress, TimeElapsedColumn

                columns = (*Progress.get_default_columns(), TimeElapsedColumn())
                with Progress(
                    *columns, console=Console(stderr=True), transient=True,
                    speed_estimate_period=float("inf"),
                ) as bar:  # fmt: skip
                    task = bar.add_task("Training", total=total)
                    yield lambda folds: bar.advance(task, folds)
            else:
                yield self._log(total)
        except KeyboardInterrupt:
            resume = (
                " Finished work is stored: to go on, run the same command again (without --force)."
            )
            self.note("Stopped." + (resume if self.resumes else " No model was written."))
            raise

    def _log(self, total: int) -> Callable[[float], None]:
        """In place of a bar, a line now and then."""
        start, done, due = time.monotonic(), 0.0, QUIET_SECONDS

        def advance(amount: float) -> None:
            nonlocal done, due
            done, seconds = done + amount, time.monotonic() - start
            if seconds >= due and 0 < done < 0.99 * total:
                left = timedelta(seconds=round(seconds * (total - done) / done))
                self.note(f"Training: {done / total:.0%} done, about {left} left")
                due = max(seconds + QUIET_SECONDS, 1.2 * seconds)

        return advance
