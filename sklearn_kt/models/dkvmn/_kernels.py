"""The value memory over ragged sequences on the CPU, forward and backward.

``weights`` is (questions, slots). ``erase`` and ``add`` are (2 x questions, units), with an answer
in row ``2 * question + correct``. Units never mix in the memory, so the kernels take one vector of
them at a time through a whole sequence, and that strip of the memory stays in the cache.
"""

import math
from typing import Any

import numpy as np

from sklearn_kt._compute.jit import inlined, kernel
from sklearn_kt._compute.matmul import add_products
from sklearn_kt._compute.simd import LANES, fma, load, number, splat, store, tanh, total

Array = np.ndarray

_TILE = 48


@inlined
def _read(strips: Array, at: int, weights: Array, question: int) -> Any:
    """Equation 8, in two running sums so that neither waits for the other."""
    n_slots = weights.shape[1]
    first, even, odd = question * n_slots, splat(0), splat(0)
    for slot in range(0, n_slots - 1, 2):
        even = fma(number(weights, first + slot), load(strips, at + slot * LANES), even)
        odd = fma(number(weights, first + slot + 1), load(strips, at + (slot + 1) * LANES), odd)
    if n_slots % 2:
        last = n_slots - 1
        even = fma(number(weights, first + last), load(strips, at + last * LANES), even)
    return even + odd


@inlined
def _write(
    strips: Array, at: int, to: int, weights: Array, question: int, erase: Any, add: Any
) -> None:
    """Equations 9 and 10: ``m (1 - w e) + w a``, as ``m + w (a - m e)``."""
    n_slots, negated = weights.shape[1], 0 - erase
    for slot in range(n_slots):
        memory, weight = load(strips, at + slot * LANES), number(weights, question * n_slots + slot)
        store(strips, to + slot * LANES, fma(weight, fma(memory, negated, add), memory))


@kernel
def forward(
    starts: Array,
    answered: Array,
    correct: Array,
    query_starts: Array,
    step: Array,
    asked: Array,
    weights: Array,
    erase: Array,
    add: Array,
    state: Array,
) -> tuple[Array, Array]:
    """What each query reads, and the final memory. ``state`` is (slots, units), flat."""
    n_slots, size = weights.shape[1], erase.shape[1]
    reads, final = np.empty((len(asked), size), np.float32), np.empty(len(state), np.float32)
    strip = np.empty(n_slots * LANES, np.float32)
    for sequence in range(len(starts) - 1):
        for unit in range(0, size, LANES):
            for slot in range(n_slots):
                store(strip, slot * LANES, load(state, slot * size + unit))
            query = query_starts[sequence]
            for answer in range(starts[sequence], starts[sequence + 1] + 1):
                now = answer - starts[sequence]
                while query < query_starts[sequence + 1] and step[query] == now:
                    store(reads, query * size + unit, _read(strip, 0, weights, asked[query]))
                    query += 1
                if answer < starts[sequence + 1]:
                    at = (2 * answered[answer] + correct[answer]) * size + unit
                    _write(strip, 0, 0, weights, answered[answer], load(erase, at), load(add, at))
            for slot in range(n_slots):
                store(final, slot * size + unit, load(strip, slot * LANES))
    return reads, final


@kernel
def backward(
    starts: Array,
    answered: Array,
    correct: Array,
    query_starts: Array,
    step: Array,
    asked: Array,
    weights: Array,
    erase: Array,
    add: Array,
    state: Array,
    d_reads: Array,
) -> tuple[Array, Array, Array, Array]:
    """The gradients of ``weights``, ``erase``, ``add`` and ``state``.

    Each strip's past states are computed again, which is faster than keeping them all.
    """
    n_slots, size = weights.shape[1], erase.shape[1]
    span, longest = n_slots * LANES, 0
    for sequence in range(len(starts) - 1):
        longest = max(longest, starts[sequence + 1] - starts[sequence])
    strips, d_strip = np.empty((longest + 1) * span, np.float32), np.empty(span, np.float32)
    d_lanes = np.zeros(len(weights) * span, np.float32)  # the weights' gradient, not yet summed
    d_erase, d_add = np.zeros(erase.shape, np.float32), np.zeros(erase.shape, np.float32)
    d_state = np.zeros(len(state), np.float32)
    for sequence in range(len(starts) - 1):
        begin, length = starts[sequence], starts[sequence + 1] - starts[sequence]
        for unit in range(0, size, LANES):
            for slot in range(n_slots):
                store(strips, slot * LANES, load(state, slot * size + unit))
                store(d_strip, slot * LANES, splat(0))
            for now in range(length):
                question = answered[begin + now]
                at = (2 * question + correct[begin + now]) * size + unit
                e, a = load(erase, at), load(add, at)
                _write(strips, now * span, (now + 1) * span, weights, question, e, a)

            query = query_starts[sequence + 1] - 1
            for now in range(length, -1, -1):
                if now < length:
                    question = answered[begin + now]
                    at = (2 * question + correct[begin + now]) * size + unit
                    negated, a, d_e, d_a = 0 - load(erase, at), load(add, at), splat(0), splat(0)
                    for slot in range(n_slots):
                        lanes, cell = slot * LANES, question * n_slots + slot
                        memory, d = load(strips, now * span + lanes), load(d_strip, lanes)
                        d_w = fma(d, fma(memory, negated, a), load(d_lanes, cell * LANES))
                        store(d_lanes, cell * LANES, d_w)
                        weighted = d * number(weights, cell)
                        d_e, d_a = fma(weighted, memory, d_e), d_a + weighted
                        store(d_strip, lanes, fma(weighted, negated, d))
                    store(d_erase, at, load(d_erase, at) - d_e)
                    store(d_add, at, load(d_add, at) + d_a)
                while query >= query_starts[sequence] and step[query] == now:
                    d_read, question = load(d_reads, query * size + unit), asked[query]
                    for slot in range(n_slots):
                        lanes, cell = slot * LANES, question * n_slots + slot
                        memory = load(strips, now * span + lanes)
                        store(
                            d_lanes, cell * LANES, fma(d_read, memory, load(d_lanes, cell * LANES))
                        )
                        store(
                            d_strip, lanes, fma(number(weights, cell), d_read, load(d_strip, lanes))
                        )
                    query -= 1
            for slot in range(n_slots):
                at = slot * size + unit
                store(d_state, at, load(d_state, at) + load(d_strip, slot * LANES))
    d_weights = np.empty(weights.size, np.float32)
    for cell in range(weights.size):
        d_weights[cell] = total(load(d_lanes, cell * LANES))
    return d_weights, d_erase, d_add, d_state


@kernel
def chances(
    reads: Array, asked: Array, panels: Array, summaries: Array, output: Array, biases: Array
) -> Array:
    """``sigmoid(output @ tanh(read @ matrix + summaries[question]) + biases[question])``"""
    size, result = reads.shape[1], np.empty(len(asked))
    rows, hidden = np.empty((3, _TILE), np.int64), np.empty((_TILE, size), np.float32)
    for first in range(0, len(asked), _TILE):
        n = min(_TILE, len(asked) - first)
        for row in range(n):
            rows[0, row], rows[1, row], rows[2, row] = first + row, asked[first + row], row
        add_products(rows, n, reads, panels, summaries, hidden)
        for row in range(n):
            dot = splat(0)
            for unit in range(0, size, LANES):
                dot = fma(tanh(load(hidden, row * size + unit)), load(output, unit), dot)
            logit = np.float64(total(dot) + biases[asked[first + row]])
            result[first + row] = 1 / (1 + math.exp(-logit))
    return result
