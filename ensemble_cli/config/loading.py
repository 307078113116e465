"""From a config file, `--set` and a sweep to checked configs."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ensemble_cli.config import yaml_text
from ensemble_cli.config.schema import BUILT_IN, Config
from ensemble_cli.errors import InputError, suggest
from ensemble_cli.resources import shipped_configs
from ensemble_cli.settings import BadKey

MAX_SWEEP, DATA = 500, "data"


def find_config(name: str | Path) -> Path:
    """A file, or else the shipped config of that name."""
    if Path(name).is_file():
        return Path(name)
    shipped = shipped_configs()
    if str(name) in shipped:
        return shipped[str(name)]
    raise InputError(f"{name}: no such file or shipped config. {suggest(Path(name).stem, shipped)}")


def load_configs(name: str | Path, settings: Sequence[str] = ()) -> list[Config]:
    """The config in a file, or one for each point of its sweep."""
    path = find_config(name)
    with path.open("rb") as file:
        given = yaml_text.parse(file.read(yaml_text.MAX_BYTES + 1), str(path))
    if not isinstance(given, dict):
        table = "For a table, use `ensemble compare`. " if isinstance(given, str) else ""
        raise InputError(f"{path}: {table}A config holds keys, such as `data: friedman1`.")
    return make_configs({"name": path.stem, **given}, settings, str(path), path.parent)


def make_configs(
    given: Mapping[str, Any], settings: Sequence[str], origin: str, folder: Path = Path()
) -> list[Config]:
    """Files that the config names are relative to `folder`; those in `settings`, to here."""
    plain = dict(given)
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {setting}: write KEY=VALUE, such as --set members=10.")
        key = key.strip()
        plain = with_value(plain, key, yaml_text.parse(text, f"--set {setting}"), origin)
        if isinstance(plain.get("sweep"), dict):
            plain["sweep"] = {k: values for k, values in plain["sweep"].items() if k != key}
        if key == "data.test" and text not in ("", "null"):
            plain = with_value(plain, key, str(Path(text).expanduser().absolute()), origin)
        if key in ("data", "data.source"):
            folder = Path()
    origin += " with --set" if settings else ""
    return [_checked(point, origin, folder) for point in _sweep(plain, origin)]


_SHORT_FORMS = {"data": "source", "protocol": "kind", "training": "trainer"}


def with_value(block: Any, key: str, value: Any, origin: str, parent: str = "") -> Any:
    """A copy of `block` with a dotted key set. A number picks an entry of a list."""
    head, _, rest = key.partition(".")
    if parent == "sweep":  # whose own keys have dots
        head, rest = key, ""
    if isinstance(block, list):
        if parent == DATA and not head.isdecimal():  # a key of every data set
            return [with_value(each, key, value, origin, DATA) for each in block]
        if not head.isdecimal() or int(head) >= len(block):
            raise InputError(
                f"{origin}: {parent}.{head}: pick an entry from 0 to {len(block) - 1}."
            )
        entry = (
            with_value(block[int(head)], rest, value, origin, DATA if parent == DATA else "entry")
            if rest
            else value
        )
        return [*block[: int(head)], entry, *block[int(head) + 1 :]]
    if isinstance(block, str) and parent == "scaling":
        block = {"inputs": block, "target": block}
    elif isinstance(block, str):
        block = {_SHORT_FORMS.get(parent, "method"): block}
    elif not isinstance(block, dict):
        block = {}
    if key.count(".") > yaml_text.MAX_DEPTH:
        raise InputError(f"{origin}: a key may have at most {yaml_text.MAX_DEPTH} dots.")
    return {
        **block,
        head: with_value(block.get(head), rest, value, origin, head) if rest else value,
    }


def _sweep(plain: dict[str, Any], origin: str) -> Iterator[dict[str, Any]]:
    sweep = plain.pop("sweep", None) or {}
    if not isinstance(sweep, dict) or not all(isinstance(v, list) and v for v in sweep.values()):
        raise InputError(f"{origin}: sweep: give each key a list, such as `members: [5, 20]`.")
    sets = plain["data"] if isinstance(plain.get("data"), list) else []
    if prod(map(len, sweep.values())) * max(1, len(sets)) > MAX_SWEEP:
        raise InputError(f"{origin}: sweep: at most {MAX_SWEEP} runs. Use fewer values.")
    name = plain.get("name", "experiment")
    for (label, data), *values in product(_labelled(sets).items() or [("", None)], *sweep.values()):
        point, tags = {**plain, "data": data} if sets else plain, [label] * bool(sets)
        swept = {DATA: label} if sets else {}
        for key, value in zip(map(str, sweep), values, strict=True):
            point = with_value(point, key, value, origin)
            tags.append(f"{key}={_brief(value)}")
            if key in (DATA, "data.source", "data.target"):
                swept[DATA] = f"{swept.get(DATA, '')} {_label(value)}".lstrip()
            else:
                swept[key] = _brief(value)
        yield {**point, "name": f"{name}-{','.join(tags)}", "point": swept} if swept else point


def _label(data: Any) -> str:
    source = data.get("source", "") if isinstance(data, dict) else data
    return Path(str(source)).stem


def _labelled(sets: list[Any]) -> dict[str, Any]:
    """Each data set by its file's name, with whatever tells those of one name apart."""
    blocks = [each if isinstance(each, dict) else {"source": each} for each in sets]
    labelled: dict[str, Any] = {}
    for number, block in enumerate(blocks, 1):
        alike = [other for other in blocks if _label(other) == _label(block)]
        own = [v for k, v in block.items() if k != "source" and any(o.get(k) != v for o in alike)]
        label = "-".join([_label(block), *map(_brief, own)])
        labelled[f"{label}-{number}" if label in labelled else label] = block
    return labelled


def _brief(value: Any) -> str:
    if isinstance(value, list | dict):
        return "+".join(map(_brief, value.values() if isinstance(value, dict) else value))
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


def _checked(plain: dict[str, Any], origin: str, folder: Path) -> Config:
    try:
        config = Config.model_validate(plain)
    except ValidationError as error:
        faults = dict(map(_fault, reversed(error.errors())))
        lines = [f"{origin}: {key}: {text.rstrip('.')}." for key, text in reversed(faults.items())]
        raise InputError("\n".join(lines[:10]).replace("?.", "?")) from None
    if config.data.source in BUILT_IN:
        return config
    named = config.data.model_dump(include={"source", "test"}, exclude_none=True)
    paths = {key: str((folder / Path(name).expanduser()).absolute()) for key, name in named.items()}
    return config.model_copy(update={"data": config.data.model_copy(update=paths)})


def _fault(error: Any) -> tuple[str, str]:
    """One of pydantic's errors as a dotted key and a plain sentence."""
    # The branches of a union appear in the location under names such as `constrained-int`.
    parts = [str(part) for part in error["loc"] if not set(str(part)) & {"-", "["}]
    cause = error.get("ctx", {}).get("error")
    key = ".".join(parts + ([cause.key] if isinstance(cause, BadKey) else []))
    if cause:
        return key, str(cause)
    if error["type"] == "missing":
        return key, "missing. Add it" + (", such as `data: friedman1`" if key == "data" else "")
    if error["type"] == "model_type":
        text = "should hold keys, as in {key: value}"
    else:
        text = (
            error["msg"]
            .removeprefix("Input ")
            .replace("Tuple", "the list")
            .replace("tuple", "list")
        )
    return key, f"{text}; found {reprlib.repr(error['input'])}"
