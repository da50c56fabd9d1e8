"""PFA's state is a count of successes and failures for each skill."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_kt._compute.jit import inlined, kernel
from sklearn_kt.models._recurrence import Scan
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray

_LOGARITHMS = np.log1p(np.arange(256))


@inlined
def _log1p(count: int) -> Any:
    return _LOGARITHMS[count] if count < len(_LOGARITHMS) else math.log1p(count)


@kernel
def count_terms(
    starts: Array,
    answered: Array,
    correct: Array,
    query_starts: Array,
    step: Array,
    asked: Array,
    skill_starts: Array,
    skills: Array,
    n_skills: int,
    logarithmic: bool,
    start: Array,
) -> tuple[Array, Array]:
    """(successes, failures) for each skill of each query in turn, and the final counts."""
    n_terms = 0
    for question in asked:
        n_terms += skill_starts[question + 1] - skill_starts[question]
    terms = np.empty((n_terms, 2), np.float32)
    counts = np.zeros(max(2 * n_skills, len(start)), np.int32)
    term = 0
    for sequence in range(len(starts) - 1):
        for slot in range(len(counts)):
            counts[slot] = start[slot] if slot < len(start) else 0
        query = query_starts[sequence]
        for answer in range(starts[sequence], starts[sequence + 1] + 1):
            while query < query_starts[sequence + 1] and step[query] == answer - starts[sequence]:
                for member in range(skill_starts[asked[query]], skill_starts[asked[query] + 1]):
                    for failed in range(2):
                        count = counts[2 * skills[member] + failed]
                        terms[term, failed] = _log1p(count) if logarithmic else count
                    term += 1
                query += 1
            if answer < starts[sequence + 1]:
                question = answered[answer]
                for member in range(skill_starts[question], skill_starts[question + 1]):
                    counts[2 * skills[member] + 1 - correct[answer]] += 1
    return terms, counts


@inlined
def logit(params: Array, skills: Array, first: int, stop: int, terms: Array, term: int) -> Any:
    """The log-odds of a question with ``skills[first:stop]``, whose terms begin at ``term``."""
    value = 0.0
    for member in range(first, stop):
        skill, row = min(skills[member], len(params) - 1), term + member - first
        value += params[skill, 0] + params[skill, 1] * terms[row, 0]
        value += params[skill, 2] * terms[row, 1]
    return value


@kernel
def _chances(
    params: Array, asked: Array, skill_starts: Array, skills: Array, terms: Array
) -> Array:
    chances, term = np.empty(len(asked)), 0
    for query, question in enumerate(asked):
        first, stop = skill_starts[question], skill_starts[question + 1]
        chances[query] = 1 / (1 + math.exp(-logit(params, skills, first, stop, terms, term)))
        term += stop - first
    return chances


@dataclass(frozen=True)
class PFARecurrence:
    """``params`` is (skills + 1, 3); its last row serves the skills unseen in training."""

    params: Array
    logarithmic: bool
    grain = 100_000

    def start(self) -> Array:
        return np.zeros(0, np.int32)

    def count(self, batch: Batch, state: Array) -> tuple[Array, Array]:
        """The queries' terms, and the state after the batch."""
        questions = batch.questions
        members = questions.skill_starts, questions.skills, questions.n_skills
        return count_terms(*batch.arrays, *members, self.logarithmic, state)

    def bind(self, questions: Questions) -> Scan:
        def scan(batch: Batch, state: Array) -> tuple[Array, Array]:
            terms, state = self.count(batch, state)
            members = questions.skill_starts, questions.skills
            return _chances(self.params, batch.asked, *members, terms), state

        return scan
