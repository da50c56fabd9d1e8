"""The log-likelihood of a forest of nodes and its gradient, for 16 sets of probabilities at once.

``values`` and ``slopes`` are (rows, 2, LANES). ``tape`` is (nodes, 2, LANES): the chance that the
skill is unmastered after the node, and the log-likelihood's derivative by it. ``lanes`` is empty
or (nodes, LANES), for callers that weigh each lane of each node differently.
"""

from typing import Any

import numpy as np

from sklearn_kt._compute.jit import inlined
from sklearn_kt._compute.simd import LANES, exp, fma, load, log, prefetch, splat, store
from sklearn_kt.models.bkt._table import MOVE
from sklearn_kt.models.bkt._trie import BASE_ROW, EMIT_ROW, GAP, MOVE_ROW, OUTCOME, SOURCE

Array = np.ndarray

ROW = 2 * LANES
EDGE = 1e-6  # how near 0 or 1 guess and slip may come here, so that no answer is impossible


@inlined
def _arrive(nodes: Array, node: int, values: Array, tape: Array) -> Any:
    """The share of mastery kept since the parent, the chance of none, and the outcome's chances."""
    source, kept = nodes[node, SOURCE], splat(1.0)
    no = load(tape, source * ROW) if source >= 0 else 1.0 - load(values, (-1 - source) * ROW)
    if nodes[node, GAP]:
        forget = load(values, (nodes[node, BASE_ROW] + MOVE) * ROW + LANES)
        kept = exp(log(1.0 - forget) * np.float32(nodes[node, GAP]))
        no = fma(no, kept, 1.0 - kept)
    right, row = np.float32(nodes[node, OUTCOME]), nodes[node, EMIT_ROW] * ROW
    sign = right + right - np.float32(1)
    if_unmastered = fma(load(values, row + LANES), sign, np.float32(1) - right)
    return kept, no, if_unmastered, fma(load(values, row), -sign, right), sign


@inlined
def forward(nodes: Array, weight: Array, values: Array, tape: Array, lanes: Array) -> Any:
    """The weighted log-likelihood. ``lanes`` gets each node's chance of its outcome."""
    whole, part = splat(0.0), splat(0.0)
    for node in range(len(nodes)):
        _, no, if_unmastered, if_mastered, _ = _arrive(nodes, node, values, tape)
        without, row = no * if_unmastered, nodes[node, MOVE_ROW] * ROW
        chance = fma(1.0 - no, if_mastered, without)
        forget = load(values, row + LANES) + 1e-20  # keeps clear of slow subnormal numbers
        store(tape, node * ROW, fma(without / chance, 1.0 - load(values, row) - forget, forget))
        store(tape, node * ROW + LANES, splat(0.0))
        if len(lanes):
            store(lanes, node * LANES, chance)
        else:
            part = fma(log(chance), weight[node], part)
        if node & 255 == 255:  # one long sum would lose float32's digits
            whole, part = whole + part, splat(0.0)
    return whole + part


@inlined
def add(array: Array, offset: int, a: Any, b: Any) -> None:
    """Add ``a * b`` to the vector at ``offset``."""
    store(array, offset, fma(a, b, load(array, offset)))


@inlined
def backward(
    nodes: Array, weight: Array, values: Array, tape: Array, lanes: Array, slopes: Array
) -> None:
    """Add the gradient to ``slopes``, after :func:`forward`.

    ``lanes`` gives the weights, and gets each node's mastery given the outcomes from it onward.
    """
    for node in range(len(nodes) - 1, -1, -1):
        soon = nodes[node - 8 if node > 8 else 0, SOURCE] * ROW  # parents lie scattered
        prefetch(tape, soon)
        prefetch(tape, soon + LANES)
        kept, no, if_unmastered, if_mastered, sign = _arrive(nodes, node, values, tape)
        yes, row = 1.0 - no, nodes[node, MOVE_ROW] * ROW
        inverse = 1.0 / fma(yes, if_mastered, no * if_unmastered)
        after_no, after_yes = no * if_unmastered * inverse, yes * if_mastered * inverse
        pull = load(tape, node * ROW + LANES)
        add(slopes, row, 0.0 - pull, after_no)
        add(slopes, row + LANES, pull, after_yes)
        pull = pull * (1.0 - load(values, row) - load(values, row + LANES))
        counts = load(lanes, node * LANES) if len(lanes) else splat(weight[node])
        by_no = fma(pull, after_yes, counts) * inverse
        by_yes = (counts - pull * after_no) * inverse
        row = nodes[node, EMIT_ROW] * ROW
        add(slopes, row, by_yes, yes * -sign)
        add(slopes, row + LANES, by_no, no * sign)
        pull = by_no * if_unmastered - by_yes * if_mastered
        if len(lanes):
            store(lanes, node * LANES, yes * (1.0 - no * pull))
        if nodes[node, GAP]:
            row = (nodes[node, BASE_ROW] + MOVE) * ROW + LANES
            add(slopes, row, pull * np.float32(nodes[node, GAP]), yes / (1.0 - load(values, row)))
        if nodes[node, SOURCE] >= 0:
            add(tape, nodes[node, SOURCE] * ROW + LANES, pull, kept)
        else:
            add(slopes, (-1 - nodes[node, SOURCE]) * ROW, pull, splat(-1.0))
