"""PFA's log-loss and its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_kt._compute.jit import kernel
from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.models.pfa._recurrence import PFARecurrence, logit
from sklearn_kt.sequences import Batch

Array = np.ndarray


class Evidence(NamedTuple):
    """A loss near its minimum, as ``x @ H @ x / 2 - pull @ x``.

    ``H`` has a 3 x 3 block for each pair of skills that share a question.
    """

    pairs: Array  # (pairs, 2), sorted
    curvature: Array  # (pairs, 3, 3)
    pull: Array  # (skills, 3)


NO_EVIDENCE = Evidence(np.zeros((0, 2), np.int64), np.zeros((0, 3, 3)), np.zeros((0, 3)))


@kernel
def multiply(pairs: Array, curvature: Array, x: Array) -> Array:
    """``H @ x`` for ``x`` of the shape (skills, 3)."""
    product = np.zeros(x.shape)
    for pair in range(len(pairs)):
        for i in range(3):
            for j in range(3):
                product[pairs[pair, 0], i] += curvature[pair, i, j] * x[pairs[pair, 1], j]
    return product


@kernel
def _derivatives(
    params: Array,
    asked: Array,
    skill_starts: Array,
    skills: Array,
    terms: Array,
    y: Array,
    weight: Array,
    block_starts: Array,
    pair_of_block: Array,
    n_pairs: int,
) -> tuple[float, Array, Array]:
    """The log-loss, its gradient and its Hessian. A question has a block for each skill pair."""
    loss, term = 0.0, 0
    gradient, hessian = np.zeros(params.shape), np.zeros((n_pairs, 3, 3))
    for query, question in enumerate(asked):
        first, stop = skill_starts[question], skill_starts[question + 1]
        odds = logit(params, skills, first, stop, terms, term)
        small = math.exp(-abs(odds))
        chance = (1.0 if odds > 0 else small) / (1 + small)
        loss += weight[query] * (max(odds, 0.0) - odds * y[query] + math.log(1 + small))
        error, spread = weight[query] * (chance - y[query]), weight[query] * chance * (1 - chance)
        block = block_starts[question]
        for a in range(term, term + stop - first):
            left = (1.0, np.float64(terms[a, 0]), np.float64(terms[a, 1]))
            for i in range(3):
                gradient[skills[first + a - term], i] += error * left[i]
            for b in range(term, term + stop - first):
                pair = pair_of_block[block]
                for i in range(3):
                    hessian[pair, i, 0] += spread * left[i]
                    hessian[pair, i, 1] += spread * left[i] * terms[b, 0]
                    hessian[pair, i, 2] += spread * left[i] * terms[b, 1]
                block += 1
        term += stop - first
    return loss, gradient, hessian


class LogLoss:
    """The log-loss of a batch's queries and of past rows, given the (skills, 3) parameters."""

    def __init__(
        self, model: PFARecurrence, batch: Batch, y: Array, weight: Array, past: Evidence
    ) -> None:
        # The cut depends on the data alone, so the result does not depend on the cores.
        parts = batch.parts(min(2 * (len(y) // 30_000), 2 + len(y) // 500_000, 32))
        terms = run_parallel(lambda part: model.count(part, model.start())[0], parts)
        cuts = np.cumsum([len(part.asked) for part in parts])[:-1]
        self.parts = list(zip(parts, terms, np.split(y, cuts), np.split(weight, cuts), strict=True))

        starts, skills, n = batch.questions.skill_starts, batch.questions.skills, len(model.params)
        sizes = np.diff(starts) * (np.bincount(batch.asked, minlength=len(starts) - 1) > 0)
        partners = np.repeat(sizes, sizes)
        row = np.repeat(skills[ranges(starts[:-1], sizes)], partners).astype(np.int64)
        column = skills[ranges(np.repeat(starts[:-1], sizes), partners)]
        keys = [row * n + column, past.pairs @ [n, 1], np.arange(n) * (n + 1)]
        distinct, pair = np.unique(np.concatenate(keys), return_inverse=True)
        self.layout = offsets_of(sizes**2), pair[: len(row)], len(distinct)
        self.pairs = np.column_stack(np.divmod(distinct, n))
        self.past_curvature, self.past_pull = np.zeros((len(distinct), 3, 3)), np.zeros((n, 3))
        self.past_curvature[pair[len(row) : -n]] = past.curvature
        self.past_pull[: len(past.pull)] = past.pull

    def __call__(self, params: Array) -> tuple[float, Array, Array]:
        """The loss, its gradient, and its curvature at ``pairs``."""

        def derivatives(task: tuple[Batch, Array, Array, Array]) -> tuple[float, Array, Array]:
            part, terms, y, weight = task
            members = part.questions.skill_starts, part.questions.skills
            return _derivatives(params, part.asked, *members, terms, y, weight, *self.layout)

        slope = multiply(self.pairs, self.past_curvature, params)
        loss = float(np.vdot(params, slope / 2 - self.past_pull))
        gradient, curvature = slope - self.past_pull, self.past_curvature
        for more in run_parallel(derivatives, self.parts):
            loss, gradient, curvature = loss + more[0], gradient + more[1], curvature + more[2]
        return loss, gradient, curvature
