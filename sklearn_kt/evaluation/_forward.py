"""Cross-validation that trains on the past and tests on what came next."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from sklearn_kt.sequences import check_table, code_column


class ForwardSplit(BaseCrossValidator):
    """Train on everything before a moment, and test on the period after it.

    The rows are cut into ``n_splits + 1`` periods of about equal size, in whatever order they
    stand. Tied rows stay in one period, and the first period is never tested. A student may be on
    both sides, as in a system that is refitted while it is in use.

    Parameters
    ----------
    n_splits : int
        The number of test periods.
    by : {"time", "step"}
        Order the rows by ``X["time"]``, or by how many answers their student had given before.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> import pandas as pd
    >>> log = pd.DataFrame({"student": 1, "skill": "a", "correct": 1, "time": [30, 10, 20]})
    >>> X, y = make_sequences(log)
    >>> [(train.tolist(), test.tolist()) for train, test in ForwardSplit(2).split(X)]
    [([1], [2]), ([1, 2], [0])]
    """

    def __init__(self, n_splits: int = 5, *, by: Literal["time", "step"] = "time") -> None:
        if not isinstance(n_splits, Integral) or n_splits < 1:
            raise ValueError(f"n_splits must be a positive integer, not {n_splits!r}.")
        if by not in ("time", "step"):
            raise ValueError(f"by must be 'time' or 'step', not {by!r}.")
        self.n_splits: int = n_splits
        self.by: str = by

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of test periods."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of the training rows and the test rows, earliest period first."""
        _, moment, sizes = np.unique(self._clock(X), return_inverse=True, return_counts=True)
        n_periods = self.n_splits + 1
        if len(sizes) < n_periods:
            raise ValueError(
                f"{self.n_splits} splits need {n_periods} different {self.by}s, but the log has "
                f"{len(sizes)}. Use fewer splits, or split by student."
            )
        done, stops = np.cumsum(sizes), [0]
        for left in range(n_periods, 0, -1):  # an equal share of what is left, but never nothing
            before = done[stops[-1] - 1] if stops[-1] else 0
            nearest = int(np.abs(done - before - (done[-1] - before) / left).argmin()) + 1
            stops.append(min(max(nearest, stops[-1] + 1), len(sizes) - left + 1))
        period = np.repeat(np.arange(n_periods), np.diff(stops))[moment]
        for number in range(1, n_periods):
            yield np.flatnonzero(period < number), np.flatnonzero(period == number)

    def _clock(self, X: Any) -> np.ndarray:
        X = check_table(X)
        if self.by == "step":
            return X["history"].array.lengths
        if "time" not in X or X["time"].isna().any():
            raise ValueError(
                "A split in time needs a time for every answer. Name the log's time column, or "
                "split by 'step': the number of answers that a student had given before."
            )
        return np.asarray(code_column("time", X["time"]))
