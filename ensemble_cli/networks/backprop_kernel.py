"""Back propagation with momentum for one network, pattern by pattern.

This one function is compiled twice. On the CPU each number in it is a vector that holds one value
for each of 32 networks (see lanes.py); on a GPU it is a float, and each network has a thread.
It calls no other function, and Python can run it as it stands.
"""

from typing import Any

import numpy as np

ONE = np.float32(1)
# tanh(z) = z·P(z²)/Q(z²) to 3e-7 on |z| ≤ 7.9: the coefficients are Eigen's.
LIMIT = np.float32(7.9)
P0, P1, P2, P3, P4, P5, P6 = np.array([
    4.89352455891786e-3, 6.37261928875436e-4, 1.48572235717979e-5, 5.12229709037114e-8,
    -8.60467152213735e-11, 2.00018790482477e-13, -2.76076847742355e-16,
], np.float32)  # fmt: skip
Q0, Q1, Q2, Q3 = np.array(
    [4.89352518554385e-3, 2.26843463243900e-3, 1.18534705686654e-4, 1.19825839466702e-6], np.float32
)


def train_network(
    weights: Any, velocity: Any, activity: Any, patterns: Any, order: Any,
    inputs: int, hidden: int, rate: Any, momentum: Any, gain: Any,
) -> None:  # fmt: skip
    """Update `weights` and `velocity` (weight,) once for each slot in `order`.

    `patterns` is (slot, input + target + real), where real is 0 for padding. `activity` is room
    for the hidden units' sums and values. A unit computes 1 - gain + gain·tanh(gain·z): that is
    tanh at gain 1, and the logistic function at gain 0.5.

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
            top = P0 + s * (P1 + s * (P2 + s * (P3 + s * (P4 + s * (P5 + s * P6)))))
            value = floor + gain * z * top / (Q0 + s * (Q1 + s * (Q2 + s * Q3)))
            activity[unit] = value
            output = output + weights[outgoing + unit] * value

        real = pattern[inputs + 1]
        keep = ONE - real + real * momentum  # padding changes neither weights nor velocity
        push = real * rate * (pattern[inputs] - output)
        for unit in range(hidden):
            value = activity[unit]
            delta = push * weights[outgoing + unit] * (ONE - value) * (value + gain - floor)
            k = biases + unit
            velocity[k] = change = keep * velocity[k] + delta
            weights[k] = z = weights[k] + real * change
            for i in range(inputs):
                k = unit * inputs + i
                velocity[k] = change = keep * velocity[k] + delta * pattern[i]
                weights[k] = weight = weights[k] + real * change
                z = z + weight * following[i]
            activity[unit] = z
            k = outgoing + unit
            velocity[k] = change = keep * velocity[k] + push * value
            weights[k] = weights[k] + real * change
        velocity[last] = change = keep * velocity[last] + push
        weights[last] = weights[last] + real * change
