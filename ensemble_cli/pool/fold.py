"""A fold's training rows with the settings of its pool, and the requests that follow."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from ensemble_cli.model.members.network import Network
from ensemble_cli.pool.given import GivenPool
from ensemble_cli.pool.lockstep import Asks
from ensemble_cli.pool.pool import Pool
from ensemble_cli.pool.selection import Selection
from ensemble_cli.seeds import Seed
from ensemble_cli.training.request import NetworkSpec, Request
from ensemble_cli.training.rows import Rows
from ensemble_cli.training.settings import Architecture, Training

Validation = float | Literal["out-of-bag", "cross-fit", "none"]
CROSS_FIT_PARTS = 5

Trained = list[Network | None]
"""A network for each of a pool's requests, or None where it diverged."""


@dataclass(frozen=True)
class PoolSpec:
    """Everything that decides a pool, besides its rows and seed."""

    specs: tuple[tuple[Architecture, Training, int], ...]  # with the number of members of each
    validation: Validation = 0.2
    bootstrap: bool = True

    @property
    def members(self) -> int:
        return sum(count for _, _, count in self.specs)

    @property
    def stand_ins(self) -> int:
        """How many more networks are trained for each member, only to validate it."""
        return CROSS_FIT_PARTS if self.validation == "cross-fit" else 0

    def stored_weights(self, inputs: int) -> int:
        """About how many numbers a member's checkpoints take, on average."""
        total = sum(
            count * network.shape(inputs).size * min(training.checkpoints, training.epochs)
            for network, training, count in self.specs
        )
        return total // self.members


@dataclass(eq=False)
class TrainingFold:
    rows: Rows
    pool_spec: PoolSpec
    seed: Seed
    trained: Trained | None = None
    models: int = 0  # if any, the inputs are their predictions, and they are the pool
    source: np.ndarray | None = None  # (input,), the table's column behind each
    max_members: int | None = None  # a method need not heed it, if its selection has steps
    ahead: float = 0  # the work that the method will order later, over that which it orders now
    selections: dict[str, Selection] = field(default_factory=dict)  # so far, by the method's name

    def pool(self) -> Asks[Pool]:
        """The pool that all selectors share. Only the first to ask has it trained."""
        if self.trained is None and not self.models:
            self.trained = yield self.pool_requests
        return self._pool

    @cached_property
    def _pool(self) -> Pool:
        if self.models:
            return GivenPool(self.rows, self.seed, self.models)
        stand_ins = self.pool_spec.stand_ins
        return Pool(self.rows, self.seed, self.pool_requests, self.trained or [], stand_ins)

    @cached_property
    def specs(self) -> list[NetworkSpec]:
        """Each member's spec. They take turns, so that any first few members are a mixture."""
        made = [
            (NetworkSpec.of(self.rows, net, training), n)
            for net, training, n in self.pool_spec.specs
        ]
        return [spec for turn in range(self.pool_spec.members) for spec, n in made if turn < n]

    @cached_property
    def set_aside(self) -> np.ndarray:
        """The rows that no network trains on. They are split off before any bootstrap."""
        if isinstance(self.pool_spec.validation, str):
            return np.zeros(len(self.rows), bool)
        return self.rows.groups.last(self.pool_spec.validation, self.seed.rng("validation"))

    def request(self, member: int, counts: np.ndarray, seed: Seed) -> Request:
        """Ask for one network, validated on the rows set aside or else on those it never draws."""
        out_of_bag = self.pool_spec.validation in ("out-of-bag", "cross-fit")
        held_out = counts == 0 if out_of_bag else self.set_aside
        return Request(self.specs[member], counts, held_out, seed)

    @cached_property
    def pool_requests(self) -> list[Request]:
        """Each member of the pool, followed by its stand-ins.

        A stand-in has its member's initial weights and rows, less the part that it validates on.
        It trains for as long as its member, whose every checkpoint it must vouch for.
        """
        groups, usable, requests = self.rows.groups, ~self.set_aside, []
        if self.pool_spec.stand_ins:
            parts = groups.parts(self.pool_spec.stand_ins, self.seed.rng("validation"))
        for member, spec in enumerate(self.specs):
            seed = self.seed.child("member", member)
            counts = usable.astype(np.int32)
            if self.pool_spec.bootstrap:
                counts = groups.bootstrap(usable, seed.rng("bootstrap"))
            if not self.pool_spec.stand_ins:
                requests.append(self.request(member, counts, seed))
                continue
            requests.append(Request(spec, counts, self.set_aside, seed))
            for part in range(self.pool_spec.stand_ins):
                rest = counts * (parts != part)
                rest = rest if rest.any() else (parts != part).astype(np.int32)
                requests.append(Request(spec, rest, parts == part, seed, may_stop=False))
        return requests
