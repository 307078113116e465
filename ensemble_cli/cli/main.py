"""The `ensemble` program. Commands import what they need when they run, so that it starts fast."""

import atexit
import gc
import io
import os
import shlex
import sys
from concurrent.futures import BrokenExecutor
from typing import Annotated

import typer

from ensemble_cli import __version__
from ensemble_cli.cli import experiment_commands, model_commands, table_commands
from ensemble_cli.errors import InputError
from ensemble_cli.process import ONE_THREAD, collect_rarely
from ensemble_cli.report.escaping import visible

app = typer.Typer(
    help="Ensembles of small neural networks for tables: compare, reproduce, deploy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _panel, _module, _names in (
    ("Your own table", table_commands, "compare fit select"),
    ("Your model", model_commands, "show evaluate predict export"),
    ("Experiments", experiment_commands, "run table report reproduce list_ init"),
):
    for _name in _names.split():
        app.command(_name.rstrip("_"), rich_help_panel=_panel)(getattr(_module, _name))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ensemble {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    for name, value in ONE_THREAD.items():
        os.environ.setdefault(name, value)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # on Windows, a pipe would get Windows-1252
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    collect_rarely()
    atexit.register(gc.freeze)  # with torch loaded, a last collection takes a third of a second
    try:
        app()
    except InputError as error:
        command = shlex.join(["ensemble", *sys.argv[1:], *error.options])
        # A config's data takes no such options.
        mends = error.options and sys.argv[1] != "run"
        _fail(
            f"{error}\nIf it suits your data, this gets past that:\n  {command}"
            if mends
            else str(error),
            2,
        )
    except BrokenExecutor, ChildProcessError, MemoryError:
        _fail("A worker died or memory ran out. Finished work is kept: try fewer --jobs.", 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}. Mend that, then repeat the command.", 2)


def _fail(message: str, status: int) -> None:
    print("Error:", "\n".join(map(visible, message.split("\n"))), file=sys.stderr)
    sys.exit(status)
