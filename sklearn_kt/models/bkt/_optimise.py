"""One skill's fit: L-BFGS with a trust radius, from a different start in each vector lane.

The unknowns are two raw numbers for each row. Those of a class are offsets from the skill's own.
"""

from typing import Any

import numpy as np

from sklearn_kt._compute.jit import inlined, lean_kernel
from sklearn_kt._compute.simd import (
    LANES,
    aligned,
    fma,
    if_positive,
    load,
    maximum,
    minimum,
    sigmoid,
    splat,
    store,
    total,
)
from sklearn_kt.models.bkt._likelihood import ROW, add, backward, forward
from sklearn_kt.models.bkt._trie import EMIT_ROW, MOVE_ROW, SOURCE

Array = np.ndarray

# The columns of `unknowns`, which has a line for each raw number of the skill.
LOW, HIGH, CAPPED, CENTRE, STIFFNESS, START, OWN, SCALE, RESULT = range(9)
OWN_SIZE = 6  # the raw numbers of the skill's own three rows

_MEMORY = 8
_NUDGE = 0.02
_PATIENCE = 20.0  # how many steps like its next the best start, or a young one, is trusted with
# The planes of `work`, each with a vector for each raw number.
_POINT, _SLOPE, _TRIAL, _NEW_SLOPE, _STEP, _SHARE, _HISTORY = range(7)
_PLANES = _HISTORY + 2 * _MEMORY


@inlined
def _penalised(
    unknowns: Array, prior: Array, work: Array, values: Array, slopes: Array, size: int
) -> Any:
    """Set the probabilities at the trial point, and begin its loss and slope with the penalty."""
    loss, trial = splat(0.0), _TRIAL * size
    for i in range(len(unknowns)):
        at = i * LANES
        raw = load(work, trial + at)
        away = raw - unknowns[i, CENTRE]
        slope = away * unknowns[i, STIFFNESS]
        if i < OWN_SIZE:
            for j in range(OWN_SIZE):
                slope = fma(load(work, trial + j * LANES) - unknowns[j, CENTRE], prior[i, j], slope)
        else:
            raw = raw + load(work, trial + np.int64(unknowns[i, OWN]) * LANES)
        loss = fma(away * 0.5, slope, loss)
        share, high = sigmoid(raw), splat(unknowns[i, HIGH])
        if unknowns[i, CAPPED]:
            high = minimum(high, 1.0 - load(values, at - LANES))
        store(values, at, fma(high - unknowns[i, LOW], share, unknowns[i, LOW]))
        store(slopes, at, splat(0.0))
        store(work, _SHARE * size + at, share)
        store(work, _NEW_SLOPE * size + at, slope)
    return loss


@inlined
def _chain(unknowns: Array, work: Array, values: Array, slopes: Array, size: int) -> None:
    """Turn the log-likelihood's slopes into those by the raw numbers, and take them off."""
    for i in range(len(unknowns) - 1, -1, -1):
        at = i * LANES
        share, high = load(work, _SHARE * size + at), splat(unknowns[i, HIGH])
        slope = load(slopes, at) * share
        if unknowns[i, CAPPED]:
            cap = 1.0 - load(values, at - LANES)
            add(slopes, at - LANES, slope, if_positive(high - cap, -1.0, 0.0))
            high = minimum(high, cap)
        slope = slope * (high - unknowns[i, LOW])
        store(slopes, at, slope * (share - 1.0))
        add(work, _NEW_SLOPE * size + at, slope, share - 1.0)
        if i >= OWN_SIZE:
            add(work, _NEW_SLOPE * size + np.int64(unknowns[i, OWN]) * LANES, slope, share - 1.0)


@inlined
def _dot(work: Array, a: int, b: int, size: int) -> Any:
    product = splat(0.0)
    for at in range(0, size, LANES):
        product = fma(load(work, a + at), load(work, b + at), product)
    return product


@inlined
def _direction(
    unknowns: Array, work: Array, pairs: Array, count: int, gamma: Any, size: int
) -> Any:
    """Set the quasi-Newton step from the last ``count`` trials, and return its longest move."""
    oldest, step = count - _MEMORY if count > _MEMORY else 0, _STEP * size
    for at in range(0, size, LANES):
        store(work, step + at, 0.0 - load(work, _SLOPE * size + at))
    for trial in range(count - 1, oldest - 1, -1):
        slot = trial % _MEMORY
        alpha = _dot(work, (_HISTORY + 2 * slot) * size, step, size) * load(pairs, slot * ROW)
        store(pairs, slot * ROW + LANES, alpha)
        for at in range(0, size, LANES):
            add(work, step + at, 0.0 - alpha, load(work, (_HISTORY + 2 * slot + 1) * size + at))
    for i in range(len(unknowns)):
        store(work, step + i * LANES, load(work, step + i * LANES) * gamma / unknowns[i, SCALE])
    for trial in range(oldest, count):
        slot = trial % _MEMORY
        beta = _dot(work, (_HISTORY + 2 * slot + 1) * size, step, size) * load(pairs, slot * ROW)
        beta = load(pairs, slot * ROW + LANES) - beta
        for at in range(0, size, LANES):
            add(work, step + at, beta, load(work, (_HISTORY + 2 * slot) * size + at))
    longest = splat(1e-12)
    for at in range(0, size, LANES):
        longest = maximum(longest, maximum(load(work, step + at), 0.0 - load(work, step + at)))
    return longest


@inlined
def _scales(nodes: Array, weight: Array, unknowns: Array, prior: Array) -> Any:
    """Guess each raw number's curvature from how often its row is used; return all the weight."""
    whole = 0.0
    for node in range(len(nodes)):
        whole += weight[node]
        unknowns[2 * nodes[node, MOVE_ROW], SCALE] += weight[node] * 0.02
        unknowns[2 * nodes[node, EMIT_ROW], SCALE] += weight[node] * 0.05
        if nodes[node, SOURCE] < 0:
            unknowns[2 * (-1 - nodes[node, SOURCE]), SCALE] += weight[node] * 0.1
    for i in range(len(unknowns) - 2, -1, -2):
        used = unknowns[i, SCALE]
        if i >= OWN_SIZE:
            unknowns[np.int64(unknowns[i, OWN]), SCALE] += used
        for j in range(i, i + 2):
            stiffness = prior[j, j] if j < OWN_SIZE else unknowns[j, STIFFNESS]
            unknowns[j, SCALE] = used + stiffness + 0.01
    return whole


@lean_kernel
def _minimise(
    nodes: Array,
    weight: Array,
    unknowns: Array,
    prior: Array,
    starts: Array,
    tol: float,
    max_iter: int,
    work: Array,
    values: Array,
    slopes: Array,
    pairs: Array,
    tape: Array,
    no_lanes: Array,
) -> Any:
    size = len(unknowns) * LANES
    tolerance = tol * (_scales(nodes, weight, unknowns, prior) + 100)
    for i in range(len(unknowns)):
        given = unknowns[i, START]
        start = splat(given if given == given else unknowns[i, CENTRE])
        if i < OWN_SIZE and given != given:
            start = if_positive(load(starts, OWN_SIZE * LANES), load(starts, i * LANES), start)
        store(work, _TRIAL * size + i * LANES, start)
        store(work, _POINT * size + i * LANES, start)
        store(work, _SLOPE * size + i * LANES, splat(0.0))
    loss, radius, gamma, longest = splat(3e38), splat(1.0), splat(1.0), splat(0.5)
    count: Any = np.int64(0)  # a literal would compile _direction twice
    done = False
    while True:
        trial_loss = _penalised(unknowns, prior, work, values, slopes, size)
        trial_loss = trial_loss - forward(nodes, weight, values, tape, no_lanes)
        backward(nodes, weight, values, tape, no_lanes, slopes)
        _chain(unknowns, work, values, slopes, size)
        if done:
            break

        # Even a rejected trial tells of the curvature.
        gain, slot = loss - trial_loss, (count + _MEMORY - 1) % _MEMORY
        bend, norm = splat(0.0), splat(1e-30)
        for i in range(len(unknowns)):
            at = i * LANES
            point, trial = load(work, _POINT * size + at), load(work, _TRIAL * size + at)
            slope, new = load(work, _SLOPE * size + at), load(work, _NEW_SLOPE * size + at)
            store(work, (_HISTORY + 2 * slot) * size + at, trial - point)
            store(work, (_HISTORY + 2 * slot + 1) * size + at, new - slope)
            bend = fma(trial - point, new - slope, bend)
            norm = fma(new - slope, (new - slope) / unknowns[i, SCALE], norm)
            store(work, _POINT * size + at, if_positive(gain, trial, point))
            store(work, _SLOPE * size + at, if_positive(gain, new, slope))
        convex = bend - norm * 1e-3 - 1e-12
        store(pairs, slot * ROW, if_positive(convex, 1.0 / bend, 0.0))
        gamma = if_positive(convex, bend / norm, minimum(gamma * 2.0, 100.0))
        radius = if_positive(gain, minimum(maximum(radius, longest * 2.0), 2.0), longest * 0.3)
        loss = if_positive(gain, trial_loss, loss)

        longest = _direction(unknowns, work, pairs, count, gamma, size)
        length = minimum(radius / longest, 1.0)
        longest = longest * length
        hope = maximum(gain, 0.0 - _dot(work, _SLOPE * size, _STEP * size, size) * length)
        store(slopes, 0, loss)
        best = 0
        for lane in range(LANES):
            best = lane if slopes[lane] < slopes[best] else best
        behind = loss - slopes[best]
        hope = hope * if_positive(behind, 1.0 if count > 5 else _PATIENCE, _PATIENCE)
        rivals = total(if_positive(hope - behind - tolerance, 1.0, 0.0))
        count += 1
        done = rivals == 0 or count >= max_iter
        for i in range(len(unknowns)):
            at = i * LANES
            trial = fma(load(work, _STEP * size + at), length, load(work, _POINT * size + at))
            if done:  # one more trial, with two lanes astride the best point on each own axis
                unknowns[i, RESULT] = work[_POINT * size + at + best]
                trial = splat(unknowns[i, RESULT])
            store(work, _TRIAL * size + at, trial)
            if done and i < OWN_SIZE:
                work[_TRIAL * size + at + 2 * i] += _NUDGE
                work[_TRIAL * size + at + 2 * i + 1] -= _NUDGE

    for i in range(len(unknowns)):
        if i < OWN_SIZE:
            for j in range(OWN_SIZE):
                at = _NEW_SLOPE * size + i * LANES + 2 * j
                prior[i, j] = (work[at] - work[at + 1]) / (2 * _NUDGE)
        else:
            up = i * LANES + 2 * np.int64(unknowns[i, OWN])
            if slopes[up] > slopes[up + 1]:
                unknowns[i, STIFFNESS] += (slopes[up] - slopes[up + 1]) / (2 * _NUDGE)
    return count


def minimise(
    problems: list[tuple[Array, Array, Array, Array]], starts: Array, tol: float, max_iter: int
) -> int:
    """Solve each ``(nodes, weight, unknowns, prior)``, and return the most steps that one took.

    The penalty is quadratic about CENTRE: by the 6 x 6 ``prior`` for the skill's own numbers and by
    STIFFNESS for the rest. Both are overwritten with the curvature at the RESULT. ``starts`` has a
    vector for each own number, and a last one that is 0 for the lanes that start at the centre.
    """
    if not problems:
        return 0
    size = max(len(unknowns) for _, _, unknowns, _ in problems) * LANES
    n_nodes = max(len(nodes) for nodes, *_ in problems)
    space = [aligned(n) for n in (_PLANES * size, size, size, _MEMORY * ROW, n_nodes * ROW, 0)]
    return max(_minimise(*problem, starts, tol, max_iter, *space) for problem in problems)
