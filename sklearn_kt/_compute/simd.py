"""Vectors of ``LANES`` float32 numbers as values in Numba kernels.

Numba vectorises a loop only when it can prove that safe, never keeps a tile in registers and
calls ``exp`` one number at a time. These vectors are LLVM's own, which it maps onto whatever
registers the processor has. They support ``+ - * /`` with each other and with numbers.
``load`` and ``store`` index a C-contiguous float32 array as if flat, and check no bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_vector = _VectorType()


def padded(size: int) -> int:
    """``size`` rounded up to whole vectors."""
    return -(-size // LANES) * LANES


def aligned(size: int) -> np.ndarray:
    """Uninitialised float32 numbers whose vectors straddle no cache line."""
    array = np.empty(size + LANES, np.float32)
    skip = -array.ctypes.data // 4 % LANES
    return array[skip : skip + size]


def _floats(value: float) -> Any:
    return ir.Constant(_FLOATS, [value] * LANES)


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


def emit_splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_floats(0), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _integers(0))


def vector_at(builder: Any, address: Any, offset: Any) -> Any:
    """The address of the vector that begins ``offset`` numbers after ``address``."""
    return builder.bitcast(builder.gep(address, [offset]), _FLOATS.as_pointer())


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind != _vector:
            value = emit_splat(builder, context.cast(builder, value, kind, types.float32))
        vectors.append(value)
    return vectors


def _lanewise(emit: Callable[..., Any]) -> Any:
    """Make ``emit(builder, *vectors)``, which writes LLVM code, callable from kernels."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, values))

    by_arity = (
        lambda _, a: (_vector(a), generate),
        lambda _, a, b: (_vector(a, b), generate),
        lambda _, a, b, c: (_vector(a, b, c), generate),
    )
    return intrinsic(by_arity[emit.__code__.co_argcount - 2])


def emit_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
    return builder.call(function, [a, b, c])


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = _floats(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = emit_fma(builder, value, x, _floats(coefficient))
    return value


def _exp(builder: Any, x: Any, scale: float) -> Any:
    """exp(scale * x) as 2^whole * 2^fraction, the second by its Taylor series."""
    power = builder.fmul(x, _floats(scale / math.log(2)))
    power = _minimum(builder, _floats(60), _maximum(builder, _floats(-60), power))
    rounder = _floats(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
    shifted = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(shifted, rounder))
    series = [math.log(2) ** k / math.factorial(k) for k in range(7)]
    bits = builder.bitcast(_polynomial(builder, fraction, series), _INTEGERS)
    exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _integers(23))
    return builder.bitcast(builder.add(bits, exponent), _FLOATS)


def _sigmoid(builder: Any, x: Any) -> Any:
    return builder.fdiv(_floats(1), builder.fadd(_floats(1), _exp(builder, x, -1)))


def _tanh(builder: Any, x: Any) -> Any:
    doubled = builder.fdiv(_floats(2), builder.fadd(_floats(1), _exp(builder, x, -2)))
    return builder.fsub(doubled, _floats(1))


def _log(builder: Any, x: Any) -> Any:
    """log(x) for x > 0, as whole * log(2) + 2 atanh((m - 1) / (m + 1)) with m near 1."""
    bits = builder.bitcast(x, _INTEGERS)
    root_half = _integers(0x3F3504F3)
    whole = builder.ashr(builder.sub(bits, root_half), _integers(23))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(whole, _integers(23))), _FLOATS)
    ratio = builder.fdiv(builder.fsub(mantissa, _floats(1)), builder.fadd(mantissa, _floats(1)))
    series = _polynomial(builder, builder.fmul(ratio, ratio), [2, 2 / 3, 2 / 5, 2 / 7])
    rest = builder.fmul(ratio, series)
    return emit_fma(builder, builder.sitofp(whole, _FLOATS), _floats(math.log(2)), rest)


splat = _lanewise(lambda builder, number: number)
fma = _lanewise(emit_fma)  # a * b + c
maximum = _lanewise(_maximum)
minimum = _lanewise(_minimum)
sigmoid = _lanewise(_sigmoid)
tanh = _lanewise(_tanh)
log = _lanewise(_log)
exp = _lanewise(lambda builder, x: _exp(builder, x, 1))
if_positive = _lanewise(  # a where test > 0, else b, also where the test is NaN
    lambda builder, test, a, b: builder.select(builder.fcmp_ordered(">", test, _floats(0)), a, b)
)


def _define(operators: tuple[Any, ...], emit: Callable[..., Any]) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, values))

    # Unlike an overload, this compiles no function for each pair of operand types.
    for symbol in operators:
        type_callable(symbol)(lambda _: lambda a, b: _vector if _vector in (a, b) else None)
        for operands in ((_vector, _vector), (_vector, types.Number), (types.Number, _vector)):
            lower_builtin(symbol, *operands)(generate)


_define((operator.add, operator.iadd), lambda builder, a, b: builder.fadd(a, b))
_define((operator.sub, operator.isub), lambda builder, a, b: builder.fsub(a, b))
_define((operator.mul, operator.imul), lambda builder, a, b: builder.fmul(a, b))
_define((operator.truediv,), lambda builder, a, b: builder.fdiv(a, b))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)])


def _is_flat(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector that begins at ``offset``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return (_vector(array, offset), generate) if _is_flat(array) else None


@intrinsic
def number(_: Any, array: Any, offset: Any) -> Any:
    """The one number at ``offset``, without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values))

    return (types.float32(array, offset), generate) if _is_flat(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector, beginning at ``offset``."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _FLOATS.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.none(array, offset, _vector), generate) if _is_flat(array) else None


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, width = values[0], LANES
        while width > 1:
            width //= 2
            mask = ir.VectorType(ir.IntType(32), width)
            low, high = (mask(list(range(first, first + width))) for first in (0, width))
            halves = (builder.shuffle_vector(value, value, half) for half in (low, high))
            value = builder.fadd(*halves)
        return builder.extract_element(value, ir.IntType(32)(0))

    return types.float32(_vector), generate


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache line at ``offset`` ahead of its use. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data
        return context.get_dummy_value()

    return (types.none(array, offset), generate) if _is_flat(array) else None
