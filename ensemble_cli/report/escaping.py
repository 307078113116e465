"""Keeping a user's text literal in a terminal, in Markdown and in LaTeX."""

import html
import re
import unicodedata

_LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # `\\` would take these for its options
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r'\texttt{"}',
    "`": r"\`{}", "±": r"$\pm$", "×": r"$\times$", "≥": r"$\geq$", "≤": r"$\leq$", "−": "$-$",
    "²": "$^2$", "³": "$^3$", "†": r"$\dagger$", "°": r"$^\circ$", "µ": r"$\mu$", "·": r"$\cdot$",
    "–": r"\textendash{}", "—": r"\textemdash{}", "…": r"\ldots{}",
    "’": "'", "‘": "`", "“": "``", "”": "''",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}",
    "Ł": r"\L{}", "œ": r"\oe{}", "£": r"\pounds{}", "€": r"\texteuro{}", "λ": r"$\lambda$",
}  # fmt: skip
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def visible(text: str) -> str:
    """Control characters are spelt out, so that none breaks a row or steers a terminal."""
    hidden = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
    return re.sub(hidden, lambda found: ascii(found[0])[1:-1], text)


def markdown(text: str) -> str:
    return html.escape(re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", visible(text)), quote=False)


def markdown_paragraph(text: str) -> str:
    """A paragraph must not begin as a list or as code does."""
    return re.sub(r"^(?=[-+])|(?<=^\d)(?=[.)])|(?<=^\d\d)(?=[.)])", r"\\", markdown(text.lstrip()))


def latex(text: str) -> str:
    """ASCII for pdflatex. A character that its fonts lack is written as its code point."""
    words = re.split("(?<=[,/+])(?=[^ \\d])", unicodedata.normalize("NFC", visible(text)))
    pieces = ("".join(map(_latex_character, word)) for word in words)
    joined = (r"\allowbreak{}" if len(text) > 36 else "").join(pieces)
    return re.sub(r"(?<=-)(?=-)", "{}", joined)


def _latex_character(char: str) -> str:
    if char in _LATEX or char.isascii():
        return _LATEX.get(char, char)
    parts = unicodedata.normalize("NFD", char)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    if char in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ":
        name = unicodedata.name(char).split()[-1]
        return f"$\\{name.title() if char.isupper() else name.lower()}$"
    return f"{{[}}U+{ord(char):04X}{{]}}"
