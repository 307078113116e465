"""What all figures share: the style, the colours, and writing them out."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ensemble_cli.report.escaping import visible

STYLE = {
    "text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "ensemble", "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"], "axes.titlesize": 9, "figure.titlesize": 11,
    "figure.labelsize": 9, "axes.spines.top": False, "axes.spines.right": False,
    "axes.formatter.useoffset": False, "axes.formatter.limits": (-4, 7), "legend.frameon": False,
    "lines.markersize": 4, "lines.linewidth": 1.4, "pdf.fonttype": 42,
}  # fmt: skip
# Grey and Okabe and Ito's six, then others that lie far from those and from each other.
COLOURS = (
    "#777777", "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#A6C800",
    "#00D8C8", "#F030D0", "#6A1FD0", "#FFA898", "#000000", "#7A1020", "#4A5A00", "#101870",
    "#20C030", "#F01050", "#A890FF", "#004848",
)  # fmt: skip
NAMED_CLASSES = 40


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def saved(figure: Figure, kind: str) -> bytes:
    """As svg, png or pdf, with no date in it."""
    content = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind, {})
    figure.savefig(content, format=kind, dpi=130, metadata=undated)
    figure.set_layout_engine("none")  # the costly part, and once serves every kind
    return content.getvalue()


def wrapped(text: str, width: int = 24) -> str:
    return textwrap.fill(visible(text), width, break_on_hyphens=False)


def shortened(text: str, width: int) -> str:
    return visible(text if len(text) <= width else f"{text[: width - 1]}…")


def draw_confusion(axes: Axes, counts: np.ndarray, classes: Sequence[str], numbered: int) -> None:
    """Up to `numbered` classes, the cells show their shares as text too."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    image = axes.imshow(shares, "Blues", vmin=0, vmax=1)
    axes.figure.colorbar(image, label="share of the actual class", shrink=0.7)
    for (row, column), share in np.ndenumerate(shares if len(classes) <= numbered else []):
        if counts[row, column]:
            text = f"{share:.0%}" if share >= 0.005 else "<1%"
            colour = "w" if share > 0.6 else "k"
            axes.text(column, row, text, ha="center", va="center", size=7.5, c=colour)
    if len(classes) <= NAMED_CLASSES:
        names = [shortened(name, 20) for name in classes]
        axes.set_yticks(range(len(classes)), names)
        axes.set_xticks(range(len(classes)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlabel="predicted class", ylabel="actual class")
