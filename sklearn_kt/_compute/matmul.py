"""Matrix products for use inside kernels.

A recurrent step multiplies a handful of scattered rows by the same weights each time. A BLAS call
would gather the rows and repack the weights at every step, which costs more than the product.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sklearn_kt._compute.jit import lean_kernel
from sklearn_kt._compute.simd import LANES, aligned, emit_fma, emit_splat, vector_at

Array = np.ndarray

_MAX_ROWS, _MAX_PANELS = 6, 4  # of a tile, whose sums stay in registers
_DEPTH_AT_ONCE = 128


def as_panels(matrix: Array) -> Array:
    """A (depth, width) matrix as (width / LANES, depth, LANES), to be read front to back."""
    panels = aligned(matrix.size).reshape(-1, len(matrix), LANES)
    panels[:] = matrix.reshape(len(matrix), -1, LANES).transpose(1, 0, 2)
    return panels


def _emit_tile(
    builder: Any, lefts: list[Any], rights: list[Any], depth: Any, bases: Any, outs: Any
) -> None:
    """Write the code for some rows by some panels, given the address at which each begins."""
    cells = [(row, panel) for row in range(len(lefts)) for panel in range(len(rights))]
    sums = [
        cgutils.alloca_once_value(
            builder,
            builder.load(vector_at(builder, bases[row], depth.type(panel * LANES)), align=4),
        )
        for row, panel in cells
    ]
    with cgutils.for_range(builder, depth) as loop:
        at = builder.mul(loop.index, depth.type(LANES))
        vectors = [builder.load(vector_at(builder, right, at), align=4) for right in rights]
        for (row, panel), running in zip(cells, sums, strict=True):
            if panel == 0:
                factor = emit_splat(builder, builder.load(builder.gep(lefts[row], [loop.index])))
            builder.store(emit_fma(builder, factor, vectors[panel], builder.load(running)), running)
    for (row, panel), running in zip(cells, sums, strict=True):
        address = vector_at(builder, outs[row], depth.type(panel * LANES))
        builder.store(builder.load(running), address, align=4)


def _emit_rows(builder: Any, n_rows: int, n_panels: int, arrays: list[Any], bounds: Any) -> None:
    """Write the code for ``n_rows`` rows, by ``n_panels`` panels at a time and then by one."""
    rows, left, panels, base, out = arrays
    first, start, stop = bounds
    integer = first.type
    n_listed, stride = (builder.extract_value(array.shape, 1) for array in (rows, left))
    depth = builder.extract_value(panels.shape, 1)
    width = builder.mul(builder.extract_value(panels.shape, 0), integer(LANES))

    def addresses(kind: int, array: Any, size: Any) -> list[Any]:
        listed = builder.gep(rows.data, [builder.add(builder.mul(integer(kind), n_listed), first)])
        numbers = (builder.load(builder.gep(listed, [integer(row)])) for row in range(n_rows))
        return [builder.gep(array.data, [builder.mul(number, size)]) for number in numbers]

    lefts = addresses(0, left, stride)
    ends = addresses(1, base, width), addresses(2, out, width)
    for step in dict.fromkeys([n_panels, 1]):
        end = builder.sub(stop, builder.srem(builder.sub(stop, start), integer(step)))
        with cgutils.for_range_slice(builder, start, end, integer(step)) as (panel, _):
            columns = [
                builder.mul(builder.add(panel, integer(n)), integer(LANES)) for n in range(step)
            ]
            rights = [builder.gep(panels.data, [builder.mul(column, depth)]) for column in columns]
            bases, outs = ([builder.gep(row, columns[:1]) for row in rows] for rows in ends)
            _emit_tile(builder, lefts, rights, depth, bases, outs)
        start = end


@intrinsic
def _tiles(
    _: Any, size: Any, bounds: Any, rows: Any, left: Any, panels: Any, base: Any, out: Any
) -> Any:
    """The products of ``size`` rows; ``bounds`` are the first of them and a range of panels."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # So many vectors fit in the registers. Few rows need several panels to keep the units busy.
        room = 30 if "+avx512f" in context.codegen().magic_tuple()[2] else 7
        kinds = zip(signature.args[2:], values[2:], strict=True)
        arrays = [context.make_array(kind)(context, builder, value) for kind, value in kinds]
        limits = cgutils.unpack_tuple(builder, values[1])
        for n_rows in range(1, _MAX_ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", values[0], ir.IntType(64)(n_rows))):
                _emit_rows(builder, n_rows, min(room // (n_rows + 1), _MAX_PANELS), arrays, limits)
        return context.get_dummy_value()

    indices = types.int64, types.UniTuple(types.int64, 3)
    return types.none(*indices, rows, left, panels, base, out), generate


@lean_kernel
def add_products(rows: Array, n: int, left: Array, panels: Array, base: Array, out: Array) -> None:
    """``out[rows[2, i]] = base[rows[1, i]] + left[rows[0, i]] @ matrix`` for each ``i < n``.

    All arrays are C-contiguous, ``rows`` of int64 and the others of float32.
    """
    n_tiles = -(-n // _MAX_ROWS)
    for start in range(0, len(panels), _MAX_PANELS):
        stop, first = min(start + _MAX_PANELS, len(panels)), 0
        for remaining in range(n_tiles, 0, -1):  # two middling tiles beat six rows and one
            size = (n - first) // remaining
            _tiles(size, (first, start, stop), rows, left, panels, base, out)
            first += size


def transposed_product(left: Array, right: Array) -> Array:
    """``left.T @ right`` for long float32 matrices, the second of whole vectors' width."""
    size, width = left.shape[1], right.shape[1]
    product, rows = aligned(size * width).reshape(size, width), np.tile(np.arange(size), (3, 1))
    product[:] = 0
    for first in range(0, len(left), _DEPTH_AT_ONCE):
        block = slice(first, first + _DEPTH_AT_ONCE)
        add_products(rows, size, left[block].T.copy(), as_panels(right[block]), product, product)
    return product
