"""The LSTM over ragged sequences on the CPU, forward and backward.

Sequence ``s`` has one row more than it has answers: row ``starts[s] + s + t`` holds the state
after ``t`` answers, and the gates of the step that leaves it. Gates lie in torch's order (input,
forget, candidate, output), each padded to whole vectors.
"""

import math

import numpy as np

from sklearn_kt._compute.jit import inlined, kernel
from sklearn_kt._compute.matmul import add_products
from sklearn_kt._compute.simd import LANES, fma, load, sigmoid, splat, store, tanh, total
from sklearn_kt.sequences import Batch

Array = np.ndarray

_GROUP = 24  # sequences that step together, sharing each pass over the weights


def sequences_of(batch: Batch) -> tuple[Array, ...]:
    """The kernels' first arguments. Sorting here spares them seconds of compilation."""
    longest_first = (batch.starts[:-1] - batch.starts[1:]).argsort(kind="stable")
    return longest_first, batch.starts, batch.answered, batch.correct


@inlined
def _n_running(group: Array, starts: Array, step: int) -> int:
    n = 0
    while n < len(group) and starts[group[n]] + step < starts[group[n] + 1]:
        n += 1
    return n


@kernel
def forward(
    order: Array,
    starts: Array,
    answered: Array,
    correct: Array,
    inputs: Array,
    panels: Array,
    state: Array,
    keep_gates: bool,
) -> tuple[Array, Array, Array]:
    """Hidden states, cell states, and with ``keep_gates`` the gates' activations.

    ``inputs[2 * question + correct]`` is an answer's share of the gates; ``state`` is (h, c).
    """
    size, n_rows = inputs.shape[1] // 4, starts[-1] + len(starts) - 1
    hidden, cells = np.empty((n_rows, size), np.float32), np.empty((n_rows, size), np.float32)
    gates = np.empty((n_rows if keep_gates else _GROUP, 4 * size), np.float32)
    rows = np.empty((3, _GROUP), np.int64)
    for sequence in order:
        for unit in range(0, size, LANES):
            at = (starts[sequence] + sequence) * size + unit
            store(hidden, at, load(state, unit))
            store(cells, at, load(state, size + unit))
    for first in range(0, len(order), _GROUP):
        group = order[first : first + _GROUP]
        for step in range(starts[group[0] + 1] - starts[group[0]]):
            n = _n_running(group, starts, step)
            for lane in range(n):
                answer = starts[group[lane]] + step
                rows[0, lane] = answer + group[lane]
                rows[1, lane] = 2 * answered[answer] + correct[answer]
                rows[2, lane] = rows[0, lane] if keep_gates else lane
            add_products(rows, n, hidden, panels, inputs, gates)
            for lane in range(n):
                row, gate = rows[0, lane] * size, rows[2, lane] * 4 * size
                # Three short loops, since the processor overlaps their rounds better than one's.
                for at in range(gate, gate + 2 * size, LANES):
                    store(gates, at, sigmoid(load(gates, at)))
                for at in range(gate + 2 * size, gate + 3 * size, LANES):
                    store(gates, at, tanh(load(gates, at)))
                    store(gates, at + size, sigmoid(load(gates, at + size)))
                for unit in range(0, size, LANES):
                    at = gate + unit
                    kept = load(gates, at + size) * load(cells, row + unit)
                    cell = fma(load(gates, at), load(gates, at + 2 * size), kept)
                    store(cells, row + size + unit, cell)
                    store(hidden, row + size + unit, load(gates, at + 3 * size) * tanh(cell))
    return hidden, cells, gates


@kernel
def backward(
    order: Array,
    starts: Array,
    answered: Array,
    correct: Array,
    n_inputs: int,
    transposed_panels: Array,
    cells: Array,
    gates: Array,
    d_hidden: Array,
) -> Array:
    """The gradient of ``inputs``. Overwrites ``d_hidden``, and ``gates`` with their gradient."""
    size = cells.shape[1]
    d_inputs, d_cells = (
        np.zeros((n_inputs, 4 * size), np.float32),
        np.empty((_GROUP, size), np.float32),
    )
    rows = np.empty((3, _GROUP), np.int64)
    for sequence in order:
        for unit in range(0, 4 * size, LANES):
            store(gates, (starts[sequence + 1] + sequence) * 4 * size + unit, splat(0))
    for first in range(0, len(order), _GROUP):
        group = order[first : first + _GROUP]
        for at in range(0, d_cells.size, LANES):
            store(d_cells, at, splat(0))
        for step in range(starts[group[0] + 1] - starts[group[0]] - 1, -1, -1):
            n = _n_running(group, starts, step)
            for lane in range(n):
                answer = starts[group[lane]] + step
                row, token = answer + group[lane], 2 * answered[answer] + correct[answer]
                rows[0, lane] = rows[1, lane] = rows[2, lane] = row
                for unit in range(0, size, LANES):
                    at, before = row * 4 * size + unit, row * size + unit
                    i, f = load(gates, at), load(gates, at + size)
                    g, o = load(gates, at + 2 * size), load(gates, at + 3 * size)
                    squashed, d_h = tanh(load(cells, before + size)), load(d_hidden, before + size)
                    d_c = fma(d_h * o, 1 - squashed * squashed, load(d_cells, lane * size + unit))
                    store(d_cells, lane * size + unit, d_c * f)
                    store(gates, at, d_c * g * i * (1 - i))
                    store(gates, at + size, d_c * load(cells, before) * f * (1 - f))
                    store(gates, at + 2 * size, d_c * i * (1 - g * g))
                    store(gates, at + 3 * size, d_h * squashed * o * (1 - o))
                for unit in range(0, 4 * size, LANES):
                    at = token * 4 * size + unit
                    store(d_inputs, at, load(d_inputs, at) + load(gates, row * 4 * size + unit))
            add_products(rows, n, gates, transposed_panels, d_hidden, d_hidden)
    return d_inputs


@kernel
def predict(
    order: Array,
    starts: Array,
    answered: Array,
    correct: Array,
    query_starts: Array,
    step: Array,
    asked: Array,
    inputs: Array,
    panels: Array,
    outputs: Array,
    biases: Array,
    state: Array,
) -> tuple[Array, Array]:
    """Each query's chance of a right answer, and the final state."""
    hidden, cells, _ = forward(order, starts, answered, correct, inputs, panels, state, False)
    size, chances = hidden.shape[1], np.empty(len(asked))
    for sequence in range(len(starts) - 1):
        for query in range(query_starts[sequence], query_starts[sequence + 1]):
            row, question = starts[sequence] + sequence + step[query], asked[query]
            dot = splat(0)
            for unit in range(0, size, LANES):
                dot = fma(
                    load(hidden, row * size + unit), load(outputs, question * size + unit), dot
                )
            chances[query] = 1 / (1 + math.exp(-np.float64(total(dot) + biases[question])))
    final = np.empty(2 * size, np.float32)
    for unit in range(size):
        final[unit], final[size + unit] = hidden[-1, unit], cells[-1, unit]
    return chances, final
