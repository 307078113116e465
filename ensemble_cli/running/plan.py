"""Cutting a config into units, and naming each by everything that affects its numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

from ensemble_cli.config.schema import Config
from ensemble_cli.methods.method import Method
from ensemble_cli.methods.plugins import code_of
from ensemble_cli.running.provenance import (
    ALL_CODE,
    METHOD_CODE,
    TRAINING_CODE,
    code_version,
    fingerprint,
    versions,
)
from ensemble_cli.running.source import Place, Source
from ensemble_cli.running.unit import Unit

UNIT_CELLS = {"cpu": 2_000_000, "cuda": 500_000_000}
"""The most cells of data and of checkpointed weights that grouping folds may put in one unit."""


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config
    source: Source
    device: str
    rows: int = 0  # that one fit trains on

    def units(self) -> Iterator[Unit]:
        """Groups follow from the config and the device, never from the number of workers."""
        selectors = tuple(m for m in self.config.methods if m.shares_pool)
        others = [(m,) for m in self.config.methods if not m.shares_pool]
        places = tuple(self.source.places(self.config))
        for methods in others + ([selectors] if selectors else []):
            size = self._folds_together(methods[0])
            for start in range(0, len(places), size):
                yield Unit(self.config, places[start : start + size], methods, self.device)

    def _folds_together(self, method: Method) -> int:
        if self.config.data.predictions:
            return 1
        pool_spec, (rows, inputs) = self.config.pool_spec, self.source.dataset.inputs.shape
        if not (networks := method.networks_at_once(pool_spec)):
            return 1
        cells = rows * (inputs + networks)
        wanted = 1
        if method.follows_pool_spec:
            wanted = max(training.together for _, training, _ in pool_spec.specs) // networks
        if self.device == "cuda":
            wanted = len(self.source.places(self.config))
            cells += networks * pool_spec.stored_weights(inputs)
        return max(1, min(wanted, UNIT_CELLS[self.device] // cells))

    @property
    def least_bytes(self) -> int:
        """What one fit holds at its peak, at least: the inputs and the pool."""
        source, pool_spec = self.source, self.config.pool_spec
        rows, width = self.rows, source.width
        networks = [
            m.networks_at_once(pool_spec) for m in self.config.methods if m.follows_pool_spec
        ]
        each = 5 * rows + 4 * pool_spec.stored_weights(width)
        pool = 0 if self.config.data.predictions else max(networks, default=0) * each
        return source.dataset.inputs.nbytes + rows * width * 4 + max(rows * width * 8, pool)

    def _settings(self, method: Method, places: tuple[Place, ...]) -> tuple[object, ...]:
        config = self.config
        return (
            self.source.digest, places, self.device, versions(), config.seed,
            config.protocol.model_dump(exclude={"repeats"}),
            (config.pool_spec, config.scaling) if method.follows_pool_spec else None,
        )  # fmt: skip

    def pool_key(self, unit: Unit) -> str:
        return fingerprint(
            self._settings(unit.methods[0], unit.places), code_version(TRAINING_CODE)
        )

    def stored_keys(self) -> set[str]:
        """Of all that the run stores."""
        units = list(self.units())
        pools = {self.pool_key(unit) for unit in units if unit.methods[0].shares_pool}
        return pools | {self.outcome_key(unit, m) for unit in units for m in unit.methods}

    def vouches_for(self, method: Method) -> bool:
        """Whether the keys cover the method's code. One registered from Python has no source."""
        return None not in self._code(self.config.with_sources(method))

    def _code(self, methods: Sequence[Method]) -> list[list[str] | None]:
        return [code_of(type(each)) for each in methods]

    def outcome_key(self, unit: Unit, method: Method) -> str:
        options = [each.model_dump(exclude={"label"}) for each in self.config.with_sources(method)]
        settings = self._settings(method, unit.places)
        code = code_version(METHOD_CODE), self._code(self.config.with_sources(method))
        return fingerprint(settings, options, self.config.max_members, code)

    def run_key(self) -> str:
        code, dataset = (
            (code_version(ALL_CODE), self._code(self.config.methods)),
            self.source.pooled[0],
        )
        lines = None if dataset.lines is None else sha256(dataset.lines.tobytes()).hexdigest()
        data = self.source.digest, lines, self.source.notes
        return fingerprint(self.config.resolved(), data, self.device, versions(), code)
