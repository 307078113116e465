"""The commands that train on a user's own table. They read its options from their context."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from ensemble_cli.cli import options as o
from ensemble_cli.cli.saying import say
from ensemble_cli.fork_server import ForkServer
from ensemble_cli.output import Output

if TYPE_CHECKING:
    from ensemble_cli.config.schema import Config
    from ensemble_cli.running.source import Source
    from ensemble_cli.storage.run import Run

READING = (
    "target",
    "task",
    "weight",
    "drop",
    "keep",
    "decimal",
    "dates",
    "sheet",
    "missing",
    "encoding",
)
"""Options that are keys of a config's `data` too."""


def _configured(
    context: Context, methods: Sequence[Any], data: dict[str, Any] | None = None, **more: Any
) -> tuple[Config, list[Source]]:
    from ensemble_cli.api.table_config import file_config, protocol_for

    asked = context.params
    data = {key: asked[key] for key in (*READING, "split") if asked.get(key)} | (data or {})
    data |= {"categories": asked["category"]} if asked.get("category") else {}
    data |= {"test": str(Path(asked["test"]).absolute())} if asked.get("test") else {}
    data |= {"bounded": False} if asked.get("unbounded") else {}
    data |= {"header": False} if asked["no_header"] else {}
    given = {key: asked[key] for key in ("max_members", "metric") if asked.get(key)}
    given |= {"protocol": protocol_for(asked["group"], asked["time"]), "methods": methods} | more
    file, settings = Path(asked["file"]), asked["settings"] or ()
    return file_config(file, data, given, settings, context.info_name or "")


def _run(context: Context, config: Config, sources: list[Source], jobs: int | None) -> list[Run]:
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.running.runner import run_configs
    from ensemble_cli.running.workers import Workers

    asked, loaded = context.params, dict(zip(config.data.target, sources, strict=True))
    workers = Workers(jobs, str(asked.get("device", "cpu")), asked["scheduler"])
    out, force = Path(asked["out"]), asked["force"]
    return run_configs(
        [config], out, workers, Terminal(), force, lambda c: loaded[c.data.target[0]]
    )


def _point_to(runs: Sequence[Run], out: Path) -> None:
    folders = ", ".join(str(each.folder) for each in runs)
    more = f"`ensemble table {shlex.quote(str(out))}` and `ensemble report` show more"
    say(sys.stderr, f"The results, and the config that gave them, are in {folders}. {more}.")


def compare(
    context: Context,
    file: o.File,
    target: o.Target,
    out: o.Out = Path("results"),
    metric: o.Metric = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Score on this file, in place of folds.")
    ] = None,
    split: o.Split = None,
    task: o.Tasks = None,
    weight: o.Weight = None,
    group: o.Group = None,
    time: o.Time = None,
    effort: o.Effort = 1.0,
    max_members: o.MaxMembers = None,
    unbounded: o.Unbounded = False,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    category: o.Category = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = False,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Rank the ensembles and two plain baselines on a table, and say which to fit."""
    ForkServer.start(jobs, scheduler)
    from ensemble_cli.api.table_config import COMPARED, with_effort
    from ensemble_cli.methods.plugins import load_plugins
    from ensemble_cli.report.conclusion import Ranking
    from ensemble_cli.report.formats import render
    from ensemble_cli.report.tables import Scores

    methods = list(dict.fromkeys([*COMPARED, *load_plugins(plugin or ())]))
    config, sources = _configured(context, with_effort(methods, effort))
    runs, listings = _run(context, config, sources, jobs), []
    for run, own in zip(runs, config.for_each_target(), strict=True):
        ranking, more = Ranking.of(Scores.of(run)), []
        if label := ranking.recommended:
            why = "" if label == ranking.order[0] else ", the best that a model file can hold"
            more = [
                "",
                f"Use {label}{why}. To train it on all rows:",
                _fit_line(context, own, label),
            ]
        listings.append(ranking.listing(more))
    sys.stdout.write(render(listings, "text"))
    _point_to(runs, out)


def _fit_line(context: Context, config: Config, label: str) -> str:
    """The command that fits one of the compared methods, with the table read as it was."""
    import json

    from ensemble_cli.methods.plugins import files_of
    from ensemble_cli.storage.run import folder_name

    method = next(each for each in config.methods if each.name == label)
    asked = dict[str, Any](context.params, target=config.data.target, drop=config.data.drop)
    asked["drop"] += (config.data.split,) * bool(config.data.split)
    asked |= {"plugin": files_of(type(method)), "out": f"{folder_name(config.name)}.model"}
    asked["set"] = [each for each in asked["settings"] or () if not each.startswith("methods")]
    if method.model_dump(exclude_defaults=True).keys() - {"method", "effort"}:
        entries = [each.entry() for each in config.with_sources(method)]
        asked["set"].append(f"methods={json.dumps(entries)}")
    elif method.method != "auto":
        asked["method"] = method.method
    asked["effort"] = (effort := getattr(method, "effort", 1)) != 1 and effort
    names = (*READING, "category", "group", "time", "method", "effort", "max_members", "plugin")
    file, pieces = str(asked["file"]), ["--unbounded"] * asked["unbounded"]
    pieces += ["--no-header"] * asked["no_header"]
    for name in (*names, "set", "out"):
        values = asked.get(name) or ()
        for value in map(str, values if isinstance(values, list | tuple) else [values]):
            joint = "=" if value.startswith("-") else " "
            pieces.append(f"--{name.replace('_', '-')}{joint}{shlex.quote(value)}")
    lines = [f"  ensemble fit {shlex.quote('./' * file.startswith('-') + file)}"]
    for piece in pieces:
        lines += ["   "] * (len(f"{lines[-1]} {piece} \\") > 80)
        lines[-1] += f" {piece}"
    return " \\\n".join(lines)


def select(
    context: Context,
    file: o.File,
    target: o.Target,
    out: o.Out = Path("results"),
    metric: o.Metric = None,
    split: o.Split = None,
    task: o.Tasks = None,
    weight: o.Weight = None,
    group: o.Group = None,
    time: o.Time = None,
    max_members: o.MaxMembers = None,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = False,
    jobs: Annotated[
        int, Option(min=1, metavar="N", help="The cores to use.", rich_help_panel=o.RUNNING)
    ] = 1,
    scheduler: o.Scheduler = None,
    force: o.Force = False,
) -> None:
    """Choose among your own models, from a table of their out-of-fold predictions."""
    from ensemble_cli.api.table_config import SELECTORS
    from ensemble_cli.methods.plugins import load_plugins
    from ensemble_cli.methods.registry import METHODS
    from ensemble_cli.report.formats import render
    from ensemble_cli.report.selected import selection_listings

    added = load_plugins(plugin or ())
    own = [name for name in added if METHODS[name].shares_pool and name not in SELECTORS]
    name = f"{file.stem}-select"
    config, sources = _configured(context, [*SELECTORS, *own], {"predictions": True}, name=name)
    runs = _run(context, config, sources, jobs)
    sys.stdout.write(render([each for run in runs for each in selection_listings(run)], "text"))
    _point_to(runs, out)


def fit(
    context: Context,
    file: o.File,
    target: o.Target,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    method: Annotated[str, Option(metavar="NAME", help="See `ensemble list`.")] = "auto",
    task: o.Tasks = None,
    weight: o.Weight = None,
    group: o.Group = None,
    time: o.Time = None,
    effort: o.Effort = 1.0,
    max_members: o.MaxMembers = None,
    unbounded: o.Unbounded = False,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    drop: o.Drop = None,
    keep: o.Keep = None,
    category: o.Category = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    sheet: o.Sheet = None,
    missing: o.Missing = None,
    encoding: o.Encoding = None,
    no_header: o.NoHeader = False,
    jobs: o.Jobs = None,
    device: o.Devices = o.Device.auto,
    scheduler: o.Scheduler = None,
    force: o.Replace = False,
) -> None:
    """Train on a whole table, save the model, and say what error to expect."""
    from ensemble_cli.api.fitting import fit_model, methods_to_fit
    from ensemble_cli.api.table_config import with_effort
    from ensemble_cli.cli.terminal import Terminal
    from ensemble_cli.methods.plugins import load_plugins
    from ensemble_cli.model.model_file import is_model, save_model
    from ensemble_cli.report.model_text import describe
    from ensemble_cli.running.workers import Workers

    output = Output(out, "a model", is_model, force)
    output.check(file, *plugin or ())
    load_plugins(plugin or ())
    workers, terminal = Workers(jobs, device.value, scheduler), Terminal(resumes=False)
    config, sources = _configured(context, with_effort(methods_to_fit(method), effort))
    for source in sources:
        terminal.data(config, source)
    model = fit_model(config, sources, workers, terminal)
    with output.open() as sink:
        save_model(model, sink)
        size = sink.tell()
    say(output.messages, f"Wrote {out} ({size / 1000:,.0f} kB)", *describe(model))
