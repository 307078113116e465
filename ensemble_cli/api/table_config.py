"""The config that `compare`, `fit` and the estimator run when the user gives only a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ensemble_cli.config.loading import make_configs
from ensemble_cli.config.schema import DEFAULT_METHODS, Config
from ensemble_cli.errors import InputError
from ensemble_cli.pool.fold import Validation
from ensemble_cli.running.source import Source, load_sources

COMPARED = ("auto", *DEFAULT_METHODS, "stacking", "linear", "gradient-boosting")
SELECTORS = (
    "single", {"method": "top-k", "size": 1, "label": "best-one"}, "bagging", "clustering",
    "sequential", "top-k", "random-k", "stacking", "greedy", "gasen",
)  # fmt: skip
FOLDS = 5
WIDE, MANY_CLASSES = 450, 20
"""With more encoded inputs or classes, the pools are trained by `adam`."""
WIDE_FOR_OWN_NETWORK = 50
"""Levenberg-Marquardt is quick on more inputs only with the usual network."""


def protocol_for(group: str | None = None, time: str | None = None) -> dict[str, Any]:
    if group and time:
        raise InputError("Give --group or --time, not both: they split the rows in different ways.")
    kind = {"kind": "group" if group else "time", "column": group or time} if group or time else {}
    return {**kind, "folds": FOLDS, "repeats": 1}


def is_usual(config: Config) -> bool:
    """Whether the user asked for no splits but those of `protocol_for`."""
    protocol = config.protocol
    asked = protocol.fold_count, protocol.repeats, getattr(protocol, "shuffle", True)
    return asked == (FOLDS, 1, True) and not config.data.split


def with_effort(methods: Sequence[Any], effort: float) -> list[Any]:
    if effort != 1 and "auto" not in methods:
        raise InputError("effort applies to the method auto. For others, set members and epochs.")
    return [{"method": m, "effort": effort} if m == "auto" else m for m in methods]


def suited(
    given: dict[str, Any], config: Config, sources: Sequence[Source], settings: Sequence[str] = ()
) -> dict[str, Any]:
    """`given`, which made `config`, with the defaults that depend on the table and the method."""
    chosen = given.keys() | {setting.partition("=")[0].split(".")[0] for setting in settings}
    most = WIDE_FOR_OWN_NETWORK if "network" in chosen else WIDE
    wide = any(s.width > most or len(s.dataset.classes) > MANY_CLASSES for s in sources)
    if wide and not chosen & {"training", "pool"}:
        given = {"training": {"trainer": "adam"}, **given}
    if config.bootstrap and config.protocol.kind != "time":
        given = {"validation": usual_validation(config.resolved()["methods"]), **given}
    return given


def usual_validation(methods: list[Any]) -> Validation:
    """A lone bag selects nothing, so its members need no common rows, and every row can train."""
    return "out-of-bag" if methods == ["bagging"] else Config.model_fields["validation"].default


def file_config(
    file: Path, data: dict[str, Any], given: dict[str, Any], settings: Sequence[str], origin: str
) -> tuple[Config, list[Source]]:
    """Read a file, and make the one config for it. `--set` has the last word."""
    given = {"name": file.stem, "data": {"source": str(file.absolute()), **data}, **given}
    if any(setting.startswith("protocol.kind=") for setting in settings):
        given["protocol"] = {}
    first, *others = make_configs(given, settings, origin)
    if others:
        raise InputError(f"{origin}: a sweep needs a config file and `ensemble run`.")
    sources = load_sources(first)
    return make_configs(suited(given, first, sources, settings), settings, origin)[0], sources
