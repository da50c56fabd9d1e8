"""AUC within groups of answers, for many weightings at the price of one sort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sklearn_kt._compute.jit import kernel
from sklearn_kt._compute.ragged import offsets_of, ranges, stable_order
from sklearn_kt.sequences import Vocabulary, code_skills, label_index


@dataclass(frozen=True)
class SkillRows:
    """Which rows ask which skill. A row with a set of skills stands once for each."""

    skills: pd.Index
    rows: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, column: pd.Series) -> "SkillRows":
        cells = code_skills(column)
        vocabulary = Vocabulary({"skill": []}).extended({"skill": cells.labels})
        members = vocabulary.encode({"skill": cells.labels})[cells.codes]
        rows = np.repeat(np.arange(len(column)), np.diff(members.skill_starts))
        return cls(label_index(vocabulary.skills), rows, members.skills)

    def totals(self, values: np.ndarray | None = None) -> np.ndarray:
        """Each skill's sum of a value for each row, by default its number of rows."""
        weights = None if values is None else values[self.rows]
        return np.bincount(self.codes, weights, len(self.skills))

    def ordered(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each skill in the given order, end to end, and where each skill begins."""
        starts = offsets_of(np.bincount(self.rows))
        sizes = np.diff(starts)[order]
        by_skill = stable_order(self.codes[ranges(starts[order], sizes)])
        return np.repeat(order, sizes)[by_skill], offsets_of(self.totals())


class Ranking:
    """Answers sorted by their predicted chance: all together, or within each of ``skills``.

    Each answer belongs to one of ``units``, such as its student, and takes that unit's weight.
    """

    def __init__(
        self,
        correct: np.ndarray,
        chance: np.ndarray,
        units: np.ndarray,
        skills: SkillRows | None = None,
    ) -> None:
        order = np.argsort(chance)
        if skills is None:
            self._starts = np.array([0, len(order)], np.int64)
        else:
            order, self._starts = skills.ordered(order)
        self._correct, self._units = correct[order] == 1, units[order].astype(np.int32)
        # Tied chances form a run, and the last answer of a group ends one too.
        self._ends_run = np.append(np.diff(chance[order]) != 0, True)
        self._ends_run[self._starts[1:] - 1] = True

    def areas(self, weights: np.ndarray) -> np.ndarray:
        """The AUC (groups, weightings) for ``weights`` (units, weightings); NaN for one outcome."""
        weights = np.require(weights, np.float64, "CW")
        return _areas(self._starts, self._correct, self._units, self._ends_run, weights)

    def mean_area(self, weights: np.ndarray) -> np.ndarray:
        """For each weighting, the mean AUC of the groups that have one."""
        areas = self.areas(weights)
        with np.errstate(invalid="ignore"):
            return np.nansum(areas, axis=0) / np.isfinite(areas).sum(axis=0)


@kernel
def _areas(
    starts: np.ndarray,
    correct: np.ndarray,
    units: np.ndarray,
    ends_run: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    width = weights.shape[1]
    areas = np.empty((len(starts) - 1, width))
    right, wrong, pairs = np.empty(width), np.empty(width), np.empty(width)
    right_before, wrong_before = np.empty(width), np.empty(width)
    for group in range(len(starts) - 1):
        for k in range(width):
            right[k] = wrong[k] = pairs[k] = right_before[k] = wrong_before[k] = 0.0
        for row in range(starts[group], starts[group + 1]):
            unit = units[row]
            if correct[row]:
                for k in range(width):
                    right[k] += weights[unit, k]
            else:
                for k in range(width):
                    wrong[k] += weights[unit, k]
            if ends_run[row]:
                for k in range(width):  # a trapezoid under the ROC curve, doubled
                    pairs[k] += (right[k] - right_before[k]) * (wrong[k] + wrong_before[k])
                    right_before[k], wrong_before[k] = right[k], wrong[k]
        for k in range(width):
            areas[group, k] = pairs[k] / (2 * right[k] * wrong[k])
    return areas
