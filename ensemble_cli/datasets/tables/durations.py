"""Lengths of time from text, as seconds: 1:02:45, 61:45, 3h 7m, or 2 days 06:00:00."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.tables.table import Table, mask, matching, words

DURATION = "seconds"
"""The unit of such a column. Any other unit is kept in the singular."""
COUNT = r"\d+(?:\.\d+)?"
# Python and pandas write a negative one as negative days plus the rest.
PARTS = (
    rf"(?:(?P<d>-?{COUNT}) ?d(?:ays?)?,? ?\+?)?(?:(?P<h>{COUNT}) ?h(?:rs?|ours?)?,? ?)?"
    rf"(?:(?P<m>{COUNT}) ?m(?:ins?|inutes?)?,? ?)?(?:(?P<s>{COUNT}) ?s(?:ecs?|econds?)?)?|0"
)
SECONDS = np.array([86_400, 3600, 60, 1])
SIXTIETHS = r"([0-5]\d(?:\.\d+)?)"


def _parts(text: pa.Array) -> np.ndarray:
    """(unit, cell): the days, hours, minutes and seconds of some `words`. NaN for any other."""
    text = pc.replace_substring_regex(text, rf"(\d):([0-5]\d):{SIXTIETHS}$", r"\1h\2m\3s")
    text = pc.replace_substring_regex(text, rf"^(\d+):{SIXTIETHS}$", r"\1m\2s")
    counts = pc.extract_regex(text, f"^(?:{PARTS})$").flatten()
    return np.array([pc.utf8_lpad(each, 1, "0").cast(pa.float64()) for each in counts])


def are_durations(text: pa.Array) -> bool:
    """Whether nearly all of some `words` are, and not in one unit, as 5 m and 1990s are."""
    if not matching(text, r"(?s)-?\d.*[:dhms].*").any():  # far quicker
        return False
    parts = _parts(text)
    mixed = (parts > 0).any(axis=1).sum() > 1 or matching(text, ".*:.*").all()
    return bool(mixed and np.isfinite(parts[0]).mean() >= 0.9)


def read_durations(table: Table, index: int, mend: str) -> np.ndarray:
    text = words(table.cells[index])
    seconds = SECONDS @ _parts(text)
    wrong = mask(text.is_valid()) & ~np.isfinite(seconds)
    problem = f"is no length of time, as the column is. Write it like 1:02:45 or 3h 7m. {mend}"
    table.refuse(index, wrong, problem.strip())
    return seconds
