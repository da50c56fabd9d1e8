"""Fitting: first all skills as one, then each by itself, drawn toward that pooled estimate."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logit

from sklearn_kt._compute.simd import LANES
from sklearn_kt._compute.threads import balanced_spans, run_parallel
from sklearn_kt.models.bkt import _optimise as opt
from sklearn_kt.models.bkt._likelihood import EDGE
from sklearn_kt.models.bkt._limits import Limits
from sklearn_kt.models.bkt._table import EMIT, FIRST_ANSWER, MOVE, PRIOR, Table
from sklearn_kt.models.bkt._trie import Events, Trie, tries

Array = np.ndarray

_TYPICAL = np.array([[0.4, 0.0], [0.15, 0.02], [0.12, 0.25]])  # the three own rows
_START_RANGES = logit([[0.05, 0.5, 0.01, 0.002, 0.02, 0.05], [0.9, 0.5, 0.5, 0.2, 0.4, 0.7]])
_SPAN = 12_000  # events in one thread's task


@dataclass(frozen=True)
class Belief:
    """A normal distribution of a table's raw numbers: the prior of a fit, or its outcome.

    A class's numbers are offsets from its skill's. Each skill's own six have a full precision
    matrix in ``curvature``, and the others one number each in ``stiffness``.
    """

    centre: Array
    curvature: Array
    stiffness: Array


def own_rows(table: Table) -> Array:
    """For each row, its skill's own row of the same kind."""
    return table.own[table.skill, table.kind]


def absolute(table: Table, raw: Array) -> Array:
    """Raw numbers with each class's offsets added to its skill's numbers."""
    return raw + raw[own_rows(table)] * table.is_class[:, None]


def relative(table: Table, raw: Array) -> Array:
    """Undo :func:`absolute`."""
    return raw - raw[own_rows(table)] * table.is_class[:, None]


def make_starts(rng: np.random.RandomState | None) -> Array:
    """A Latin hypercube of starts, drawn by ``rng`` or always the same."""
    order = (rng or np.random.default_rng(0)).random((opt.OWN_SIZE, LANES)).argsort(axis=1)
    low, high = _START_RANGES[:, :, None]
    return np.vstack([low + (high - low) * (order + 0.5) / LANES, np.arange(LANES)], dtype="f4")


def prior_belief(
    table: Table, limits: Limits, past: Any, shrinkage: float, class_shrinkage: float
) -> tuple[Belief, Array]:
    """What is believed before the new rows are seen, and which rows ``past`` knew already.

    ``past`` is None, or the table, values, curvature and stiffness of the last fit.
    """
    known = np.zeros(len(table.keys), bool)
    centre = limits.raw(_TYPICAL[table.kind], margin=0.05) * ~table.is_class[:, None]
    curvature = np.tile(shrinkage * np.eye(opt.OWN_SIZE), (table.n_skills + 1, 1, 1))
    curvature[-1] = np.eye(opt.OWN_SIZE)
    stiffness = class_shrinkage * np.repeat(table.is_class[:, None], 2, axis=1).astype(float)
    if past is not None:
        old, old_values, old_curvature, old_stiffness = past
        rows = np.append(table.find(old.keys[:-3], -1), table.own[-1])
        values = _TYPICAL[table.kind]
        known[rows], values[rows] = True, old_values
        centre[rows] = relative(table, limits.raw(values))[rows]
        stiffness[rows] = np.maximum(stiffness[rows], old_stiffness)
        # Away from a sharp optimum the measured curvature may be below the prior's, or negative.
        sizes, axes = np.linalg.eigh(old_curvature + old_curvature.transpose(0, 2, 1))
        sizes = np.maximum(sizes / 2, shrinkage)[:, None, :]
        curvature[[*range(old.n_skills), -1]] = (axes * sizes) @ axes.transpose(0, 2, 1)
    return Belief(centre, curvature, stiffness), known


def inner_limits(table: Table, limits: Limits) -> Limits:
    """The limits that float32 kernels can work within."""
    floor = np.where(table.kind == EMIT, EDGE, 0)[:, None]
    low, high = (np.clip(limit, floor, 1 - EDGE) for limit in (limits.low, limits.high))
    return replace(limits, low=low, high=high)


@dataclass(frozen=True)
class Fitter:
    """The search for each skill's most probable raw numbers."""

    table: Table
    limits: Limits
    starts: Array
    tol: float
    max_iter: int

    def _unknowns(self, belief: Belief) -> Array:
        table, limits = self.table, inner_limits(self.table, self.limits)
        unknowns = np.zeros((len(table.keys), 2, 9), np.float32)
        unknowns[..., opt.LOW], unknowns[..., opt.HIGH] = limits.low, limits.high
        unknowns[:, 1, opt.CAPPED] = limits.capped & (limits.high[:, 1] > limits.low[:, 1])
        unknowns[..., opt.CENTRE] = unknowns[..., opt.RESULT] = belief.centre
        unknowns[..., opt.STIFFNESS] = belief.stiffness
        unknowns[..., opt.OWN] = 2 * table.kind[:, None] + np.arange(2)
        start = np.where(limits.low == limits.high, belief.centre, np.nan)
        if (given := limits.initial >= 0).any():
            values = np.where(given, limits.initial, limits.values(absolute(table, belief.centre)))
            start[given] = relative(table, limits.raw(values, margin=1e-3))[given]
        unknowns[..., opt.START] = start
        return unknowns

    def _solve(
        self, belief: Belief, tasks: list[Any], forest: Callable[[Any], Iterable[tuple[int, Trie]]]
    ) -> tuple[Belief, int]:
        """Fit the skills for which ``forest(task)`` gives a trie."""
        unknowns, curvature = self._unknowns(belief), belief.curvature.astype(np.float32)
        flat, rows = unknowns.reshape(-1, 9), (2 * self.table.starts).tolist()

        def solve(task: Any) -> int:
            problems = [
                (*trie, flat[rows[skill] : rows[skill + 1]], curvature[skill])
                for skill, trie in forest(task)
                if len(trie[0])
            ]
            return opt.minimise(problems, self.starts, self.tol, self.max_iter)

        n_iter = max(run_parallel(solve, tasks, "Fitting BKT"))
        found = unknowns[..., opt.RESULT], curvature, unknowns[..., opt.STIFFNESS]
        return Belief(*(array.astype(np.float64) for array in found)), n_iter

    def pool(self, belief: Belief, known: Array, trie: Trie) -> Belief:
        """Fit the pooled rows, and centre there the skills whose rows are not ``known``."""
        table = self.table
        belief, _ = self._solve(belief, [trie], lambda trie: [(table.n_skills, trie)])
        pooled = self.limits.values(belief.centre)[-3:]
        new = ~(known | table.is_class | (table.skill == table.n_skills))
        belief.centre[new] = self.limits.raw(pooled[table.kind], margin=1e-3)[new]
        return belief

    def fit(
        self, belief: Belief, events: Events, offsets: Array, members: Array
    ) -> tuple[Belief, int]:
        """Fit each skill to its bucket of events. Also return the most steps that one took."""

        def forest(span: tuple[int, int]) -> Iterable[tuple[int, Trie]]:
            first, stop = span
            return enumerate(
                tries(events, offsets[first : stop + 1], members, self.table.keys), first
            )

        spans = balanced_spans(offsets, int(offsets[-1]) // _SPAN + 1)
        spans.sort(key=lambda span: offsets[span[0]] - offsets[span[1]])  # the largest first
        return self._solve(belief, spans, forest)


def order_first_answers(table: Table, limits: Limits, values: Array) -> None:
    """Keep the prior that a first answer picks from moving mastery against that answer."""
    if table.variant.prior_by != FIRST_ANSWER or not limits.capped[MOVE]:
        return
    prior = values[table.own[:-1, PRIOR], 0]
    slip, guess = values[table.own[:-1, EMIT]].T
    wrong, right = table.classes(PRIOR).reshape(-1, 2).T
    for rows, yes, no, nearer in (
        (wrong, slip, 1 - guess, np.fmin),
        (right, 1 - slip, guess, np.fmax),
    ):
        neutral = prior * no / np.maximum(prior * no + (1 - prior) * yes, 1e-300)
        moved = nearer(values[rows, 0], neutral)
        values[rows, 0] = np.clip(moved, limits.low[rows, 0], limits.high[rows, 0])
