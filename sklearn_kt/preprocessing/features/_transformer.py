"""The transformer from a sequence table to a matrix of features."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from sklearn_kt._compute.ragged import stable_order, unsort
from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.preprocessing.features._difficulty import Difficulty
from sklearn_kt.preprocessing.features._folds import assign_folds, keep_queries
from sklearn_kt.preprocessing.features._recurrence import (
    FeatureRecurrence,
    count_names,
    item_codes,
    scan_names,
    stack,
)
from sklearn_kt.preprocessing.features._settings import parse_windows, typical_value, usual_gap
from sklearn_kt.sequences import (
    Batch,
    Vocabulary,
    check_table,
    check_targets,
    label_index,
    make_batch,
)

# What each design takes from the scan, where it is not everything.
_DESIGNS = {
    "best-lr": ["student_attempts", "student_wins", "item_attempts", "item_wins"],
    "das3h": ["ability"],
    "irt": ["difficulty", "ability"],
}
_ONE_HOT = ("best-lr", "das3h")


class HistoryFeatures(TransformerMixin, BaseEstimator):
    """Describe each row by its question and its student's earlier answers, as numbers.

    Any scikit-learn classifier that follows it in a Pipeline becomes a knowledge tracer. No value
    is missing or infinite, and counts, lags and gaps are on a log scale.

    Difficulty is learnt from ``y``. So that no row's features reflect its own outcome,
    :meth:`fit_transform` describes each student with the difficulties of the other folds, and
    differs from ``fit(X, y).transform(X)``, which is for new rows.

    Parameters
    ----------
    design : {"full", "best-lr", "das3h", "irt"}
        ``"full"`` gives every feature in a dense array. The others give the inputs of the
        published model of that name, the first two as a sparse matrix.
    windows : sequence of str, Timedelta or float
        Where there are times, count attempts and wins within each of these spans, such as
        ``"1h"`` or a number of seconds. For ``"full"`` and ``"das3h"``.
    cv : int
        The number of folds of students in :meth:`fit_transform`.

    Attributes
    ----------
    skill_difficulty_, item_difficulty_ : Series
        What each skill and item takes from the log-odds of a right answer, beyond the average
        question. An unseen one takes 0.
    vocabulary_ : Vocabulary
        The labels of the training rows, and the numeric columns in use.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> log = pd.DataFrame({"student": 1, "skill": ["add", "add", "halve"], "correct": [0, 1, 1]})
    >>> features = HistoryFeatures().set_output(transform="pandas")
    >>> features.fit_transform(*make_sequences(log))[["student_last", "skill_last"]]
       student_last  skill_last
    0           0.0         0.0
    1          -1.0        -1.0
    2           1.0         0.0
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "design": [StrOptions({"full", *_DESIGNS})],
        "windows": ["array-like"],
        "cv": [Interval(Integral, 2, 1000, closed="both")],
    }

    def __init__(
        self, design: str = "full", *, windows: Sequence[Any] = ("1h", "1D", "7D"), cv: int = 5
    ) -> None:
        self.design = design
        self.windows = windows
        self.cv = cv

    def fit(self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the skills and items of the rows of ``X``, and their difficulty from ``y``.

        Parameters
        ----------
        X : DataFrame
            Any rows of a table from :func:`~sklearn_kt.make_sequences`.
        y : array-like of shape (n_rows,)
            1 for a right answer and 0 for a wrong one.
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.
        """
        self._learn(X, y, sample_weight, resume=False)
        return self

    def partial_fit(
        self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the difficulties with new rows, new skills and items included.

        The output keeps its columns, so a sparse design has none for the new labels. The
        parameters are those of :meth:`fit`.
        """
        self._learn(X, y, sample_weight, resume=hasattr(self, "vocabulary_"))
        return self

    def fit_transform(
        self, X: pd.DataFrame, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Fit, and describe each student with difficulties learnt from other students.

        The parameters are those of :meth:`fit`, and the result is like that of :meth:`transform`.
        """
        batch, order, targets, weight = self._learn(X, y, sample_weight, resume=False)
        if self.design_ == "best-lr":  # it takes nothing from y
            return _in_row_order(self._recurrence().run(batch), order)
        prior, folds = self._extended(Difficulty.unknown()), assign_folds(batch, self.cv)
        return _in_row_order(self._cross_fit(prior, batch, targets, weight, folds), order)

    def transform(self, X: pd.DataFrame) -> Any:
        """The features of rows that were not in the fit.

        Returns
        -------
        ndarray or sparse matrix of shape (n_rows, n_features)
        """
        check_is_fitted(self, "vocabulary_")
        batch, order, _ = make_batch(check_table(X), self.vocabulary_)
        return _in_row_order(self._recurrence().run(batch), order)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the output's columns."""
        check_is_fitted(self, "vocabulary_")
        names = self._dense_names()
        if self.design_ in _ONE_HOT:
            counts = ["", ":attempts", ":wins", *(f":{n}" for n in count_names([*self.windows_]))]
            names += [f"skill={s!r}{count}" for s in self.vocabulary_.skills for count in counts]
            names += [f"item={item!r}" for item in self.vocabulary_.labels.get("item", ())]
        return np.array(names, object)

    @property
    def skill_difficulty_(self) -> pd.Series:
        skills = label_index(self.vocabulary_.skills)
        return pd.Series(self.effects_[1 : 1 + len(skills)], skills, name="difficulty")

    @property
    def item_difficulty_(self) -> pd.Series:
        items = label_index(self.vocabulary_.labels.get("item", []), "item")
        return pd.Series(self.effects_[len(self.effects_) - len(items) :], items, name="difficulty")

    def _columns(self, X: pd.DataFrame) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The columns to read beside ``skill``: those of labels, and those of numbers."""
        labels = ("item",) if "item" in X and X["item"].notna().any() else ()
        timed = self.design in ("full", "das3h") and "time" in X and X["time"].nunique() > 1
        extras = [
            name
            for name in X["history"].array.log.columns
            if name in X and name not in ("correct", "skill", "item", "time")
            if self.design == "full" and pd.api.types.is_numeric_dtype(X[name])
        ]
        return labels, ("time", *extras) if timed else tuple(extras)

    def _learn(
        self, X: Any, y: Any, sample_weight: Any, resume: bool
    ) -> tuple[Batch, np.ndarray | slice, np.ndarray, np.ndarray]:
        """Fit, and return the batch of all rows with its order, targets and weights."""
        self._validate_params()
        X = check_table(X)
        rows, targets, weight = check_targets(X, y, sample_weight, both_classes=False)
        if resume:
            vocabulary = self.vocabulary_
        else:
            labels, numbers = self._columns(rows)
            vocabulary = Vocabulary({name: [] for name in ("skill", *labels)}, numbers)
        may_grow = not (resume and self.design_ in _ONE_HOT)
        batch, order, vocabulary = make_batch(rows, vocabulary, learn=may_grow)
        before = dict(vars(self))
        try:
            self._fit_batch(vocabulary, batch, targets[order], weight[order], resume)
        except BaseException:
            self.__dict__ = before
            raise
        if len(rows) < len(X):  # rows of weight 0 teach nothing, but are still described
            batch, order, _ = make_batch(X, vocabulary)
            _, targets, _ = check_targets(X, y, both_classes=False)
            weight = np.asarray(sample_weight, np.float64)
        return batch, order, targets[order], weight[order]

    def _fit_batch(
        self, vocabulary: Vocabulary, batch: Batch, y: np.ndarray, weight: np.ndarray, resume: bool
    ) -> Difficulty:
        """Learn from a batch in the codes of ``vocabulary``. Return the belief held before it."""
        known = self._difficulty() if resume else Difficulty.unknown()
        self.vocabulary_: Vocabulary = vocabulary
        if not resume:
            windows, timed = parse_windows(self.windows), "time" in vocabulary.numbers
            self.design_ = self.design
            self.windows_ = windows if timed else {}
            self.usual_gap_ = usual_gap(batch) if timed else 0.0
            self.extras_ = {
                name: typical_value(values)
                for name, values in batch.answer_numbers.items()
                if name != "time"
            }
        prior = self._extended(known)
        learnt = prior.updated(batch, item_codes(batch.questions), y, weight)
        self.effects_: np.ndarray = learnt.mean
        self.precision_: np.ndarray = learnt.precision
        return prior

    def _cross_fit(
        self, prior: Difficulty, batch: Batch, y: np.ndarray, weight: np.ndarray, folds: np.ndarray
    ) -> Any:
        """The features of each query not in fold -1, from ``prior`` and other folds' targets."""
        recurrence, items = self._recurrence(), item_codes(batch.questions)

        def describe(fold: int) -> Any:
            others = prior.updated(batch, items, y, np.where(folds == fold, 0.0, weight))
            return replace(recurrence, difficulty=others).run(keep_queries(batch, folds == fold))

        described = folds[folds >= 0]
        values = stack(run_parallel(describe, np.unique(described).tolist()))
        return _in_row_order(values, stable_order(described))

    def _difficulty(self) -> Difficulty:
        return Difficulty(self.effects_, self.precision_, len(self.vocabulary_.skills))

    def _extended(self, difficulty: Difficulty) -> Difficulty:
        labels = self.vocabulary_.labels
        return difficulty.extended(len(labels["skill"]), len(labels.get("item", ())))

    def _dense_names(self) -> list[str]:
        """The design's share of the scan's features, less those that the log cannot give."""
        names = _DESIGNS.get(self.design_) or scan_names([*self.windows_], [*self.extras_])
        timed, has_items = "time" in self.vocabulary_.numbers, "item" in self.vocabulary_.labels
        return [
            name
            for name in names
            if name != "student_lag"
            and (timed or not name.endswith("_gap"))
            and (has_items or not (name.startswith("item_") or name == "skill_difficulty"))
        ]

    def _fits_together(self) -> bool:
        """Whether restored arrays have the sizes on which the kernels rely."""
        n_effects = 1 + sum(map(len, self.vocabulary_.labels.values()))
        numbers = ("time",) * ("time" in self.vocabulary_.numbers) + tuple(self.extras_)
        return (
            self.effects_.shape == self.precision_.shape == (n_effects,)
            and self.vocabulary_.numbers == numbers
            and list(self.windows_.values()) == sorted(self.windows_.values())
        )

    def _recurrence(self) -> FeatureRecurrence:
        """The fitted features, for a batch of any size from any state."""
        names = scan_names([*self.windows_], [*self.extras_])
        return FeatureRecurrence(
            self._difficulty(),
            np.array([names.index(name) for name in self._dense_names()], np.int64),
            np.array(list(self.windows_.values()), np.float64),
            self.usual_gap_,
            self.extras_,
            self.design_ in _ONE_HOT,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags


def _in_row_order(values: Any, order: np.ndarray | slice) -> Any:
    return values if isinstance(order, slice) else values[unsort(np.arange(len(order)), order)]
