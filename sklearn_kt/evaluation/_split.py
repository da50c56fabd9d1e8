"""Cross-validation that keeps each student on one side."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator


class StudentKFold(BaseCrossValidator):
    """Folds of whole students, read from ``X["student"]``.

    It needs no ``groups``, so it also works inside calibration, stacking and nested searches. The
    folds have about as many students and answers as each other, and do not depend on the order
    of the rows. Where ``groups`` are given, such as schools, it keeps those whole instead.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    shuffle : bool
        Draw the folds at random. Otherwise they are always the same.
    random_state : int, optional
        The seed, with ``shuffle``.

    Examples
    --------
    >>> X = pd.DataFrame({"student": ["a", "b", "a", "c"]})
    >>> [test.tolist() for _, test in StudentKFold(2).split(X)]
    [[0, 2], [1, 3]]
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise ValueError(f"n_splits must be an integer of at least 2, not {n_splits!r}.")
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect unless you also pass shuffle=True.")
        self.n_splits: int = n_splits
        self.shuffle: bool = shuffle
        self.random_state: Any = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def _iter_test_masks(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[np.ndarray]:
        if "student" not in getattr(X, "columns", ()):
            raise ValueError(
                "StudentKFold reads X['student'], so X must be a DataFrame with that column: "
                "X, y = make_sequences(log)."
            )
        codes, students = pd.factorize(X["student"], sort=True, use_na_sentinel=False)
        units, kind = len(students), "students"
        if groups is not None:
            first_row = np.unique(codes, return_index=True)[1][codes]
            codes, labels = pd.factorize(pd.Series(groups), sort=True, use_na_sentinel=False)
            if (codes != codes[first_row]).any():
                (student,) = X["student"].iloc[[(codes != codes[first_row]).argmax()]].tolist()
                raise ValueError(f"Student {student!r} is in several groups. Give each one group.")
            units, kind = len(labels), "groups"
        if units < self.n_splits:
            raise ValueError(f"Cannot make {self.n_splits} folds of {units} {kind}. Ask for fewer.")
        # Deal the students out in rounds, longest first, so that every fold gets long ones.
        longest_first = np.argsort(-np.bincount(codes), kind="stable")
        seats = np.tile(np.arange(self.n_splits), (-(-units // self.n_splits), 1))
        if self.shuffle:
            seats = np.random.default_rng(self.random_state).permuted(seats, axis=1)
        else:
            seats[1::2] = seats[1::2, ::-1]
        fold = np.empty(units, np.int32)
        fold[longest_first] = seats.ravel()[:units]
        for number in range(self.n_splits):
            yield (fold == number)[codes]
