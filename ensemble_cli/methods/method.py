"""The three kinds of method. A method's fields are its options in a config."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, ClassVar, Protocol

import numpy as np
from pydantic import Field

from ensemble_cli.datasets.rows import Rows
from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.fold import Asks, PoolSpec, TrainingFold
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.stopped import Selection
from ensemble_cli.seeds import Seed
from ensemble_cli.settings import Settings
from ensemble_cli.training.batching import train


class Method(Settings):
    method: str = ""
    label: Annotated[str, Field(min_length=1, max_length=100)] | None = None

    follows_pool_spec: ClassVar[bool] = True  # if not, the config's networks and scaling are unused

    @property
    def name(self) -> str:
        return self.label or self.method

    def entry(self) -> str | dict[str, Any]:
        """The method as a config lists it."""
        options = self.model_dump(mode="json", exclude_none=True)
        return options if len(options) > 1 else self.method

    def load(self) -> None:
        """Import the libraries that the method needs, so that their threads can be limited."""

    def check(self, pool_spec: PoolSpec) -> None:
        """Raise ValueError, with the mend, if the method cannot work with this recipe."""


class Selector(Method):
    """Picks an ensemble from the pool that all of a fold's selectors share."""

    needs_held_out_rows: ClassVar[bool] = False
    needs_shared_rows: ClassVar[bool] = False  # all members validated on the same rows
    lone_members: ClassVar[bool] = False  # score the members one by one, not their combination

    def check(self, pool_spec: PoolSpec) -> None:
        if self.needs_shared_rows and pool_spec.validation in ("none", "out-of-bag"):
            raise ValueError(
                f"{self.method} needs rows that no member trained on. "
                "Set validation to cross-fit, or to a share such as 0.2"
            )
        if self.needs_held_out_rows and pool_spec.validation == "none":
            raise ValueError(
                f"{self.method} needs held-out rows. "
                "Set validation to a share such as 0.2, out-of-bag or cross-fit"
            )

    def select(self, pool: Pool) -> Selection:
        raise NotImplementedError


class Builder(Method):
    """Asks for training as it goes."""

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        """How many networks one fold asks for at a time, so that folds can be grouped."""
        return pool_spec.members

    def build(self, fold: TrainingFold) -> Asks[Selection]:
        raise NotImplementedError


class Predictor(Protocol):
    def predict(self, inputs: np.ndarray) -> np.ndarray: ...


class Baseline(Method):
    """Wraps a scikit-learn model."""

    follows_pool_spec = False
    saves: ClassVar[bool] = False  # whether `fit` returns a Selection, which a model file can hold

    def load(self) -> None:
        import_module("sklearn")

    def fit(self, rows: Rows, seed: Seed) -> Selection | Predictor:
        raise NotImplementedError


def build_together(
    builder: Builder, folds: Sequence[TrainingFold], device: str = "cpu"
) -> list[Selection]:
    """Advance a builder on several folds in lockstep, so that their networks train together."""
    builds = [builder.build(fold) for fold in folds]
    asked = {index: next(build) for index, build in enumerate(builds)}
    choices = {}
    while asked:
        trained = iter(train([request for each in asked.values() for request in each], device))
        for index, requests in list(asked.items()):
            answer: list[Network | None] = [next(trained) for _ in requests]
            try:
                asked[index] = builds[index].send(answer)
            except StopIteration as end:
                choices[index] = end.value
                del asked[index]
    return [choices[index] for index in range(len(folds))]
