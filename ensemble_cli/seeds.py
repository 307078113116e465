"""Random streams that derive from names, so that no result depends on the order of work."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np


@dataclass(frozen=True)
class Seed:
    """A path of names, such as (0, "repeat", 2, "fold", 7, "member", 3)."""

    names: tuple[int | str, ...]

    def child(self, *names: int | str) -> Seed:
        return Seed(self.names + names)

    def number(self) -> int:
        text = "/".join(map(str, self.names))
        return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())

    def rng(self, *names: int | str) -> np.random.Generator:
        return np.random.default_rng(self.child(*names).number())
