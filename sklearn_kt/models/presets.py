"""Published logistic models, each as a Pipeline of HistoryFeatures and LogisticRegression."""

from collections.abc import Sequence
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from sklearn_kt.preprocessing import HistoryFeatures

__all__ = ["make_best_lr", "make_das3h", "make_irt"]


def make_best_lr(*, C: float = 1.0) -> Pipeline:
    """Best-LR (Gervet, Koedinger, Schneider and Mitchell 2020).

    It has a weight for each item and skill, and for the logarithms of the student's attempts and
    wins: in all, on the item, and on each of the question's skills.

    Parameters
    ----------
    C : float
        The inverse strength of the L2 penalty.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(items_per_skill=5, random_state=0))
    >>> make_best_lr().fit(X, y).predict_proba(X).shape
    (10000, 2)
    """
    return _logistic(HistoryFeatures("best-lr"), C)


def make_das3h(*, windows: Sequence[Any] = ("1h", "1D", "7D", "30D"), C: float = 1.0) -> Pipeline:
    """DAS3H (Choffin, Popineau, Bourda and Vie 2019), a model of learning and forgetting.

    It has a weight for each item and skill, and for the logarithms of the student's attempts and
    wins on each skill, ever and within each time window. The original's weight for each student
    gives way to an ability estimated from their history, so that it serves new students.

    Parameters
    ----------
    windows : sequence of str, Timedelta or float
        The windows. A log without times has only the counts over all time.
    C : float
        The inverse strength of the L2 penalty.
    """
    return _logistic(HistoryFeatures("das3h", windows=windows), C)


def make_irt() -> Pipeline:
    """One-parameter item response theory (the Rasch model), which assumes no learning.

    The chance of a right answer follows from the question's difficulty and the student's ability,
    estimated from their earlier answers. Without items, a question is as hard as its skills. The
    difficulties are the first step's ``item_difficulty_`` and ``skill_difficulty_``.
    """
    return _logistic(HistoryFeatures("irt"), 1.0)


def _logistic(features: HistoryFeatures, C: float) -> Pipeline:
    features.set_output(transform="default")  # a sparse matrix, whatever the global setting
    # The default solver and tolerance stop long before the weights of rare items have settled.
    return make_pipeline(features, LogisticRegression(C=C, solver="newton-cg", tol=1e-6))
