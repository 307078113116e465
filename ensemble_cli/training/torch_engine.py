"""Networks of any shape on any device, as batched multiplies in torch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ensemble_cli.model.members.network import Shape
from ensemble_cli.process import THREAD_LIMIT
from ensemble_cli.training.batched import Pass, product
from ensemble_cli.training.sample import whole_vectors

CHUNK_CELLS = {"cpu": 1 << 19, "cuda": 1 << 28}
"""Cells worked on at once: about a core's cache, or enough to fill a GPU."""


def _one_thread() -> Callable[[], None]:
    restore = partial(torch.set_num_threads, torch.get_num_threads())
    torch.set_num_threads(1)
    return restore


def free_bytes() -> int:
    cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return torch.cuda.mem_get_info()[0] + cached


class TorchEngine:
    def __init__(self, shape: Shape, device: str, dtype: type[np.floating] = np.float32) -> None:
        self.shape, self.device, self.dtype = shape, torch.device(device), dtype
        self._cells = 4 * sum(shape.hidden) + 4 * shape.outputs  # of one row's passes

    @staticmethod
    @contextmanager
    def environment() -> Iterator[None]:
        torch.set_flush_denormal(True)  # decayed weights get that small, and are slow on Intel
        try:
            with THREAD_LIMIT.held(_one_thread), torch.inference_mode(), np.errstate(all="ignore"):
                yield
        finally:
            torch.set_flush_denormal(False)

    def array(self, values: np.ndarray) -> Tensor:
        """Move an array to the device. Floats take the engine's precision."""
        values = values.astype(self.dtype, copy=False) if values.dtype.kind == "f" else values
        return torch.as_tensor(values, device=self.device)

    def to_numpy(self, values: Tensor) -> np.ndarray:
        return values.cpu().numpy()

    def outputs(self, inputs: Tensor, live: np.ndarray, weights: np.ndarray) -> Tensor:
        out = inputs.new_empty(len(live), self.shape.outputs, inputs.shape[2])
        for networks, rows, forward in self._passes(inputs, live, weights, self._cells // 2):
            out[networks, :, rows] = forward.output
        return out

    def gradient(
        self, inputs: Tensor, live: np.ndarray, weights: np.ndarray, at_outputs: Tensor
    ) -> np.ndarray:
        total = inputs.new_zeros(weights.shape)
        for networks, rows, forward in self._passes(inputs, live, weights, self._cells):
            total[networks].add_(torch.cat(forward.gradient(at_outputs[networks, :, rows]), 1))
        return self.to_numpy(total)

    def curvature(
        self, inputs: Tensor, live: np.ndarray, weights: np.ndarray, roots: list[Tensor], first: int
    ) -> Tensor:
        size, window = self.shape.size, inputs[..., first : first + roots[0].shape[2]]
        total = inputs.new_zeros(len(live), size, size)
        for networks, rows, forward in self._passes(window, live, weights, size):
            jacobian = inputs.new_empty(len(forward.output), size, forward.output.shape[2])
            for root in roots:
                start, deltas = 0, forward.deltas(root[networks, :, rows])
                for delta, values in zip(deltas, forward.inputs, strict=True):
                    units, width = delta.shape[1], values.shape[1]
                    middle = start + units * width
                    block = jacobian[:, start:middle].unflatten(1, (units, width))
                    torch.mul(delta[:, :, None], values[:, None], out=block)
                    start = middle + units
                    jacobian[:, middle:start] = delta
                total[networks].add_(product(jacobian, jacobian.mT))
        return total

    def _passes(
        self, inputs: Tensor, live: np.ndarray, weights: np.ndarray, cells_per_row: int
    ) -> Iterator[tuple[slice, slice, Pass]]:
        """Some networks, some rows and their forward pass, in pieces of a cache-friendly size."""
        budget, length = max(1024, CHUNK_CELLS[self.device.type] // cells_per_row), inputs.shape[2]
        pieces = -(-length // budget)
        step, width = whole_vectors(-(-length // pieces)), max(1, budget // length)
        flat, index = self.array(weights), self.array(live)
        for first in range(0, len(live), width):
            networks = slice(first, first + width)
            layers = self.shape.split(flat[networks])
            for start in range(0, length, step):
                rows = slice(start, start + step)
                piece = inputs[..., rows].index_select(0, index[networks])
                yield networks, rows, Pass(self.shape, layers, piece)

    def solve(self, curvature: Tensor, diagonal: np.ndarray, slope: np.ndarray) -> np.ndarray:
        factor, failed = self._cholesky(curvature, diagonal)
        side = torch.as_tensor(slope[..., None], dtype=factor.dtype, device=self.device)
        half = torch.linalg.solve_triangular(factor, side, upper=False)
        step = torch.linalg.solve_triangular(factor.mT, half, upper=True)[..., 0]
        return self.to_numpy(step.masked_fill_(failed, torch.nan))

    def variances(self, curvature: Tensor, diagonal: np.ndarray) -> np.ndarray:
        factor, failed = self._cholesky(curvature, diagonal)
        identity = torch.eye(self.shape.size, dtype=factor.dtype, device=self.device)
        inverse = torch.linalg.solve_triangular(factor, identity, upper=False)
        return self.to_numpy(inverse.square_().sum(1).masked_fill_(failed, torch.nan))

    def _cholesky(self, curvature: Tensor, diagonal: np.ndarray) -> tuple[Tensor, Tensor]:
        """The lower factor of curvature + diagonal, and for whom there is none (network, 1)."""
        added = torch.as_tensor(diagonal, device=self.device)
        matrix = curvature.to(added.dtype, copy=True).mT  # LAPACK's order
        matrix.diagonal(dim1=1, dim2=2).add_(added)
        status = matrix.new_empty(len(matrix), dtype=torch.int32)
        torch.linalg.cholesky_ex(matrix, out=(matrix, status))
        return matrix, status[:, None] != 0
