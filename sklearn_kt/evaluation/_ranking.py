"""AUC within groups of answers, for many weightings at the price of one sort."""

import numpy as np

from sklearn_kt._compute.jit import kernel
from sklearn_kt._compute.ragged import run_offsets, stable_order


class Ranking:
    """Answers in ascending order of predicted chance within each group.

    ``rows`` lists the answers by chance, and ``groups`` gives each entry's group. Each answer
    belongs to one of ``units``, such as its student, and takes that unit's weight.
    """

    def __init__(
        self,
        correct: np.ndarray,
        chance: np.ndarray,
        units: np.ndarray,
        rows: np.ndarray,
        groups: np.ndarray,
    ) -> None:
        by_group = stable_order(groups)
        rows, groups = rows[by_group], groups[by_group]
        self._starts = run_offsets(groups)
        self.groups = groups[self._starts[:-1]]
        self._correct, self._units = correct[rows] == 1, units[rows].astype(np.int32)
        # Tied chances form a run, and the last answer of a group ends one too.
        self._ends_run = np.append(np.diff(chance[rows]) != 0, True)
        self._ends_run[self._starts[1:] - 1] = True

    def areas(self, weights: np.ndarray) -> np.ndarray:
        """The AUC (groups, weightings) for ``weights`` (units, weightings); NaN for one outcome."""
        ranked, every = self.pairs(weights)
        return np.divide(ranked, every, out=np.full_like(every, np.nan), where=every > 0)

    def pairs(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of a right and a wrong answer that are ranked rightly, and all such pairs."""
        weights = np.require(weights, np.float64, ["C", "W"])
        return _pairs(self._starts, self._correct, self._units, self._ends_run, weights)


@kernel
def _pairs(
    starts: np.ndarray,
    correct: np.ndarray,
    units: np.ndarray,
    ends_run: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    width = weights.shape[1]
    ranked, every = np.empty((len(starts) - 1, width)), np.empty((len(starts) - 1, width))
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
            ranked[group, k], every[group, k] = pairs[k] / 2, right[k] * wrong[k]
    return ranked, every
