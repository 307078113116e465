"""Filling the templates of the pages, which hold everything and need no network."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ensemble_cli.report.escaping import visible
from ensemble_cli.report.formats import BEST, mark_of

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def rendered(kind: str, **values: Any) -> bytes:
    environment = Environment(
        loader=PackageLoader("ensemble_cli.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"mark_of": mark_of, "BEST": BEST, "POLICY": POLICY, "kind": kind}
    environment.filters |= {"visible": visible, "base64": lambda data: b64encode(data).decode()}
    return environment.get_template(f"{kind}.html.jinja").render(**values).encode()


def is_page(kind: str, path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4000)
    return f'content="{POLICY}"'.encode() in start and f"ensemble {kind}</title>".encode() in start
