"""Many networks' passes in torch, as batched multiplies.

Values are laid out as (network, unit, row).
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.model.members.network import Shape

aten = torch.ops.aten
Layers = list[tuple[Tensor, Tensor]]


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
