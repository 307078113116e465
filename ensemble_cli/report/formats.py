"""A table of plain strings, and how it is written as text, CSV, Markdown and LaTeX."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from math import isfinite, isnan
from typing import Any, Literal

from ensemble_cli.report import escaping
from ensemble_cli.report.escaping import visible
from ensemble_cli.storage.run import to_csv

Format = Literal["text", "csv", "markdown", "latex"]
BEST, TIED = "*", "†"
TEXT_WIDTH, LATEX_WIDTH, LATEX_ROWS = 80, 72, 32
LATEX_SIZES = {
    LATEX_WIDTH: ("small", 6, LATEX_ROWS),
    90: ("footnotesize", 4, 40),
    135: ("scriptsize", 3, 48),
}
"""By the characters in a line: the font, the points beside a cell, and the rows on a page."""

_NUMBER = re.compile(r"[-+−<>≤≥]? ?\.?\d[-+−–\d.,e±%×()/ ]*")


class Marked(str):
    """A cell that is followed by BEST or TIED."""

    mark: str

    def __new__(cls, text: str, mark: str = "") -> Marked:
        cell = super().__new__(cls, text)
        cell.mark = mark
        return cell


def mark_of(cell: str) -> str:
    return cell.mark if isinstance(cell, Marked) else ""


@dataclass(frozen=True)
class Listing:
    """No string is markup. The first `keys` columns name a row, and a split table repeats them.

    An indented note is never wrapped, so that a command can be copied from it.
    """

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    keys: int = 1
    whole: bool = False  # whether LaTeX should shrink it, rather than split it

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def numeric(self) -> list[bool]:
        """For each column, whether it holds mostly numbers, and so is aligned right."""
        filled = ([cell for cell in self.column(i) if cell] for i in range(len(self.headers)))
        return [
            index >= self.keys and 2 * sum(bool(_NUMBER.fullmatch(c)) for c in cells) > len(cells)
            for index, cells in enumerate(filled)
        ]


def render(tables: Sequence[Listing], format: Format) -> str:
    """The result ends with a newline. Several tables share one CSV, with a `table` column."""
    if format == "csv":
        return _csv(tables)
    if format == "latex":
        floats = [each for table in tables for each in _latex(table)]
        # LaTeX gives up when too many floats wait for a page.
        floats[14::15] = [f"{each}\n\\clearpage" for each in floats[14::15]]
        return "\n\n".join(floats) + "\n"
    return "\n\n".join(map({"text": _text, "markdown": _markdown}[format], tables)) + "\n"


def paragraph(text: str, indent: str = "") -> str:
    """Wrapped for a terminal, with further lines indented. It never breaks at a no-break space."""
    lead = text[: len(text) - len(text.lstrip(" "))]
    lines = _wrap(text.lstrip(" ").replace("\xa0", "\ue000"), TEXT_WIDTH - len(lead + indent))
    return lead + f"\n{lead}{indent}".join(lines).replace("\ue000", " ")


def figure(value: float, form: str = "", digits: int = 4) -> str:
    """A number for a person: so many digits, and no exponent unless it is very large or small."""
    if not isfinite(value):
        return "" if isnan(value) else str(value)
    if form or not 10 ** (digits - 1) <= abs(value) < 1e9:
        return format(value, form or f"z.{digits}g")
    return f"{round(value, digits - len(str(int(abs(value))))):.0f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{('es' if noun[-1] == 's' else 's') * (count != 1)}"


def listed(names: Sequence[str], last: str = "or") -> str:
    return f"{', '.join(names[:-1])} {last} {names[-1]}" if names[1:] else names[0]


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def to_json(content: Any) -> str:
    """What is not finite becomes null, since JSON has no word for it."""
    plain = json.loads(json.dumps(content), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2) + "\n"


def _width(text: str) -> int:
    """In terminal cells."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)


def _wrap(text: str, width: int) -> list[str]:
    if _width(text := visible(text)) <= width:
        return [text]
    # A sweep's long names have no spaces, and break best after their commas.
    lines = [""]
    for word in re.findall(r"\S+\s*", text):
        for piece in re.findall(r"[^,]+,?|,", word) if _width(word.rstrip()) > width else [word]:
            for atom in piece if _width(piece.rstrip()) > width else [piece]:
                if lines[-1] and _width((lines[-1] + atom).rstrip()) > width:
                    lines.append("")
                lines[-1] += atom
    return [line.rstrip() for line in lines]


def _parts(table: Listing, limit: int) -> Iterator[dict[int, int]]:
    """The columns of each part with their widths. Text wraps before a table is split."""
    full, least, numeric = [], [], table.numeric()
    for index, header in enumerate(table.headers):
        cells = list(map(visible, table.column(index)))
        widest = max(map(_width, cells), default=0) + 2 * any(map(mark_of, table.column(index)))
        words = " ".join([visible(header), *cells]).split()
        longest = min(max(map(_width, words), default=1), limit // 2)
        full.append(max(widest, _width(visible(header)), 1))
        least.append(max(longest, widest if numeric[index] else min(widest, limit // 4)))

    def spare(widths: dict[int, int]) -> int:
        return limit + 2 - sum(width + 2 for width in widths.values())

    keys = {index: least[index] for index in range(table.keys)}
    parts = [dict(keys)]
    for index in range(table.keys, len(full)):
        if spare(parts[-1]) < least[index] + 2 and parts[-1] != keys:
            parts.append(dict(keys))
        parts[-1][index] = least[index]
    for part in parts:
        while spare(part) > 0 and (short := [i for i in part if part[i] < full[i]]):
            part[min(short, key=lambda i: (numeric[i], part[i]))] += 1
        yield part


def _text(table: Listing) -> str:
    numeric, blocks = table.numeric(), []
    marked = [any(map(mark_of, table.column(index))) for index in range(len(numeric))]

    def lines(row: Sequence[str], part: dict[int, int], header: bool = False) -> Iterator[str]:
        stacks = []
        for index, width in part.items():
            stack = _wrap(row[index], width)
            if marked[index] and (not header or _width(row[index]) + 2 <= width):
                stack[-1] += f" {mark_of(row[index]):1}"
            pads = [(" " * (width - _width(line)), line) for line in stack]
            stacks.append([pad + line if numeric[index] else line + pad for pad, line in pads])
        if header:  # sits on the rule
            stacks = [[""] * (max(map(len, stacks)) - len(stack)) + stack for stack in stacks]
        for cells in zip_longest(*stacks):
            pairs = zip(cells, part.values(), strict=True)
            yield "  ".join(cell or " " * width for cell, width in pairs).rstrip()

    for part in _parts(table, TEXT_WIDTH):
        rule = "  ".join("-" * width for width in part.values())
        body = (line for row in table.rows for line in lines(row, part))
        blocks.append("\n".join([*lines(table.headers, part, header=True), rule, *body]))
    title = [*_wrap(table.title, TEXT_WIDTH), ""] if table.title else []
    notes = [
        "\n".join(
            map(visible, re.split(r"(?<= \\)\n", note))
            if note[:1] == " "
            else _wrap(note, TEXT_WIDTH)
        )
        for note in table.notes
    ]
    return "\n".join([*title, "\n\n".join(blocks), *notes])


def _csv(tables: Sequence[Listing]) -> str:
    def value(cell: str) -> str | Decimal:  # so that a minus sign is not taken for a formula
        return Decimal(cell) if re.fullmatch(r"-\d+(\.\d+)?(e[-+]\d+)?", cell) else cell

    first = ["table"] if len(tables) > 1 else []
    columns = dict.fromkeys([*first, *(name for table in tables for name in table.headers)], "")
    rows = (
        {**columns, "table": table.title, **dict(zip(table.headers, map(value, row), strict=True))}
        for table in tables
        for row in table.rows
    )
    return to_csv(rows, list(columns))


def _markdown(table: Listing) -> str:
    def cell(text: str) -> str:
        plain, mark = escaping.markdown(text), mark_of(text)
        return f"**{plain}** \\*" if mark == BEST else f"{plain} {mark}".rstrip()

    rows = [list(map(cell, row)) for row in (table.headers, *table.rows)]
    rows.insert(1, ["---:" if numeric else ":---" for numeric in table.numeric()])
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    title = [f"### {escaping.markdown(table.title)}"] if table.title else []
    return "\n\n".join([*title, grid, *map(escaping.markdown_paragraph, table.notes)])


def _height(table: Listing, part: dict[int, int]) -> int:
    return max(
        (len(_wrap(row[i], width)) for row in table.rows for i, width in part.items()), default=1
    )


def _latex(table: Listing) -> Iterator[str]:
    """Floats that need no package, and fit the page of the `article` class."""
    numeric, caption = table.numeric(), escaping.latex(table.title)

    def cell(text: str, index: int) -> str:
        plain = escaping.latex(text)
        if numeric[index] and _NUMBER.fullmatch(text):
            plain = re.sub(r"e\+?(-?)0*(\d+)", r"$\\times10^{\1\2}$", plain)
            plain = re.sub(r"(?<![\d{])-", "$-$", plain)
        if mark_of(text) == BEST:
            return rf"{{\bfseries\boldmath {plain}}}\rlap{{$^*$}}"
        return plain + (r"\rlap{$^\dagger$}" if mark_of(text) else "")

    def kind(index: int, width: int) -> str:
        if max(len(text) for text in (table.headers[index], *table.column(index))) <= width:
            return "r" if numeric[index] else "l"
        return "r" if numeric[index] else f"p{{{width / 2:g}em}}"

    def header(index: int, width: int) -> str:
        lines = list(map(escaping.latex, _wrap(table.headers[index], width)))
        if len(lines) == 1 or not numeric[index]:
            return escaping.latex(table.headers[index])
        return r"\shortstack[r]{\strut " + r"\\".join(lines) + "}"

    # Powers of ten are wider in print than they are in text.
    powers = any(re.search(r"\de[-+]\d", text) for row in table.rows for text in row)
    for limit in LATEX_SIZES if table.whole else [LATEX_WIDTH]:
        parts, (size, gap, most) = list(_parts(table, limit - 10 * powers)), LATEX_SIZES[limit]
        if len(parts) == 1 and len(table.rows) * _height(table, parts[0]) <= most:
            break
    for part in parts:
        step = max(1, most // _height(table, part))
        for start in range(0, max(len(table.rows), 1), step):
            rows = table.rows[start : start + step]
            yield "\n".join([
                r"\begin{table}[htbp]", rf"\centering\{size}\renewcommand{{\arraystretch}}{{1.15}}",
                rf"\setlength{{\tabcolsep}}{{{gap}pt}}",
                rf"\caption{{{caption}}}\smallskip",
                r"\makebox[\linewidth]{%",  # a table that is too wide spreads into both margins
                rf"\begin{{tabular}}{{{''.join(kind(*each) for each in part.items())}}}", r"\hline",
                " & ".join(header(*each) for each in part.items()) + r" \\", r"\hline",
                *(" & ".join(cell(row[index], index) for index in part) + r" \\" for row in rows),
                r"\hline", r"\end{tabular}}\par\smallskip",
                *(rf"{{\footnotesize {escaping.latex(note)}\par}}" for note in table.notes),
                r"\end{table}",
            ])  # fmt: skip
            caption = escaping.latex(f"{table.title} (continued)")
