"""A Numba number type that holds many floats, so that scalar code runs in the vector lanes.

LLVM's loop vectoriser gives up on loops as short as a small network's. With this type every
operation is a vector instruction by construction, at whatever width the processor has.
"""

import operator
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from ensemble_cli.training.settings import LANES

WIDTH = LANES if "+avx512f" in get_host_cpu_features() else LANES // 2
"""Two registers' worth: one leaves the processor waiting, and with four it runs out of them."""
_VECTOR, _BITS = (ir.VectorType(each, WIDTH) for each in (ir.FloatType(), ir.IntType(32)))
_INDEX = types.UniTuple(types.intp, 2)
_FLAGS = ("contract",)  # allows fused multiply-add, and keeps NaN and infinity meaningful


class LanesType(types.Type):
    pass


lanes, mask = LanesType("Lanes"), LanesType("Mask")  # a comparison sets or clears a lane's bits
register_model(LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))
_NUMBERS = (lanes, lanes), (lanes, types.float32), (types.float32, lanes)


def zeros(*shape: int) -> np.ndarray:
    """A float32 array (*shape, lane), aligned as vector loads require."""
    size = int(np.prod(shape)) * WIDTH
    memory = np.zeros(size + WIDTH, np.float32)
    skip = -memory.ctypes.data % (4 * WIDTH) // 4
    return memory[skip : skip + size].reshape(*shape, WIDTH)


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
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    return lanes(types.float32), lambda _, builder, __, given: _broadcast(builder, given[0])


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{WIDTH}f32"
        add = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(add, [ir.FloatType()(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float32(lanes), generate


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1])
    first = cgutils.get_item_pointer(context, builder, signature.args[0], array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, table: Any, index: Any) -> Any:
    """The floats of a contiguous 2-D array from this index on. They need no alignment."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return lanes(table, _INDEX), generate


@intrinsic
def store(typing: Any, table: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(table, _INDEX, lanes), generate


def _greater(code: Any, a: Any, b: Any) -> Any:
    return code.bitcast(code.sext(code.fcmp_ordered(">", a, b), _BITS), _VECTOR)


def _masked(code: Any, a: Any, b: Any) -> Any:
    """A truth value times a number, without the multipliers, which are the busiest units."""
    return code.bitcast(code.and_(code.bitcast(a, _BITS), code.bitcast(b, _BITS)), _VECTOR)


def _define(
    function: Callable[..., Any],
    emit: Callable[[Any, Any, Any], Any],
    operands: Collection[tuple[Any, Any]] = _NUMBERS,
    result: LanesType = lanes,
) -> None:
    """Teach Numba `function` for these pairs of types."""

    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(builder, *(_broadcast(builder, value) for value in arguments))

        return result(a, b), generate

    @overload(function, strict=False)
    def choose(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if (a, b) in operands else None


_define(operator.add, lambda code, a, b: code.fadd(a, b, flags=_FLAGS))
_define(operator.sub, lambda code, a, b: code.fsub(a, b, flags=_FLAGS))
_define(operator.mul, lambda code, a, b: code.fmul(a, b, flags=_FLAGS))
_define(operator.truediv, lambda code, a, b: code.fdiv(a, b, flags=_FLAGS))
_define(min, lambda code, a, b: code.select(code.fcmp_ordered("<", a, b), a, b))
_define(max, lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b))
_define(operator.gt, _greater, result=mask)
_define(operator.mul, _masked, [(mask, lanes)])
