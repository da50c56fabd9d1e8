"""Products of a few rows with one matrix, for use inside kernels.

A recurrent step multiplies a handful of scattered rows by the same weights each time. A BLAS call
would gather the rows and repack the weights at every step, which costs more than the product.
"""

import numpy as np

from sklearn_kt._compute.jit import inlined
from sklearn_kt._compute.simd import LANES, fma, load, number, store

Array = np.ndarray


def as_panels(matrix: Array) -> Array:
    """A (depth, width) matrix as (width / LANES, depth, LANES), to be read front to back."""
    panels = matrix.reshape(len(matrix), -1, LANES).transpose(1, 0, 2)
    return np.array(panels, np.float32, order="C")


@inlined
def _tile(
    size: int, rows: Array, first: int, left: Array, panels: Array, p: int, base: Array, out: Array
) -> None:
    """Up to six rows by one panel: as many sums as the registers of AVX2 hold."""
    depth, width, column = panels.shape[1], len(panels) * LANES, p * LANES
    r0, r1, r2 = first, first + min(1, size - 1), first + min(2, size - 1)
    r3, r4, r5 = first + min(3, size - 1), first + min(4, size - 1), first + min(5, size - 1)
    stride = left.shape[1]
    a0, a1, a2 = rows[0, r0] * stride, rows[0, r1] * stride, rows[0, r2] * stride
    a3, a4, a5 = rows[0, r3] * stride, rows[0, r4] * stride, rows[0, r5] * stride
    s0, s1 = load(base, rows[1, r0] * width + column), load(base, rows[1, r1] * width + column)
    s2, s3 = load(base, rows[1, r2] * width + column), load(base, rows[1, r3] * width + column)
    s4, s5 = load(base, rows[1, r4] * width + column), load(base, rows[1, r5] * width + column)
    for k in range(depth):
        right = load(panels, (p * depth + k) * LANES)
        s0 = fma(number(left, a0 + k), right, s0)
        s1 = fma(number(left, a1 + k), right, s1)
        s2 = fma(number(left, a2 + k), right, s2)
        s3 = fma(number(left, a3 + k), right, s3)
        s4 = fma(number(left, a4 + k), right, s4)
        s5 = fma(number(left, a5 + k), right, s5)
    # `size` is a constant wherever this is inlined, so the repeats of the last row vanish.
    store(out, rows[2, r0] * width + column, s0)
    store(out, rows[2, r1] * width + column, s1)
    store(out, rows[2, r2] * width + column, s2)
    store(out, rows[2, r3] * width + column, s3)
    store(out, rows[2, r4] * width + column, s4)
    store(out, rows[2, r5] * width + column, s5)


@inlined
def add_products(rows: Array, n: int, left: Array, panels: Array, base: Array, out: Array) -> None:
    """``out[rows[2, i]] = base[rows[1, i]] + left[rows[0, i]] @ matrix`` for each ``i < n``."""
    for p in range(len(panels)):
        first = 0
        while first < n:
            rest = n - first
            if rest >= 6 and rest != 7 and rest != 8:  # two middling tiles beat six and one
                _tile(6, rows, first, left, panels, p, base, out)
                first += 6
            elif rest == 5:
                _tile(5, rows, first, left, panels, p, base, out)
                first += 5
            elif rest >= 4:
                _tile(4, rows, first, left, panels, p, base, out)
                first += 4
            elif rest == 3:
                _tile(3, rows, first, left, panels, p, base, out)
                first += 3
            elif rest == 2:
                _tile(2, rows, first, left, panels, p, base, out)
                first += 2
            else:
                _tile(1, rows, first, left, panels, p, base, out)
                first += 1
