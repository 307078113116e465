"""Times of day from text, as fractions of a day."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensemble_cli.datasets.tables.table import Table, mask, matching, words

HALF = r" ?(?P<half>[ap]?)(?:\.?m\.?)?"
CLOCK = rf"(?P<h>\d\d?)[:.](?P<m>[0-5]\d)(?:[:.](?P<s>[0-5]\d(?:\.\d+)?))?{HALF}"


def are_times(text: pa.Array) -> np.ndarray:
    """Which of some `words` are times. 10.05.12 is one only among some that can be no date."""
    day = r"(?:[01]?\d|2[0-4])"
    dotted = matching(text, rf"{day}\.[0-5]\d\.[0-5]\d")
    undated = matching(text, r"00?\..*|\d+\.(?:00|3[2-9]|[45]\d)\..*") & dotted
    dotted &= 10 * undated.sum() > dotted.sum()
    return matching(text, CLOCK) & (matching(text, rf"{day}:.*") | dotted)


def read_clock(table: Table, index: int, mend: str = "") -> np.ndarray:
    text = words(table.cells[index])
    *figures, half = pc.extract_regex(text, f"^{CLOCK}$").flatten()
    hours, minutes, seconds = (
        pc.if_else(pc.equal(each, ""), "0", each).cast(pa.float64()).to_numpy(zero_copy_only=False)
        for each in figures
    )
    halved = matching(half, "[ap]")
    wrong = mask(text.is_valid()) & ~(hours <= np.where(halved, 12, 24))
    table.refuse(index, wrong, f"is no time of day. Write it like 14:30. {mend}".strip())
    hours = np.where(halved, hours % 12 + 12 * matching(half, "p"), hours)
    return (3600 * hours + 60 * minutes + seconds) / 86_400
