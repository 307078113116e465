"""A ReLU network on ramps, with every linear step folded into its matrices.

What is left between them are bounds: max(z + b, 0) is max(z, -b) + b, and a ramp is its input held
between two values. That halves the time of a small network. It needs double precision, since a
steep ramp's terms nearly cancel.
"""

from dataclasses import dataclass

import numpy as np

CHUNK_CELLS = 1 << 16


@dataclass(frozen=True, eq=False)
class Folded:
    source: np.ndarray  # (ramp,)
    ceiling: np.ndarray  # (ramp, 1)
    layers: list[tuple[np.ndarray, np.ndarray]]  # the floor of what a layer reads, and its matrix
    bias: np.ndarray  # (output, 1)

    @classmethod
    def of(
        cls, layers: list[tuple[np.ndarray, np.ndarray]], source: np.ndarray, ramps: np.ndarray
    ) -> Folded:
        """From each layer's matrix and bias, and the ramps' (centre, slope and height, ramp)."""
        centre, slope, height = ramps.astype(float)[..., None]
        half = 1 / np.maximum(np.abs(slope), 1e-300)
        folded, floor, gain, shift = [], centre - half, (slope * height).T, -centre
        for matrix, bias in layers:
            folded.append((floor, scaled := matrix.astype(float) * gain))
            shift = scaled @ shift + bias
            floor, gain = -shift, 1
        return cls(source, centre + half, folded, shift)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(self.bias), len(inputs)))
        step = max(256, CHUNK_CELLS // len(self.source))
        for start in range(0, len(inputs), step):
            values = inputs[start : start + step].T[self.source]
            np.minimum(values, self.ceiling, out=values)
            for floor, matrix in self.layers:
                values = matrix @ np.maximum(values, floor, out=values)
            np.add(values, self.bias, out=outputs[:, start : start + step])
        return outputs.T
