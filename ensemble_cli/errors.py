"""The one error that a user can mend."""

import shlex
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the mend; commands exit 2 on it."""

    def __init__(self, message: str, options: Sequence[str] = ()) -> None:
        """`options` are those that would get the command past it."""
        super().__init__(message)
        self.options = tuple(options)


def refuse_all(faults: Sequence[InputError], most: int = 20) -> None:
    """Raise them as one, so that a single run names every problem of a file."""
    if faults:
        lines = [*map(str, faults[:most]), f"There are {len(faults) - most:,} more."]
        options = (
            dict.fromkeys(each.options for each in faults) if all(e.options for e in faults) else ()
        )
        message = "\n".join(lines[: len(faults)] if len(faults) <= most else lines)
        raise InputError(message, [option for each in options for option in each])


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them when none is near."""
    names = list(choices)
    folded = {name.casefold(): name for name in names}
    if nearest := get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean '{folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."


def require(module: str, purpose: str, *packages: str) -> None:
    """Refuse `purpose` with the install command when an optional package is missing."""
    if find_spec(module) is None:
        command = shlex.join(["pip", "install", *packages])
        raise InputError(f"{purpose} needs an extra package. Install it with: {command}")
