"""Every metric of out-of-fold predictions, on the students tested and on resamples of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from sklearn_kt._compute.ragged import run_offsets
from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.evaluation._metrics import correlation_from, moments
from sklearn_kt.evaluation._ranking import Ranking
from sklearn_kt.sequences import SkillRows

METRICS = ("auc", "skill_auc", "r2", "rmse", "log_loss", "calibration")
N_BINS = 10

_BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Predicted:
    """The outcome, student code, fold and skills of each row that was predicted."""

    correct: np.ndarray
    students: np.ndarray
    folds: np.ndarray
    skills: SkillRows

    @property
    def n_students(self) -> int:
        return int(self.students.max()) + 1


class _SkillAreas:
    """Each skill's AUC, over the pairs of answers by two different students of one fold.

    Within a student, predictions follow earlier outcomes and so rank the rest badly. Such pairs
    are few in a large group of students, but would be most of those in a small class's fold.
    """

    def __init__(self, rows: Predicted, chance: np.ndarray, order: np.ndarray) -> None:
        members, skills = rows.skills.ordered(order)
        n_folds, shape = int(rows.folds.max()) + 1, (len(rows.skills.skills), rows.n_students)
        groups = skills.astype(np.int64) * n_folds + rows.folds[members]
        answers = rows.correct, chance, rows.students, members
        self._by_fold = Ranking(*answers, groups)
        self._firsts = run_offsets(self._by_fold.groups // n_folds)[:-1]
        own = Ranking(*answers, groups * rows.n_students + rows.students[members])
        group, student = np.divmod(own.groups, rows.n_students)
        self._own = [
            sparse.csr_array((pairs[:, 0], (group // n_folds, student)), shape)
            for pairs in own.pairs(np.ones((rows.n_students, 1)))
        ]

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """(skills, weightings) for ``weights`` (students, weightings); NaN without such a pair."""
        squares = weights**2
        ranked, every = (
            np.add.reduceat(pairs, self._firsts) - own @ squares
            for pairs, own in zip(self._by_fold.pairs(weights), self._own, strict=True)
        )
        return np.divide(ranked, every, out=np.full_like(every, np.nan), where=every > 0)


class Scoring:
    """One model's predictions, sorted and summed once so that a resample only reweighs students.

    Answers are ranked within their fold only. Ranked across folds, even a constant scores below
    0.5, since the fold with the most right answers was trained on the fewest.
    """

    def __init__(self, rows: Predicted, chance: np.ndarray) -> None:
        self._rows = rows
        correct, students, folds = rows.correct, rows.students, rows.folds
        order = np.argsort(chance)
        self._pooled = Ranking(correct, chance, students, order, folds[order])
        self._by_skill = _SkillAreas(rows, chance, order)

        error = chance - correct
        log_loss = -np.log(np.maximum(1 - np.abs(error), np.finfo(np.float64).eps))
        terms = [np.ones(len(chance)), error**2, log_loss, *moments(correct, chance)]
        self._fold_sums = self._student_sums(terms, folds)
        bins = np.clip(chance * N_BINS, 0, N_BINS - 1).astype(np.int64)
        self._bin_sums = self._student_sums([terms[0], chance, correct], bins)

    def _student_sums(self, terms: list[np.ndarray], groups: np.ndarray) -> list[sparse.csr_array]:
        """For each term, its sums (groups, students)."""
        n_students = self._rows.n_students
        cell, keys = pd.factorize(groups * n_students + self._rows.students)
        places = np.divmod(keys, n_students)
        return [sparse.csr_array((np.bincount(cell, term), places)) for term in terms]

    def _measure(self, weights: np.ndarray) -> np.ndarray:
        """Each of METRICS (metrics, weightings) for ``weights`` (students, weightings)."""
        size, *sums = (term @ weights for term in self._fold_sums)
        in_bin, predicted, observed = (term @ weights for term in self._bin_sums)
        with np.errstate(invalid="ignore", divide="ignore"):
            means = np.array(sums) / size
            parts = [  # by fold, but for the second, which is by skill
                self._pooled.areas(weights),
                self._by_skill(weights),
                np.where(size > 0, correlation_from(means[2:]), np.nan),
                np.sqrt(means[0]),
                means[1],
            ]
            scores = [np.nansum(x, axis=0) / np.isfinite(x).sum(axis=0) for x in parts]
        return np.array([*scores, np.abs(predicted - observed).sum(axis=0) / in_bin.sum(axis=0)])

    def scores(self) -> np.ndarray:
        """Each of METRICS on the students as they are."""
        return self._measure(np.ones((self._rows.n_students, 1)))[:, 0]

    def resampled(self, n_resamples: int, seed: int) -> np.ndarray:
        """Each of METRICS (metrics, resamples). One seed draws the same students for any model."""
        n = self._rows.n_students
        width = int(np.clip(_BLOCK_CELLS // n, 4, 64))

        def block(first: int) -> np.ndarray:
            rng = np.random.default_rng([seed, first])
            draws = (rng.integers(n, size=n) for _ in range(min(width, n_resamples - first)))
            counts = np.column_stack([np.bincount(drawn, minlength=n) for drawn in draws])
            return self._measure(counts.astype(np.float64))

        return np.hstack(run_parallel(block, range(0, n_resamples, width), "Resampling"))

    def skill_areas(self) -> np.ndarray:
        """Each skill's AUC on the students as they are."""
        return self._by_skill(np.ones((self._rows.n_students, 1)))[:, 0]

    def calibration_curve(self) -> pd.DataFrame:
        """Mean chance and outcome in each tenth of the scale that has answers."""
        size, predicted, observed = (term.sum(axis=1) for term in self._bin_sums)
        bins = pd.DataFrame({"predicted": predicted, "observed": observed}).rename_axis("bin")
        return bins.div(size, axis=0).assign(answers=size.astype(np.int64))[size > 0]
