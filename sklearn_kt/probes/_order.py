"""Whether predictions depend on how skills were interleaved."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score

from sklearn_kt._compute.ragged import offsets_of, ranges, unsort
from sklearn_kt._compute.threads import balanced_spans
from sklearn_kt.models import scan_batch
from sklearn_kt.preprocessing import SpreadShuffler
from sklearn_kt.probes._batches import made_up_table, sample_rows
from sklearn_kt.probes._displays import PairsDisplay
from sklearn_kt.probes._subject import Subject
from sklearn_kt.sequences import AnswerLog, Coded, HistoryArray, object_array, skill_cell

Array = np.ndarray

_ORDERS = ["original", "reordered"]
_ANSWERS_AT_ONCE = 2**21
# The paper's first scenario, whose skills are 6, 9 and 24, and the order that makes it the second.
_SCENARIO_SKILLS = np.array([0, 0, 1, 1, 1, 1, 2, 2, 0], np.int32)
_SCENARIO_CORRECT = np.array([1, 1, 1, 0, 0, 0, 0, 0, 1], np.int8)
_SECOND_ORDER = np.array([2, 3, 4, 5, 0, 1, 8, 6, 7])


@dataclass(frozen=True, eq=False, repr=False)
class OrderSensitivity:
    """Predictions for the same questions, with the skills interleaved in two ways.

    Attributes
    ----------
    predictions : DataFrame
        Each question's ``skill`` and ``correct``, and the chance of a right answer in the
        ``original`` order and ``reordered``.
    """

    predictions: pd.DataFrame

    @property
    def mean_change(self) -> float:
        """The mean absolute difference between the two predictions. It is 0 for BKT and PFA."""
        return float((self.predictions["reordered"] - self.predictions["original"]).abs().mean())

    @property
    def auc(self) -> pd.Series:
        """The AUC of the predictions in each order."""
        correct = self.predictions["correct"]
        return self.predictions[_ORDERS].apply(lambda chances: roc_auc_score(correct, chances))

    def plot(self, ax: Any = None) -> PairsDisplay:
        """Draw one prediction against the other."""
        title = f"Reordering moves a prediction by {self.mean_change:.3f} on average"
        return PairsDisplay(self.predictions[_ORDERS], title=title, label="chance").plot(ax)


def order_scenarios(model: Any, skills: Any = None) -> OrderSensitivity:
    """Put the paper's two scenarios to any model.

    Both have the same nine answers, in the same order within each skill. In the first, skills a,
    b and c come as ``aabbbbcca``, so that c follows three wrong answers. In the second they come
    as ``bbbbaaacc``, and c follows three right ones. Row 6 of the result is that first try at c.

    Parameters
    ----------
    model : estimator or Pipeline
        Any fitted model.
    skills : list of three labels, optional
        The skills a, b and c, which are 6, 9 and 24 in the paper. By default the model's first.
    """
    subject = Subject(model)
    skills = subject.skills[:3] if skills is None else skills
    if len(subject.cells(skills)) != 3 or len(skills) != 3:
        raise ValueError("The scenarios need three different skills that the model knows.")
    asked = Coded(_SCENARIO_SKILLS, object_array(map(skill_cell, skills)))
    log = AnswerLog(np.array([0, 9]), {"correct": _SCENARIO_CORRECT, "skill": asked})
    steps, chances = np.arange(9), {}
    for name, order in zip(_ORDERS, (steps, _SECOND_ORDER), strict=True):
        history = HistoryArray(log.rearranged(order, log.starts), 0 * steps, np.argsort(order))
        chances[name] = _predict(subject, made_up_table(subject, asked.values(), history))
    answers = {"skill": asked.values(), "correct": _SCENARIO_CORRECT}
    return OrderSensitivity(pd.DataFrame(answers | chances))


def order_sensitivity(
    model: Any,
    X: pd.DataFrame,
    y: ArrayLike,
    *,
    max_rows: int | None = 2_000,
    random_state: Any = 0,
) -> OrderSensitivity:
    """Predict real rows again, with the answers in each one's history taken skill by skill in turn.

    The order within every skill stays. Unlike under :class:`~sklearn_kt.SpreadShuffler`, each
    history keeps exactly its answers, so only their order can move the prediction.

    Parameters
    ----------
    model : estimator or Pipeline
        Any fitted model.
    X, y : DataFrame and array-like
        Rows of a sequence table, and their outcomes.
    max_rows : int or None
        Examine a random sample of at most this many rows. Each needs a run of its own history.
    random_state : int, optional
        The seed of the sample.
    """
    subject = Subject(model)
    X, y = sample_rows(X, y, max_rows, random_state)
    work = offsets_of(X["history"].array.lengths + 1)
    spans = balanced_spans(work, work[-1] // _ANSWERS_AT_ONCE)
    reordered = [_predict(subject, _reordered(X.iloc[first:stop])) for first, stop in spans]
    chances = dict(zip(_ORDERS, (_predict(subject, X), np.concatenate(reordered)), strict=True))
    return OrderSensitivity(X[["skill"]].assign(correct=y, **chances))


def _reordered(X: pd.DataFrame) -> pd.DataFrame:
    old, rows = X["history"].array, np.arange(len(X))
    answers = ranges(old.log.starts[old.sequences], old.lengths)
    log = old.log.rearranged(answers, offsets_of(old.lengths))
    apart = X.assign(history=HistoryArray(log, rows, old.lengths))
    spread = SpreadShuffler().transform(apart)["history"].array.log
    if "time" in log.columns:  # the clock must still run forward
        spread = replace(spread, columns={**spread.columns, "time": log.columns["time"]})
    return X.assign(history=HistoryArray(spread, rows, old.lengths))


def _predict(subject: Subject, X: pd.DataFrame) -> Array:
    batch, order = subject.batch(subject.rewrite(X))
    return unsort(scan_batch(subject.recurrence, batch), order)
