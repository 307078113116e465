"""What a config says of networks and trainers. Importing this loads neither torch nor Numba."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from ensemble_cli.model.members.network import Activation, Shape
from ensemble_cli.settings import Count, Positive, Real, Settings, Share, Whole

LANES = 32
"""The most networks that `backprop` trains in one vector operation, on any processor."""

Fraction = Annotated[Real, Field(ge=0, lt=1)]
Epochs = Annotated[Count, Field(le=10_000_000)]
Layers = Annotated[
    tuple[Annotated[Count, Field(le=4096)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, int) else value),
    Field(max_length=16),
]


class Architecture(Settings):
    hidden: Layers = (10,)
    activation: Activation = "tanh"
    ramps: Annotated[Whole, Field(ge=0, le=256)] = 0

    def shape(self, inputs: int) -> Shape:
        """The shape on so many inputs, if each gets all its ramps."""
        return Shape(inputs * (1 + self.ramps), self.hidden, self.activation)


class Training(Settings):
    """Settings that every trainer takes. Subclasses describe their trainer to the planner."""

    trainer: str
    epochs: Epochs
    checkpoints: Annotated[Count, Field(le=10_000)] = 100
    patience: Count | None = None

    code: ClassVar[str]  # the trainer's class, as "module:name" within this package
    network: ClassVar[dict[str, Any]] = {}  # defaults that suit the trainer
    scaling: ClassVar[str] = "standard"
    together: ClassVar[int] = 5  # how many networks it takes to keep a core efficient
    why_not_classes: ClassVar[str] = ""  # if it cannot train a classifier
    lanes: ClassVar[int] = 1  # fewer networks than this may take as much time and memory

    def check(self, shape: Shape) -> None:
        """Raise ValueError if this trainer cannot train such a network."""

    def core_seconds(self, shape: Shape, rows: int) -> float:
        """Roughly what one network costs on one core, to choose a device by."""
        return self.epochs * rows * shape.size * 1e-10

    def gpu_seconds(self, shape: Shape, rows: int) -> float:
        """Roughly what a batch of networks costs on a GPU, however few they are."""
        return self.epochs * 5e-3


class LevenbergMarquardt(Training):
    """Damped Gauss-Newton steps on all rows. The fastest for small networks."""

    trainer: Literal["levenberg-marquardt"] = "levenberg-marquardt"
    epochs: Epochs = 40
    start: Literal["small", "nguyen-widrow"] = "small"
    patience: Count | None = 8
    tolerance: Fraction = 0.005
    damping: Positive | None = None  # in proportion to the rows
    decrease: Share = 0.5
    increase: Annotated[Real, Field(ge=1.1)] = 4.0
    precision: Literal["single", "double"] = "single"
    curvature_rows: Count | None = 8  # for each weight
    iterations: Count | None = 30  # of conjugate gradients

    code = "levenberg_marquardt:LevenbergMarquardtTrainer"
    few_weights: ClassVar[int] = 160  # up to these, an exact step costs under 30 iterations
    exact_weights: ClassVar[int] = 400  # above these, it costs too many more
    max_weights: ClassVar[int] = 5000

    def check(self, shape: Shape) -> None:
        if shape.size > self.max_weights:
            raise ValueError(
                f"{self.trainer} takes at most {self.max_weights} weights, and this network has "
                f"{shape.size}. Use fewer hidden units, or training.trainer: adam"
            )

    def in_lanes(self, shape: Shape) -> bool:
        """Whether the CPU's own kernels can train it."""
        return self.precision == "single" and shape.activation == "tanh"

    def iterates(self, shape: Shape) -> bool:
        """Whether a CPU finds the steps by conjugate gradients, at least the first ones."""
        return bool(self.iterations) and self.in_lanes(shape) and shape.size > self.few_weights

    def factors(self, shape: Shape) -> bool:
        """Whether a CPU takes exact steps, at least the last ones."""
        return not self.iterates(shape) or shape.size <= self.exact_weights

    def core_seconds(self, shape: Shape, rows: int) -> float:
        curved = min(rows, (self.curvature_rows or rows) * shape.size)
        if not self.factors(shape):
            return self.epochs * shape.size * (5 * rows + 100 * curved) * 1e-11
        passes, products, solves = 50 * rows, curved * shape.size, 3 * shape.size**2
        return self.epochs * shape.size * (passes + products + solves) * 1e-11

    def gpu_seconds(self, shape: Shape, rows: int) -> float:
        """Where a CPU only iterates, a GPU's exact steps cost too much more to count on a gain."""
        return super().gpu_seconds(shape, rows) if self.factors(shape) else float("inf")


class Bayesian(LevenbergMarquardt):
    """Levenberg-Marquardt with weight decay set by the evidence. Needs no validation rows."""

    trainer: Literal["bayesian"] = "bayesian"  # type: ignore[assignment]
    epochs: Epochs = 60
    patience: Count | None = None
    tolerance: Fraction = 0.0  # its objective moves with each estimate
    damping: Positive | None = 3.0
    decrease: Share = 0.3
    prior: Positive = 3.0
    iterations: None = None  # the evidence needs the whole inverse

    code = "bayesian:BayesianTrainer"
    network: ClassVar[dict[str, Any]] = {"hidden": (20,)}


class Backprop(Training):
    """One update per pattern, with momentum. The defaults are Navone et al.'s."""

    trainer: Literal["backprop"] = "backprop"
    epochs: Epochs = 10_000
    checkpoints: Annotated[Count, Field(le=10_000)] = 200
    rate: Positive = 0.1
    momentum: Fraction = 0.2

    code = "backprop:BackpropTrainer"
    network: ClassVar[dict[str, Any]] = {"activation": "logistic"}
    scaling = "unit"
    together = 2 * LANES
    lanes = LANES
    why_not_classes = "it is Navone et al.'s trainer, with one output and the squared error"

    def check(self, shape: Shape) -> None:
        if len(shape.hidden) != 1 or shape.activation not in ("tanh", "logistic"):
            raise ValueError(
                "backprop trains one hidden layer of tanh or logistic units. "
                "For other networks use training.trainer: adam"
            )

    def gpu_seconds(self, shape: Shape, rows: int) -> float:
        return self.epochs * rows * shape.size * 1.5e-8


class Adam(Training):
    """Mini-batches with AdamW. For wide or deep networks."""

    trainer: Literal["adam"] = "adam"
    epochs: Epochs = 100
    checkpoints: Annotated[Count, Field(le=10_000)] = 20
    rate: Positive = 0.01
    batch: Count = 64
    decay: Annotated[Real, Field(ge=0)] = 0.01
    dropout: Fraction = 0.0

    code = "adam:AdamTrainer"
    network: ClassVar[dict[str, Any]] = {"hidden": (64, 64), "activation": "relu"}

    def gpu_seconds(self, shape: Shape, rows: int) -> float:
        return self.epochs * -(-rows // self.batch) * 4e-4


TRAINERS: dict[str, type[Training]] = {
    "levenberg-marquardt": LevenbergMarquardt,
    "backprop": Backprop,
    "bayesian": Bayesian,
    "adam": Adam,
}
