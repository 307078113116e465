"""Sentences for the user."""

import sys
from typing import TextIO

from ensemble_cli.report.escaping import visible


def say(stream: TextIO, *lines: str, indent: str = "  ") -> None:
    """Wrapped at 80 columns, except in a log, which is searched line by line."""
    from ensemble_cli.report.formats import paragraph

    logged = stream is sys.stderr and not stream.isatty()
    for line in lines:
        print(
            visible(line.replace("\xa0", " ")) if logged else paragraph(line, indent), file=stream
        )
