"""A Rasch model in which a question's difficulty is the sum of a base, its skills and its item."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from sklearn_kt._compute.jit import kernel
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray

# Inverse variances of the normal priors, in log-odds.
BASE_PRECISION, SKILL_PRECISION, ITEM_PRECISION, ABILITY_PRECISION = 0.25, 2.0, 2.0, 1.5
_N_STEPS = 5


@dataclass(frozen=True)
class Difficulty:
    """A normal belief about the base, then each of ``n_skills`` skills, then each item."""

    mean: Array
    precision: Array
    n_skills: int

    @classmethod
    def unknown(cls) -> "Difficulty":
        return cls(np.zeros(1), np.full(1, BASE_PRECISION), 0)

    @property
    def n_items(self) -> int:
        return len(self.mean) - 1 - self.n_skills

    def extended(self, n_skills: int, n_items: int) -> "Difficulty":
        """With the prior for new skills and items."""
        counts = [n_skills - self.n_skills, n_items - self.n_items]
        places = np.repeat([1 + self.n_skills, len(self.mean)], counts)
        priors = np.repeat([SKILL_PRECISION, ITEM_PRECISION], counts)
        mean, precision = np.insert(self.mean, places, 0), np.insert(self.precision, places, priors)
        return Difficulty(mean, precision, n_skills)

    def describe(self, questions: Questions, items: Array) -> Array:
        """By question: its difficulty, its skills' part, its item's part, the item's evidence."""
        members = questions.skill_starts, questions.skills, items
        return _describe(*members, self.mean, self.n_skills, self._evidence)

    @cached_property
    def _evidence(self) -> Array:
        """How much is known of each item, then of an unseen one, then of a question without one.

        The last two get the least and the usual amount, so that no classifier must extrapolate.
        """
        information = self.precision[1 + self.n_skills :] - ITEM_PRECISION
        evidence, seen = np.log1p(information / ITEM_PRECISION), information > 0
        if not seen.any():
            return np.zeros(len(evidence) + 2)
        least, usual = evidence[seen].min(), np.average(evidence, weights=information)
        return np.append(np.maximum(evidence, least), [least, usual])

    def updated(self, batch: Batch, items: Array, y: Array, weight: Array) -> "Difficulty":
        """The belief after these targets, each student's ability allowed for and then dropped."""
        design = self._design(batch.questions, items)
        transposed = design.T.tocsr()
        mean, abilities = self.mean.copy(), np.zeros(batch.n_sequences)
        for number in range(_N_STEPS):
            surprise, information = _residuals(
                batch.query_starts, batch.asked, y, weight, design @ mean, abilities, number > 0
            )
            gradient = transposed @ surprise + self.precision * (mean - self.mean)
            hessian = transposed @ design.multiply(information[:, None]).tocsr()
            hessian += sparse.diags_array(self.precision)
            precision = hessian.diagonal()
            step, _ = cg(
                hessian, gradient, rtol=1e-5, maxiter=40, M=sparse.diags_array(1 / precision)
            )
            mean -= np.clip(step, -2, 2)
        return Difficulty(mean, precision, self.n_skills)

    def _design(self, questions: Questions, items: Array) -> sparse.csr_array:
        """(questions, effects), in which a question's skills share a weight of 1."""
        every, sizes = np.arange(len(questions)), np.diff(questions.skill_starts)
        rows = np.concatenate([every, np.repeat(every, sizes), every])
        columns = np.concatenate([0 * every, 1 + questions.skills, 1 + self.n_skills + items])
        values: Array = np.concatenate(
            [
                np.ones(len(every)),
                (questions.skills < self.n_skills) / np.repeat(sizes, sizes),
                (items >= 0) & (items < self.n_items),
            ]
        )
        known, shape = values > 0, (len(every), len(self.mean))
        return sparse.csr_array((values[known], (rows[known], columns[known])), shape)


@kernel
def _describe(
    skill_starts: Array, skills: Array, items: Array, mean: Array, n_skills: int, evidence: Array
) -> Array:
    table, n_items = np.zeros((len(items), 4)), len(evidence) - 2
    for question, item in enumerate(items):
        first, stop = skill_starts[question], skill_starts[question + 1]
        for member in range(first, stop):
            if skills[member] < n_skills:
                table[question, 1] += mean[1 + skills[member]] / (stop - first)
        if 0 <= item < n_items:
            table[question, 2] = mean[1 + n_skills + item]
        table[question, 3] = evidence[min(item, n_items)]
        table[question, 0] = mean[0] + table[question, 1] + table[question, 2]
    return table


@kernel
def _residuals(
    query_starts: Array,
    asked: Array,
    y: Array,
    weight: Array,
    difficulty: Array,
    abilities: Array,
    move_abilities: bool,
) -> tuple[Array, Array]:
    """Take a Newton step on each ability, then sum residuals and information by question."""
    surprise, information = np.zeros(len(difficulty)), np.zeros(len(difficulty))
    odds_against = np.exp(difficulty)
    for student in range(len(abilities)):
        queries = range(query_starts[student], query_starts[student + 1])
        if move_abilities:
            weakness = math.exp(-abilities[student])
            slope, curvature = -ABILITY_PRECISION * abilities[student], ABILITY_PRECISION
            for query in queries:
                chance = 1 / (1 + odds_against[asked[query]] * weakness)
                slope += weight[query] * (y[query] - chance)
                curvature += weight[query] * chance * (1 - chance)
            abilities[student] += min(max(slope / curvature, -2.0), 2.0)
        weakness = math.exp(-abilities[student])
        for query in queries:
            chance = 1 / (1 + odds_against[asked[query]] * weakness)
            surprise[asked[query]] += weight[query] * (y[query] - chance)
            information[asked[query]] += weight[query] * chance * (1 - chance)
    return surprise, information
