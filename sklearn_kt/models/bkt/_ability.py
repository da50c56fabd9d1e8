"""Students of unequal ability, and mastery in hindsight. Here each lane is a level of ability."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sklearn_kt._compute.jit import inlined, kernel
from sklearn_kt._compute.ragged import offsets_of
from sklearn_kt._compute.simd import LANES, aligned, load, maximum, splat, store, total
from sklearn_kt._compute.threads import progress_bar, run_parallel
from sklearn_kt.models.bkt._fit import Belief, absolute, inner_limits, own_rows
from sklearn_kt.models.bkt._likelihood import EDGE, ROW, backward, forward
from sklearn_kt.models.bkt._limits import Limits
from sklearn_kt.models.bkt._recurrence import LEVEL_CHANCES, LEVELS
from sklearn_kt.models.bkt._table import EMIT, MOVE, Table
from sklearn_kt.models.bkt._trie import ANSWERED, NEW_STUDENT, link, list_events
from sklearn_kt.sequences import Batch

Array = np.ndarray

_PART = 8_000  # answers and queries whose tape stays in the cache


@kernel
def _forward(nodes: Array, weight: Array, values: Array, tape: Array, lanes: Array) -> None:
    forward(nodes, weight, values, tape, lanes)


@kernel
def _backward(
    nodes: Array, weight: Array, values: Array, tape: Array, lanes: Array, slopes: Array
) -> None:
    backward(nodes, weight, values, tape, lanes, slopes)


@inlined
def _summed(lanes: Array, first: int, stop: int) -> Any:
    chance = load(lanes, first * LANES)
    for node in range(first + 1, stop):
        chance = chance + load(lanes, node * LANES)
    return chance


@kernel
def _mix(
    groups: Array, flags: Array, weight: Array, prior: Array, beliefs: Array, lanes: Array
) -> float:
    """The log-likelihood with the levels mixed by each student's earlier answers.

    ``lanes`` comes with the nodes' chances, and leaves with the derivatives by their logarithms.
    """
    likelihood, belief, later = 0.0, load(prior, 0), splat(0.0)
    for group in range(len(groups) - 1):
        first, stop = groups[group], groups[group + 1]
        if flags[first] & NEW_STUDENT:
            belief = load(prior, 0)
        store(beliefs, group * LANES, belief)
        joint = belief * _summed(lanes, first, stop)
        likelihood += weight[first] * np.log(total(joint) / np.float32(stop - first))
        if flags[first] & ANSWERED:
            belief = maximum(joint / total(joint), 1e-25)
    for group in range(len(groups) - 2, -1, -1):
        first, stop = groups[group], groups[group + 1]
        belief, chance = load(beliefs, group * LANES), _summed(lanes, first, stop)
        pull = belief * chance * (weight[first] / total(belief * chance))
        share = (pull + later if flags[first] & ANSWERED else pull) / chance
        for node in range(first, stop):
            store(lanes, node * LANES, load(lanes, node * LANES) * share)
        later = splat(0.0) if flags[first] & NEW_STUDENT else later + pull - belief * weight[first]
    return likelihood


@dataclass(frozen=True)
class _Part:
    """Some students' nodes in the order of their answers. A group is one answer's or query's."""

    nodes: Array
    weight: Array
    flags: Array
    groups: Array

    def chances(self, values: Array) -> tuple[Array, Array]:
        tape, lanes = aligned(len(self.nodes) * ROW), aligned(len(self.nodes) * LANES)
        _forward(self.nodes, self.weight, values, tape, lanes)
        return tape, lanes


def _parts(table: Table, batch: Batch, y: Array, weight: Array) -> list[_Part]:
    questions, parts, done = batch.questions, [], 0
    members, buckets = table.members(questions), np.zeros(questions.n_skills, np.int64)
    leads = np.zeros(len(members), bool)
    leads[questions.skill_starts[:-1]] = True
    for part in batch.parts((len(batch.answered) + len(y)) // _PART):
        own = slice(done, done := done + len(part.asked))
        events, *_ = list_events(part, y[own], weight[own], table.variant, buckets)
        nodes, _ = link(events, range(len(events.member)), members, table.keys)
        groups = np.append(np.flatnonzero(leads[events.member]), len(nodes))
        parts.append(_Part(nodes, events.weight, events.flags, groups))
    return parts


def _by_level(table: Table, values: Array, spread: float) -> Array:
    """The probabilities at each level of ability, as (rows, 2, LANES)."""
    lanes = aligned(values.size * LANES).reshape(-1, 2, LANES)
    lanes[:] = values[..., None]
    lanes[table.kind == MOVE, 1] = np.minimum(lanes[table.kind == MOVE, 1], 1 - EDGE)
    chance = values[table.kind == EMIT][..., None]
    shifted = chance * np.exp(spread * LEVELS * [[-1], [1]])
    lanes[table.kind == EMIT] = np.clip(shifted / (shifted + 1 - chance), EDGE, 1 - EDGE)
    return lanes


class AbilityLoss:
    """Minus the log-likelihood of a batch's queries, with its slopes."""

    def __init__(self, table: Table, batch: Batch, y: Array, weight: Array) -> None:
        parts, self.weight = _parts(table, batch, y, weight), weight.sum()
        self.table, self.shares = table, [parts[i::8] for i in range(min(8, len(parts)))]

    def __call__(self, values: Array, spread: float) -> tuple[float, Array, float]:
        by_level, prior = _by_level(self.table, values, spread), LEVEL_CHANCES.astype(np.float32)

        def run(parts: list[_Part]) -> tuple[float, Array]:
            likelihood, slopes = 0.0, aligned(by_level.size).reshape(by_level.shape)
            slopes[:] = 0
            for part in parts:
                tape, lanes = part.chances(by_level)
                beliefs = aligned(len(lanes))
                likelihood += _mix(part.groups, part.flags, part.weight, prior, beliefs, lanes)
                _backward(part.nodes, part.weight, by_level, tape, lanes, slopes)
            return likelihood, slopes

        results = run_parallel(run, self.shares)
        slopes, emit = (
            -np.sum([r[1] for r in results], axis=0, dtype=float),
            self.table.kind == EMIT,
        )
        by_odds = slopes[emit] * by_level[emit] * (1 - by_level[emit])
        slopes[emit] = by_odds / (values[emit] * (1 - values[emit]))[..., None]
        by_spread = ((by_odds[:, 1] - by_odds[:, 0]) * LEVELS).sum()
        return -sum(r[0] for r in results), slopes.sum(axis=2), by_spread


def fit_ability(
    log_loss: AbilityLoss,
    limits: Limits,
    prior: Belief,
    found: Belief,
    spread: tuple[float, float],
    tolerance: float,
    max_iter: int,
) -> tuple[Belief, float, int]:
    """Refit all skills together with the spread of ability, from what was ``found`` without it.

    ``spread`` is the mean of its prior, and that prior's precision in logarithms.
    """
    table, limits = log_loss.table, inner_limits(log_loss.table, limits)
    own, owners = table.own.ravel(), own_rows(table)[table.is_class]
    # The search runs in units in which the loss is about equally curved in every direction.
    sizes, axes = np.linalg.eigh(found.curvature)
    axes = axes / np.sqrt(np.maximum(sizes, 0.1))[:, None, :]
    axes[-1] = 0  # the pooled rows stay
    units = 1 / np.sqrt(found.stiffness + 0.1)
    unit = 1 / np.sqrt(spread[1] + log_loss.weight / 100)

    def by_skill(matrices: Array, numbers: Array) -> Array:
        return (matrices @ numbers[own].reshape(-1, 6, 1)).reshape(-1, 2)

    def decode(point: Array) -> tuple[Array, float]:
        steps = point[1:].reshape(-1, 2)
        raw = steps * units
        raw[own] = by_skill(axes, steps)
        return found.centre + raw, spread[0] * np.exp(np.clip(point[0] * unit, -8, 2))

    def objective(point: Array) -> tuple[float, Array]:
        bar.update()
        raw, sigma = decode(point)
        loss, slopes, by_spread = log_loss(limits.values(absolute(table, raw)), sigma)
        slopes = limits.raw_slopes(absolute(table, raw), slopes)
        np.add.at(slopes, owners, slopes[table.is_class])
        away, drift = raw - prior.centre, point[0] * unit
        pull = away * prior.stiffness
        pull[own] = by_skill(prior.curvature, away)
        slopes += pull
        gradient = slopes * units
        gradient[own] = by_skill(axes.transpose(0, 2, 1), slopes)
        loss += ((away * pull).sum() + spread[1] * drift**2) / 2
        return loss, np.append((by_spread * sigma + spread[1] * drift) * unit, gradient)

    with progress_bar("Fitting ability", max_iter) as bar:
        options = {"maxiter": max_iter, "ftol": tolerance}
        start = np.zeros(1 + found.centre.size)
        result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    raw, sigma = decode(result.x)
    return replace(found, centre=raw), float(sigma), result.nit


def smooth(
    table: Table, values: Array, spread: float, batch: Batch, y: Array
) -> tuple[Array, Array]:
    """Mastery of the skills of every answer in turn, and where each query's begin and end.

    It is inferred from all of a sequence's answers and from the outcome of its last query.
    """
    ends, last = batch.starts[1:], batch.query_starts[1:] - 1
    answers = replace(
        batch,
        starts=batch.starts + np.arange(len(batch.starts)),
        answered=np.insert(batch.answered, ends, batch.asked[last]),
        correct=np.insert(batch.correct, ends, y[last]),
        query_starts=np.zeros_like(batch.starts),
        step=batch.step[:0],
        asked=batch.asked[:0],
    )
    by_level = _by_level(table, values, spread)
    unused = np.zeros_like(by_level)

    def run(part: _Part) -> Array:
        tape, lanes = part.chances(by_level)
        by_node, groups = lanes.reshape(-1, LANES), part.groups[:-1]
        new = part.flags[groups] & NEW_STUDENT > 0
        chances = np.log(np.add.reduceat(by_node, groups), dtype=np.float64)
        levels = softmax(np.add.reduceat(chances, np.flatnonzero(new)) + np.log(LEVEL_CHANCES), 1)
        lanes[:] = 1
        _backward(part.nodes, part.weight, by_level, tape, lanes, unused)
        students = np.repeat(np.cumsum(new) - 1, np.diff(part.groups))
        return np.clip((by_node * levels[students]).sum(axis=1), 0, 1)

    parts = _parts(table, answers, np.zeros(0, np.int8), np.zeros(0))
    starts = offsets_of(np.diff(batch.questions.skill_starts)[answers.answered])
    spans = starts[batch.state_rows[:, None] + np.arange(2)]
    return np.concatenate([run(part) for part in parts]), spans
