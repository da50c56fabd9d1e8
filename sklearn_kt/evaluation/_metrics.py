"""The measures that knowledge-tracing papers report, as functions and as scorers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import make_scorer
from sklearn.utils.validation import column_or_1d

from sklearn_kt.evaluation._ranking import Ranking
from sklearn_kt.sequences import SkillRows, check_targets


def pooled_auc(
    y_true: ArrayLike, y_prob: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The area under the ROC curve over all answers, whatever their skill.

    It equals :func:`~sklearn.metrics.roc_auc_score`. Knowing which skills are hard raises it, even
    in a model that knows nothing of the student.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        1 for a right answer and 0 for a wrong one.
    y_prob : array-like of shape (n_rows,)
        The predicted chance of a right answer.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts.

    Returns
    -------
    float
        NaN if all answers have one outcome.

    Examples
    --------
    >>> pooled_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    correct, chance, weight, _ = _checked(y_true, y_prob, sample_weight)
    order = np.argsort(chance)
    ranking = Ranking(correct, chance, np.arange(len(order)), order, np.zeros_like(order))
    return float(ranking.areas(weight[:, None])[0, 0])


def skill_auc(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    skills: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> pd.Series:
    """The AUC within each skill.

    Parameters
    ----------
    y_true, y_prob, sample_weight
        As for :func:`pooled_auc`.
    skills : array-like of shape (n_rows,)
        ``X["skill"]``. An answer with a set of skills counts for each of them.

    Returns
    -------
    Series
        By skill. NaN for a skill whose answers have one outcome.
    """
    correct, chance, weight, rows = _checked(y_true, y_prob, sample_weight, skills)
    members = SkillRows.of(rows["skill"])
    ranking = Ranking(correct, chance, np.arange(len(rows)), *members.ordered(np.argsort(chance)))
    return pd.Series(ranking.areas(weight[:, None])[:, 0], index=members.skills, name="auc")


def mean_skill_auc(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    skills: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The plain mean of :func:`skill_auc`, over the skills that have both outcomes.

    Examples
    --------
    A model that only knows which skill is the harder:

    >>> y, chance, skills = [0, 0, 1, 0, 1, 1], [0.3] * 3 + [0.7] * 3, list("aaabbb")
    >>> round(pooled_auc(y, chance), 2), mean_skill_auc(y, chance, skills)
    (0.67, 0.5)
    """
    return float(skill_auc(y_true, y_prob, skills, sample_weight=sample_weight).mean())


def squared_correlation(
    y_true: ArrayLike, y_prob: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The r² of knowledge-tracing papers: the squared Pearson correlation.

    Unlike :func:`~sklearn.metrics.r2_score` it ignores calibration, and even the sign. It is 0
    where the outcomes or the chances are constant. The parameters are those of
    :func:`pooled_auc`.

    Examples
    --------
    >>> round(squared_correlation([0, 0, 1, 1], [0.4, 0.4, 0.5, 0.5]), 6)
    1.0
    """
    correct, chance, weight, _ = _checked(y_true, y_prob, sample_weight)
    return float(correlation_from(moments(correct, chance) @ weight / weight.sum()))


def rmse(y_true: ArrayLike, y_prob: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """The root of the mean squared difference between chance and outcome.

    The parameters are those of :func:`pooled_auc`.

    Examples
    --------
    >>> rmse([0, 1], [0.25, 0.75])
    0.25
    """
    correct, chance, weight, _ = _checked(y_true, y_prob, sample_weight)
    return float(np.sqrt(np.average((chance - correct) ** 2, weights=weight)))


def moments(correct: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Terms (5, rows) whose means give a correlation."""
    # Measured from the first row, a constant has no variance at all, not just nearly none.
    a, b = correct - float(correct[0]), chance - chance[0]
    return np.stack([a, b, a * a, b * b, a * b])


def correlation_from(means: np.ndarray) -> np.ndarray:
    """The squared correlation, from means of :func:`moments` along the first axis."""
    a, b, aa, bb, ab = means
    spread = (aa - a * a) * (bb - b * b)
    return np.where(spread > 0, (ab - a * b) ** 2, 0) / np.where(spread > 0, spread, 1)


def _checked(
    y_true: Any, y_prob: Any, sample_weight: Any, skills: Any = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, pd.DataFrame]:
    if np.ndim(y_prob) == 2 and np.shape(y_prob)[1] == 2:
        raise ValueError("y_prob has two columns. Pass predict_proba(X)[:, 1].")
    rows = pd.DataFrame({"chance": column_or_1d(y_prob, dtype=np.float64)})
    if rows.empty or not np.isfinite(rows["chance"]).all():
        raise ValueError("y_prob must hold a finite number for each answer, and not be empty.")
    lengths = {"y_true": y_true} | ({} if skills is None else {"skills": skills})
    for name, values in lengths.items():
        if len(values) != len(rows):
            raise ValueError(f"y_prob has {len(rows):,} rows, but {name} has {len(values):,}.")
    if skills is not None:
        rows["skill"] = pd.Series(skills).reset_index(drop=True)
    rows, correct, weight = check_targets(rows, y_true, sample_weight, both_classes=False)
    return correct, rows["chance"].to_numpy(), weight, rows


def _mean_skill_auc_scorer(
    estimator: Any, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    # make_scorer does not show a metric X, where the skills are.
    chance = estimator.predict_proba(X)[:, 1]
    return mean_skill_auc(y, chance, X["skill"], sample_weight=sample_weight)


#: Scorers for ``scoring=``: pass one, or all to ``cross_validate``. Higher is always better.
SCORERS: dict[str, Callable[..., float]] = {
    "auc": make_scorer(pooled_auc, response_method="predict_proba"),
    "skill_auc": _mean_skill_auc_scorer,
    "r2": make_scorer(squared_correlation, response_method="predict_proba"),
    "neg_rmse": make_scorer(rmse, response_method="predict_proba", greater_is_better=False),
}
