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

_SLOTS = 2**15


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
def _merge_alike(
    asked: Array, skill_starts: Array, terms: Array, y: Array, weight: Array
) -> tuple[Array, Array, Array, Array]:
    """Queries on one skill with the same counts as one, with their mean target and summed weight.

    Most are such repeats. A small table that forgets on a collision finds nearly all of them.
    """
    questions, merged = np.empty(len(asked), np.int32), np.empty(terms.shape, np.float32)
    right, total = np.empty(len(asked)), np.empty(len(asked))
    table, size, n_terms, term = np.zeros((_SLOTS, 2), np.int32), 0, 0, 0
    for query, question in enumerate(asked):
        n_skills = skill_starts[question + 1] - skill_starts[question]
        wins, losses = terms[term, 0], terms[term, 1]
        slot = (question * 7919 + int(wins * 104_729) * 31 + int(losses * 611_953)) % _SLOTS
        row, at = table[slot, 0] - 1, table[slot, 1]
        known = n_skills == 1 and row >= 0 and questions[row] == question
        if not (known and merged[at, 0] == wins and merged[at, 1] == losses):
            row, table[slot, 0], table[slot, 1] = size, size + 1, n_terms
            questions[row], right[row], total[row], size = question, 0.0, 0.0, size + 1
            for member in range(term, term + n_skills):
                merged[n_terms, 0], merged[n_terms, 1] = terms[member, 0], terms[member, 1]
                n_terms += 1
        right[row] += weight[query] * y[query]
        total[row] += weight[query]
        term += n_skills
    for row in range(size):
        right[row] /= total[row]
    return questions[:size], merged[:n_terms], right[:size], total[:size]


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
        cuts = np.cumsum([len(part.asked) for part in parts])[:-1]
        starts, skills, n = batch.questions.skill_starts, batch.questions.skills, len(model.params)

        def distinct_rows(task: tuple[Batch, Array, Array]) -> list[Array]:
            terms = model.count(task[0], model.start())[0]
            return [x.copy() for x in _merge_alike(task[0].asked, starts, terms, *task[1:])]

        tasks = zip(parts, np.split(y, cuts), np.split(weight, cuts), strict=True)
        self.parts, self.members = run_parallel(distinct_rows, list(tasks)), (starts, skills)

        asked = np.concatenate([part[0] for part in self.parts])
        sizes = np.diff(starts) * (np.bincount(asked, minlength=len(starts) - 1) > 0)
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

        def derivatives(part: list[Array]) -> tuple[float, Array, Array]:
            return _derivatives(params, part[0], *self.members, *part[1:], *self.layout)

        slope = multiply(self.pairs, self.past_curvature, params)
        loss = float(np.vdot(params, slope / 2 - self.past_pull))
        gradient, curvature = slope - self.past_pull, self.past_curvature
        for more in run_parallel(derivatives, self.parts):
            loss, gradient, curvature = loss + more[0], gradient + more[1], curvature + more[2]
        return loss, gradient, curvature
