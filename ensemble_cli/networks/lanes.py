"""A Numba number type that holds 32 floats, so that scalar code runs in the vector lanes.

LLVM's loop vectoriser gives up on loops as short as a small network's. With this type every
operation is a vector instruction by construction, at whatever width the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from ensemble_cli.networks.settings import LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ("contract",)  # allows fused multiply-add, and keeps NaN and infinity meaningful


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


lanes = LanesType()
register_model(LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def zeros(*shape: int) -> np.ndarray:
    """A float32 array (*shape, lane), aligned as vector loads require."""
    size = int(np.prod(shape)) * LANES
    memory = np.zeros(size + LANES, np.float32)
    skip = -memory.ctypes.data % (4 * LANES) // 4
    return memory[skip : skip + size].reshape(*shape, LANES)


@intrinsic
def pointer(typing: Any, address: Any) -> Any:
    """Read the address of an array from `zeros` as a pointer to vectors."""
    result = types.CPointer(lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(address), generate


def _broadcast(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Teach Numba `function` for two vectors, or for a vector and a float32."""

    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(builder, *(_broadcast(builder, value) for value in arguments))

        return lanes(a, b), generate

    @overload(function, strict=False)
    def choose(a: Any, b: Any) -> Any:
        if lanes in (a, b) and {a, b} <= {lanes, types.float32}:
            return lambda a, b: apply(a, b)
        return None


_define(operator.add, lambda code, a, b: code.fadd(a, b, flags=_FLAGS))
_define(operator.sub, lambda code, a, b: code.fsub(a, b, flags=_FLAGS))
_define(operator.mul, lambda code, a, b: code.fmul(a, b, flags=_FLAGS))
_define(operator.truediv, lambda code, a, b: code.fdiv(a, b, flags=_FLAGS))
_define(min, lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), a, b))
_define(max, lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b))
