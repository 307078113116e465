"""Back propagation with momentum for one network, pattern by pattern.

This one function is compiled twice. On the CPU each number in it is a vector that holds one value
for each of many networks (see lanes.py); on a GPU it is a float, and each network has a thread.
It calls no other function, and Python can run it as it stands.
"""

from typing import Any

import numpy as np

ZERO, ONE, HUGE = np.float32(0), np.float32(1), np.float32(1e30)
# tanh(z) = z·P(z²)/Q(z²) to about 1e-6: a minimax fit on |z| ≤ 7, which stays below 1.
LIMIT = np.float32(7)
P0, P1, P2, P3 = np.array([0.999995687, 0.123021836, 0.00227698963, 3.93001632e-06], np.float32)
Q0, Q1, Q2, Q3 = np.array([1, 0.456340321, 0.021072183, 0.000142350925], np.float32)


def train_network(
    weights: Any, velocity: Any, activity: Any, patterns: Any, order: Any,
    inputs: int, hidden: int, rate: Any, momentum: Any, gain: Any,
) -> None:  # fmt: skip
    """Update `weights` and `velocity` (weight,) once for each slot in `order`.

    `patterns` is (slot, input + target + real), where real is the row's weight, or 0 for padding.
    `activity` is room for the hidden units' sums and values. A unit computes
    1 - gain + gain·tanh(gain·z): that is tanh at gain 1, and the logistic function at gain 0.5.

    While a weight is at hand for its update, it also goes into the next pattern's weighted sum.
    That saves a pass over the weights, and so only the first pattern's sums have their own loop.
    """
    biases = hidden * inputs
    outgoing = biases + hidden
    last = outgoing + hidden
    floor = ONE - gain
    for unit in range(hidden):
        z = weights[biases + unit]
        for i in range(inputs):
            z = z + weights[unit * inputs + i] * patterns[order[0], i]
        activity[unit] = z

    for step in range(len(order)):
        pattern, following = patterns[order[step]], patterns[order[min(step + 1, len(order) - 1)]]
        output = weights[last]
        for unit in range(hidden):
            z = min(max(gain * activity[unit], -LIMIT), LIMIT)
            s = z * z
            top = P0 + s * (P1 + s * (P2 + s * P3))
            value = floor + gain * z * top / (Q0 + s * (Q1 + s * (Q2 + s * Q3)))
            activity[unit] = value
            output = output + weights[outgoing + unit] * value

        real = pattern[inputs + 1]
        # Padding changes neither weights nor velocity.
        moves, present = real > ZERO, min(real * HUGE, ONE)
        keep = ONE - present + present * momentum
        push = real * rate * (pattern[inputs] - output)
        for unit in range(hidden):
            value = activity[unit]
            delta = weights[outgoing + unit] * (ONE - value) * (value + (gain - floor)) * push
            k = outgoing + unit
            velocity[k] = change = keep * velocity[k] + push * value
            weights[k] = weights[k] + moves * change
            k = biases + unit
            velocity[k] = change = keep * velocity[k] + delta
            weights[k] = z = weights[k] + moves * change
            for i in range(inputs):
                k = unit * inputs + i
                velocity[k] = change = keep * velocity[k] + delta * pattern[i]
                weights[k] = weight = weights[k] + moves * change
                z = z + weight * following[i]
            activity[unit] = z
        velocity[last] = change = keep * velocity[last] + push
        weights[last] = weights[last] + moves * change
