"""What the torch trainers share: many networks' passes as batched multiplies.

Values are laid out as (network, unit, row).
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.model.likelihoods import Likelihood
from ensemble_cli.model.members.network import Shape
from ensemble_cli.process import THREAD_LIMIT
from ensemble_cli.training.request import Request, pad, shared_table

aten = torch.ops.aten
Layers = list[tuple[Tensor, Tensor]]

CHUNK_CELLS = {"cpu": 1 << 19, "cuda": 1 << 28}
"""Cells worked on at once: about a core's cache, or enough to fill a GPU."""


def _tanh(z: Tensor) -> Tensor:
    """In place. On AMD processors NumPy's is ten times as fast as torch's."""
    return torch.from_numpy(np.tanh(array := z.numpy(), out=array)) if z.is_cpu else z.tanh_()


# Each activation, and the map from (gradient after it, its input, its output) to that before it.
ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], Callable[..., Tensor]]] = {
    "tanh": (_tanh, lambda g, z, a: aten.tanh_backward.default(g, a)),
    "logistic": (torch.sigmoid_, lambda g, z, a: aten.sigmoid_backward.default(g, a)),
    "relu": (torch.relu_, lambda g, z, a: aten.threshold_backward.default(g, a, 0)),
    "silu": (torch.nn.functional.silu, lambda g, z, a: aten.silu_backward.default(g, z)),
    "elu": (torch.nn.functional.elu_, lambda g, z, a: aten.elu_backward.default(g, 1, 1, 1, 1, a)),
}


def _one_thread() -> Callable[[], None]:
    restore = partial(torch.set_num_threads, torch.get_num_threads())
    torch.set_num_threads(1)
    return restore


def whole_vectors(rows: int) -> int:
    """Round up, so that every line of a table is aligned and has no slow scalar tail."""
    return -(-rows // 32) * 32


def product(a: Tensor, b: Tensor) -> Tensor:
    """A batch of matrix products.

    On the CPU they go through NumPy, whose BLAS uses AMD processors fully, and which halves the
    work when `b` is the transpose of `a`.
    """
    return torch.from_numpy(a.numpy() @ b.numpy()) if a.is_cpu else torch.bmm(a, b)


class Pass:
    """A forward pass that remembers enough to run backwards."""

    def __init__(
        self, shape: Shape, layers: Layers, inputs: Tensor, masks: Sequence[Tensor] = ()
    ) -> None:
        activate, self._back = ACTIVATIONS[shape.activation]
        self._layers, self._masks, self._hidden = layers, masks, []
        self.inputs = [inputs]  # of each layer
        for depth, (matrix, bias) in enumerate(layers[:-1]):
            sums = product(matrix, self.inputs[-1]).add_(bias)
            values = activate(sums)
            self._hidden.append((sums, values))
            self.inputs.append(values * masks[depth] if masks else values)
        matrix, bias = layers[-1]
        self.output = product(matrix, self.inputs[-1]).add_(bias)

    def deltas(self, at_output: Tensor) -> list[Tensor]:
        """Carry a gradient at the output back to every layer's weighted sums."""
        deltas = [at_output]
        for depth in reversed(range(len(self._hidden))):
            matrix = self._layers[depth + 1][0].mT
            after = matrix * deltas[0] if matrix.shape[2] == 1 else product(matrix, deltas[0])
            if self._masks:
                after *= self._masks[depth]
            deltas.insert(0, self._back(after, *self._hidden[depth]))
        return deltas

    def gradient(self, at_output: Tensor) -> list[Tensor]:
        """The gradient in the weights, summed over rows, as the pieces of (network, weight)."""
        pieces = []
        for delta, inputs in zip(self.deltas(at_output), self.inputs, strict=True):
            pieces += [product(delta, inputs.mT).flatten(1), delta.sum(2)]
        return pieces


@dataclass(frozen=True)
class Sample:
    """Each network's own rows, padded to one length."""

    table: Tensor  # (network, input + output + root, row); root is √(the row's weight)
    likelihood: Likelihood

    def __getitem__(self, networks: Tensor) -> "Sample":
        return Sample(self.table.index_select(0, networks), self.likelihood)

    def part(self, first: Tensor, count: int) -> "Sample":
        """`count` rows of each network, from its own `first` (network,)."""
        networks = torch.arange(len(first), device=first.device)
        return Sample(self.table.unfold(2, count, 1)[networks, :, first], self.likelihood)

    def chunks(self, cells_per_row: int) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
        """Yield (which networks, inputs, wanted, root) in pieces of a cache-friendly size."""
        table, split = self.table, -1 - self.likelihood.outputs
        count, _, length = table.shape
        budget = max(1024, CHUNK_CELLS[table.device.type] // cells_per_row)
        pieces = -(-length // budget)
        step, width = whole_vectors(-(-length // pieces)), max(1, budget // length)
        for first in range(0, count, width):
            networks = slice(first, first + width)
            for start in range(0, length, step):
                piece = table[networks, :, start : start + step]
                yield networks, piece[:, :split], piece[:, split:-1], piece[:, -1:]

    def errors(self, shape: Shape, weights: Tensor) -> Tensor:
        """Each network's deviance: for numbers, its weighted sum of squared errors."""
        total = weights.new_zeros(len(weights))
        for networks, inputs, wanted, root in self.chunks(
            2 * sum(shape.hidden) + 2 * shape.outputs
        ):
            output = Pass(shape, shape.split(weights[networks]), inputs).output
            total[networks].add_(self.likelihood.deviances(output, wanted, root).sum((1, 2)))
        return total


class TorchTrainer:
    """Holds a batch's rows and weights on the device."""

    flat: Tensor  # (network, weight)

    def __init__(
        self, requests: Sequence[Request], device: str, dtype: torch.dtype = torch.float32
    ) -> None:
        self.requests, self.device, self.dtype = requests, torch.device(device), dtype
        self.shape, self.likelihood = requests[0].spec.shape, requests[0].spec.rows.likelihood
        table, self._starts = shared_table(requests)
        self.table = self.tensor(table)  # (row, input + output)

    @staticmethod
    @contextmanager
    def environment() -> Iterator[None]:
        torch.set_flush_denormal(True)  # decayed weights get that small, and are slow on Intel
        try:
            with THREAD_LIMIT.held(_one_thread), torch.inference_mode(), np.errstate(all="ignore"):
                yield
        finally:
            torch.set_flush_denormal(False)

    @staticmethod
    def free_bytes() -> int:
        cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
        return torch.cuda.mem_get_info()[0] + cached

    def tensor(self, array: np.ndarray) -> Tensor:
        """Move an array to the device. Floats take the trainer's precision."""
        dtype = self.dtype if array.dtype.kind == "f" else None
        return torch.as_tensor(array, dtype=dtype, device=self.device)

    def index(self, rows: Sequence[np.ndarray]) -> Tensor:
        """Where each network's rows are in the table: (network, row)."""
        return self.tensor(pad(rows, np.int32) + self._starts[:, None].astype(np.int32))

    def sample(self, rows: Sequence[np.ndarray], counts: Sequence[np.ndarray]) -> Sample:
        each = zip(self.requests, rows, counts, strict=True)
        weights = [request.spec.rows.weighted(count, own) for request, own, count in each]
        count, length = (index := self.index(rows)).shape
        table = self.table.new_zeros(count, self.table.shape[1] + 1, whole_vectors(length))
        table[:, :-1, :length] = (
            self.table.index_select(0, index.view(-1)).view(count, length, -1).mT
        )
        table[:, -1, :length] = self.tensor(pad(weights, np.float32)).sqrt()
        return Sample(table, self.likelihood)

    @cached_property
    def validation(self) -> Sample:
        rows = [np.flatnonzero(request.held_out) for request in self.requests]
        return self.sample(rows, [np.ones(len(each)) for each in rows])

    def validation_errors(self) -> np.ndarray:
        return self.validation.errors(self.shape, self.flat).cpu().numpy()

    def weights(self) -> np.ndarray:
        return self.flat.cpu().numpy()
