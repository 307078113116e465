"""What a method is. Its fields are its options in a config."""

from importlib import import_module
from typing import Annotated, Any, ClassVar

from pydantic import Field

from ensemble_cli.model.ensemble import Ensemble
from ensemble_cli.model.members import Member
from ensemble_cli.pool.fold import PoolSpec, TrainingFold
from ensemble_cli.pool.lockstep import Asks
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import HeldOut, Selection
from ensemble_cli.seeds import Seed
from ensemble_cli.settings import Settings
from ensemble_cli.training.rows import Rows

ORIGINS: dict[type, Any] = {}
"""For a method from a user's file, the plug-in that can make it again in another process."""


class Method(Settings):
    """One entry point, `fit`, and what the planner and the config check need to know of it."""

    method: str = ""
    label: Annotated[str, Field(min_length=1, max_length=100)] | None = None

    follows_pool_spec: ClassVar[bool] = True  # if not, the config's networks and scaling are unused
    shares_pool: ClassVar[bool] = False  # whether it needs no networks but the fold's pool
    saves: ClassVar[bool] = True  # whether a model file can hold its members
    estimates_itself: ClassVar[bool] = False  # whether its selections have an `estimate`
    why_not_classes: ClassVar[str] = ""  # if it cannot classify
    libraries: ClassVar[tuple[str, ...]] = ()  # imported first, so that their threads are limited

    def fit(self, fold: TrainingFold) -> Asks[Selection]:
        raise NotImplementedError

    @property
    def name(self) -> str:
        return self.label or self.method

    @property
    def needs(self) -> str | None:
        """The name of a selector whose selection `fit` reads from the fold."""
        return None

    def check(self, pool_spec: PoolSpec) -> None:
        """Raise ValueError, with the mend, if the method cannot work with such a pool."""

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        """How many networks one fold asks for at a time, so that folds can be grouped."""
        return pool_spec.members

    def core_seconds(self, rows: int) -> float:
        """Roughly what one fit costs, if a GPU can shorten it and the pool does not size it."""
        return 0

    def load(self) -> None:
        for library in self.libraries:
            import_module(library)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if plugin := ORIGINS.get(type(self)):
            return plugin.rebuilt, (dict(self),)
        return super().__reduce_ex__(protocol)

    def entry(self) -> str | dict[str, Any]:
        """The method as a config lists it."""
        options = self.model_dump(mode="json", exclude_none=True)
        return options if len(options) > 1 else self.method


class Selector(Method):
    """Picks an ensemble from the pool that all of a fold's selectors share."""

    shares_pool = True
    needs_held_out_rows: ClassVar[bool] = False
    needs_shared_rows: ClassVar[bool] = False  # all members validated on the same rows

    def select(self, pool: Pool) -> Selection:
        raise NotImplementedError

    def fit(self, fold: TrainingFold) -> Asks[Selection]:
        pool = yield from fold.pool()
        return self.select(pool)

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

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        return pool_spec.members * (1 + pool_spec.stand_ins)


class Baseline(Method):
    """One model from scikit-learn. Its probabilities are calibrated as the ensembles' are."""

    follows_pool_spec = False
    libraries = ("sklearn",)

    def train(self, rows: Rows, seed: Seed) -> Member:
        raise NotImplementedError

    def fit(self, fold: TrainingFold) -> Asks[Selection]:
        yield from ()
        rows, held_out = fold.rows, []
        if rows.groups.count > 1:
            aside = rows.groups.last(0.2, fold.seed.rng("validation"))

            def by_stand_in() -> Any:
                stand_in = self.train(rows.take(~aside), fold.seed)
                return rows.likelihood.predictions(stand_in.predict(rows.inputs[aside]))

            held_out.append(HeldOut(aside, by_stand_in))
        ensemble = Ensemble.of([self.train(rows, fold.seed)], rows.likelihood)
        return Selection(ensemble, tuple(held_out))

    def networks_at_once(self, pool_spec: PoolSpec) -> int:
        return 0
