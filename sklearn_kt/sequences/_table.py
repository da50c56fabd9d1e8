"""Checking that an estimator was given a sequence table and its outcomes."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from sklearn_kt.sequences._history import History, HistoryArray

_LINE = "X, y = make_sequences(log)"


def check_table(X: Any) -> pd.DataFrame:
    """``X`` as a DataFrame with a whole ``history`` column, or an error that says what to do."""
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] > 2 and len(X):
        X = _from_objects(X)
    if not isinstance(X, pd.DataFrame) or "history" not in X.columns:
        raise ValueError(
            f"X must be a sequence table, a DataFrame with a 'history' column. Build it before any "
            f"split or Pipeline, from the whole log:\n\n    {_LINE}"
        )
    if "skill" not in X.columns:
        raise ValueError(f"X has no 'skill' column. Keep the one from {_LINE}.")
    if len(X) == 0:
        raise ValueError("X is empty. It needs at least one row.")
    history = X["history"].array
    if not isinstance(history, HistoryArray):
        try:
            history = HistoryArray._from_sequence(history)
        except TypeError:
            raise ValueError(
                "The 'history' column holds text or numbers, as it does after to_csv and "
                f"read_csv. Save the log instead, or pickle X, and rebuild it with {_LINE}."
            ) from None
        X = X.assign(history=history)
    if history.sequences.min() < 0:
        raise ValueError(
            f"{history.isna().sum():,} rows of X have no history. Add such rows to the log, "
            "without an outcome, and call make_sequences(log, unanswered='keep')."
        )
    return X


def _from_objects(X: np.ndarray) -> Any:
    """The table behind the bare array that some meta-estimators pass on."""
    if not isinstance(cell := X[0, 2], History):
        return X
    optional = [name for name in cell._log.columns if name not in ("correct", "skill")]
    names = ["student", "skill", "history", *optional, "response"][: X.shape[1]]
    frame = pd.DataFrame(X[:, : len(names)], columns=names)
    return frame.assign(**{name: frame[name].infer_objects() for name in optional})


def check_targets(
    X: pd.DataFrame, y: Any, sample_weight: Any = None, *, both_classes: bool = True
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The rows that have a positive weight, their outcomes as int8, and their weights."""
    if y is None:
        raise ValueError(f"This call requires y to be passed, but the target y is None: {_LINE}.")
    if isinstance(y, pd.Series) and _reordered(y.index, X.index):
        warnings.warn(
            "X and y have the same index in different orders, and rows are matched by position. If "
            "you sorted or shuffled one of them, pass y.loc[X.index].",
            stacklevel=4,
        )
    y = np.asarray(y)
    y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    weight = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    weight = np.full(len(X), weight) if weight.ndim == 0 else np.require(weight, None, ["C", "W"])
    for name, values in (("y", y), ("sample_weight", weight)):
        if values.shape != (len(X),):
            raise ValueError(f"X has {len(X):,} rows, but {name} has the shape {values.shape}.")
    if (missing := pd.isna(y)).any():
        raise ValueError(
            f"y is NaN in {missing.sum():,} unanswered rows. Use the others: "
            "X[y.notna()], y[y.notna()]."
        )
    right = y == 1
    if not (binary := right | (y == 0)).all():
        raise ValueError(
            f"Only binary classification is supported. y must be 0 or 1, not text or a continuous "
            f"score, but has {y[~binary].tolist()[0]!r}. Use the y of make_sequences(log, "
            "pass_mark=...)."
        )
    if sample_weight is not None:
        if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.max() > 0):
            raise ValueError("sample_weight must be finite, not negative, and not all zero.")
        if not (counted := weight > 0).all():
            X, right, weight = X[counted], right[counted], weight[counted]
    if both_classes and (right.all() or not right.any()):
        raise ValueError(
            f"y has one class only: every answer is {'right' if right[0] else 'wrong'}. A model "
            "needs both. Check the outcome column and pass_mark, or use more rows."
        )
    return X, right.view(np.int8), weight


def _reordered(one: pd.Index, other: pd.Index) -> bool:
    return len(one) == len(other) and not one.equals(other) and bool(one.isin(other).all())
