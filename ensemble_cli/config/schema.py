"""What a config may say. docs/config.md describes every key."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, SerializeAsAny, model_validator

from ensemble_cli.datasets.fetched import FETCHED
from ensemble_cli.datasets.generated import GENERATED
from ensemble_cli.datasets.protocols import PROTOCOLS, KFold, Protocol
from ensemble_cli.datasets.shipped import SHIPPED
from ensemble_cli.errors import suggest
from ensemble_cli.methods.method import Method
from ensemble_cli.methods.registry import METHODS
from ensemble_cli.model.metrics import METRICS
from ensemble_cli.model.scaling import Scale
from ensemble_cli.pool.fold import PoolSpec, Validation
from ensemble_cli.settings import BadKey, Count, Members, Real, Settings, Whole, one_of
from ensemble_cli.training.settings import TRAINERS, Architecture, LevenbergMarquardt, Training

if TYPE_CHECKING:
    from ensemble_cli.datasets.tables import Spelling

BUILT_IN = (*GENERATED, *SHIPPED, *FETCHED)
DEFAULT_TRAINER = "levenberg-marquardt"
DEFAULT_METHODS = ("single", "bagging", "boosting", "clustering", "sequential", "neuralbag")
MAX_GENERATED_ROWS, MAX_GENERATED_CELLS = 2_000_000, 500_000_000

_listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
_path_as_text = BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value)
_split = BeforeValidator(lambda value: re.split(", *", value) if isinstance(value, str) else value)
_as_pairs = BeforeValidator(lambda value: [*value.items()] if isinstance(value, dict) else value)
Names = Annotated[tuple[str, ...], _listed]
AnyTraining = Annotated[SerializeAsAny[Training], one_of(TRAINERS, "trainer", DEFAULT_TRAINER)]
AnyMethod = Annotated[SerializeAsAny[Method], one_of(METHODS, "method")]


class Data(Settings):
    source: Annotated[str, Field(min_length=1), _path_as_text]
    rows: Annotated[Count, Field(ge=2, le=MAX_GENERATED_ROWS)] | None = None
    inputs: Annotated[Count, Field(le=10_000)] | None = None
    noise: Annotated[Real, Field(ge=0)] | None = None
    target: Annotated[
        Names, PlainSerializer(lambda names: names if names[1:] else "".join(names))
    ] = ()
    task: Literal["regression", "classification"] | None = None
    weight: str | None = None
    split: str | None = None
    test: Annotated[Annotated[str, Field(min_length=1)] | None, _path_as_text] = None
    drop: Names = ()
    keep: Names = ()
    categories: Names = ()
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None
    missing: Names = ()
    encoding: str | None = None
    header: bool = True
    bounded: bool = True
    predictions: bool = False

    @property
    def spelling(self) -> Spelling:
        from ensemble_cli.datasets.tables import Spelling

        return Spelling(
            self.decimal, self.dates, self.sheet, self.missing, self.encoding, self.header
        )

    @model_validator(mode="after")
    def _check_keys_against_source(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys() - {"source"}
        if self.source in GENERATED:
            allowed, standard = {"rows", "inputs", "noise"}, GENERATED[self.source]
            if self.inputs and self.inputs < standard.inputs:
                raise BadKey("inputs", f"{self.source} needs at least {standard.inputs} inputs")
            if (self.rows or 1) * (self.inputs or standard.inputs) > MAX_GENERATED_CELLS:
                raise BadKey("rows", f"rows × inputs may be at most {MAX_GENERATED_CELLS:,}")
        elif self.source in BUILT_IN:
            allowed = {"drop", "keep"}
        elif not self.target and "." not in self.source:
            raise BadKey("source", f"no data set '{self.source}'. {suggest(self.source, BUILT_IN)}")
        elif not self.target:
            raise BadKey("target", "missing. Name the column to predict")
        else:
            allowed = given - {"rows", "inputs", "noise"}
        if self.predictions and (self.test or self.target[1:]):
            raise BadKey("predictions", "takes one target, and no file to test on")
        if self.split and self.test:
            raise BadKey("test", "give a file to test on or a column to split by, not both")
        if stray := sorted(given - allowed):
            raise BadKey(stray[0], f"does not apply to the source '{self.source}'. Remove it")
        return self


class Scaling(Settings):
    inputs: Scale = "standard"
    target: Scale = "standard"


class PoolEntry(Settings):
    """One kind of network in a mixed pool."""

    network: Architecture
    training: AnyTraining
    members: Members = 10

    @model_validator(mode="before")
    @classmethod
    def _suit_the_trainer(cls, given: Any) -> Any:
        return (
            {"training": {}, **_with_trainer_defaults(given)} if isinstance(given, dict) else given
        )


def _trainer_of(given: dict[str, Any]) -> type[Training]:
    training = given.get("training")
    name = training.get("trainer") if isinstance(training, dict) else training
    return TRAINERS.get(name if isinstance(name, str) else "", LevenbergMarquardt)


def _with_trainer_defaults(given: dict[str, Any]) -> dict[str, Any]:
    network = given.get("network", {})
    if not isinstance(network, dict):
        return given
    return {**given, "network": _trainer_of(given).network | network}


def _validation(value: Any) -> Any:
    if value is None or value in ("out-of-bag", "cross-fit", "none"):
        return value or "none"
    if isinstance(value, float) and 0 < value < 1:
        return value
    raise ValueError("should be a share between 0 and 1, out-of-bag, cross-fit or none")


def _metric(value: Any) -> str | None:
    name = re.sub("[- ]", "_", str(value).lower())
    if value is not None and name not in (*METRICS, "mse"):
        raise ValueError(f"unknown metric '{value}'. {suggest(name, METRICS)}")
    return value and {"mse": "rmse"}.get(name, name)


class Config(Settings):
    name: Annotated[str, Field(min_length=1, max_length=300)] = "experiment"
    seed: Whole = 0
    data: Annotated[Data, BeforeValidator(lambda v: {"source": v} if isinstance(v, str) else v)]
    protocol: Annotated[SerializeAsAny[Protocol], one_of(PROTOCOLS, "kind", "kfold")] = KFold()
    scaling: Scaling
    network: Architecture
    training: AnyTraining = LevenbergMarquardt()
    members: Members = 20
    pool: Annotated[tuple[PoolEntry, ...], Field(max_length=100)] = ()
    bootstrap: bool = True
    validation: Annotated[Validation, BeforeValidator(_validation)] = 0.2
    max_members: Count | None = None
    point: Annotated[
        tuple[tuple[str, str], ...], _as_pairs, PlainSerializer(lambda pairs: dict(pairs))
    ] = ()
    metric: Annotated[str | None, BeforeValidator(_metric)] = None
    methods: Annotated[tuple[AnyMethod, ...], _listed, _split, Field(min_length=1, max_length=200)]

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if given.get("pool") and (both := given.keys() & {"network", "training", "members"}):
            raise BadKey(min(both), "with `pool`, give this in each of the pool's entries instead")
        data, protocol = given.get("data"), given.get("protocol", {})
        own_splits = isinstance(data, dict) and (data.get("split") or data.get("test"))
        if own_splits and isinstance(protocol, dict):
            given = {**given, "protocol": {"repeats": 1, **protocol}}
        default = _trainer_of(given).scaling
        scaling = given.get("scaling", default) or "none"
        if isinstance(scaling, str):
            scaling = {"inputs": scaling, "target": scaling}
        elif isinstance(scaling, dict):
            scaling = {"inputs": default, "target": default, **scaling}
        return {"methods": DEFAULT_METHODS, **_with_trainer_defaults(given), "scaling": scaling}

    @property
    def pool_spec(self) -> PoolSpec:
        entries: tuple[PoolEntry | Config, ...] = self.pool or (self,)
        kinds = tuple((entry.network, entry.training, entry.members) for entry in entries)
        return PoolSpec(kinds, self.validation, self.bootstrap)

    def scaling_for(self, method: Method) -> Scaling:
        return self.scaling if method.follows_pool_spec else Scaling()

    def with_sources(self, method: Method) -> list[Method]:
        """The method, after the one that it takes its size from, if any."""
        return [*(other for other in self.methods if other.name == method.needs), method]

    def for_each_target(self) -> list[Config]:
        """With several targets, a config for each, in which the others are no inputs."""
        if len(targets := self.data.target) < 2:
            return [self]
        configs = []
        for index, target in enumerate(targets):
            drop = (*self.data.drop, *targets[:index], *targets[index + 1 :])
            data = self.data.model_copy(update={"target": (target,), "drop": drop})
            point = dict(self.point)
            point |= {"data": f"{point.get('data', '')} {target}".lstrip()} if point else {}
            update = {"name": f"{self.name}-{target}", "data": data, "point": (*point.items(),)}
            configs.append(self.model_copy(update=update))
        return configs

    def check_for_classes(self) -> None:
        """Raise BadKey if the config holds anything that cannot classify."""
        for index, method in enumerate(self.methods):
            if reason := method.why_not_classes:
                raise BadKey(
                    f"methods.{index}", f"{method.method} cannot classify: {reason}. Remove it"
                )
        for _, training, _ in self.pool_spec.specs:
            if training.why_not_classes and any(m.follows_pool_spec for m in self.methods):
                raise BadKey(
                    "pool" if self.pool else "training.trainer",
                    f"{training.trainer} cannot classify: {training.why_not_classes}. "
                    "Use levenberg-marquardt, bayesian or adam",
                )

    def resolved(self) -> dict[str, Any]:
        """Every setting in force, as plain values that validate to this config again."""
        plain = self.model_dump(mode="json")
        plain["data"] = self.data.model_dump(mode="json", exclude_defaults=True)
        plain["methods"] = [method.entry() for method in self.methods]
        for unused in ("network", "training", "members") if self.pool else ("pool",):
            del plain[unused]
        return {
            key: value for key, value in plain.items() if value or key not in ("metric", "point")
        }

    @model_validator(mode="after")
    def _check_training(self) -> Self:
        if self.validation == "out-of-bag" and not self.bootstrap:
            raise BadKey("validation", "out-of-bag needs bootstrap: true")
        if self.protocol.kind == "time" and self.validation in ("out-of-bag", "cross-fit"):
            raise BadKey(
                "validation", "with time, the latest rows validate. Give a share, like 0.2"
            )
        if self.protocol.kind in ("group", "time") and self.data.source in BUILT_IN:
            raise BadKey("protocol", f"{self.protocol.kind} needs a column of your own file")
        for network, training, _ in self.pool_spec.specs:
            usual = type(training).model_fields["patience"].default
            if training.patience not in (None, usual) and self.validation == "none":
                raise BadKey("training.patience", "needs held-out rows. Set it to null")
            try:
                training.check(network.shape(self.data.inputs or 1))
            except ValueError as error:
                raise BadKey("pool" if self.pool else "network", str(error)) from None
        return self

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        names = [method.name for method in self.methods]
        sizers = [m.name for m in self.methods if m.shares_pool and not m.needs]
        for index, method in enumerate(self.methods):
            try:
                if method.name in names[:index]:
                    raise ValueError(f"'{method.name}' is listed twice. Give each its own label")
                if (size := method.needs) is not None and size not in sizers:
                    raise ValueError(
                        f"{method.name} takes its size from '{size}', which is not a selector of "
                        "this config. Add it to methods, or set size to a selector or a number"
                    )
                if not self.data.predictions:
                    method.check(self.pool_spec)
                elif not method.shares_pool:
                    raise ValueError(f"{method.method} trains its own models. List only selectors")
            except ValueError as error:
                raise BadKey(f"methods.{index}", str(error)) from None
        if self.data.task == "classification":
            self.check_for_classes()
        return self
