"""How real answers move a model's predictions."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar

from sklearn_kt.probes._batches import around_answers, sample_rows, student_rows
from sklearn_kt.probes._displays import BarsDisplay, HeatmapDisplay
from sklearn_kt.probes._labels import OUTCOMES
from sklearn_kt.probes._subject import Subject

Array = np.ndarray

_FIRST_STEPS = slice(100)


@dataclass(frozen=True, eq=False, repr=False)
class PredictionChanges:
    """How each of one student's answers moves the predictions.

    Attributes
    ----------
    before, changes : DataFrame
        Steps by skills: the chance of a right answer before the step, and the change in it.
    answers : DataFrame
        The ``skill`` and ``correct`` of each step.
    answered : ndarray of bool
        The cells of ``changes`` that belong to the skills answered.
    """

    before: pd.DataFrame
    changes: pd.DataFrame
    answers: pd.DataFrame
    answered: Array

    def plot(self, ax: Any = None, *, steps: slice = _FIRST_STEPS) -> HeatmapDisplay:
        """Draw the changes and mark the answers: the paper's Figures 2 and 3.

        ``steps`` chooses the answers by position. Past the default 100, marks hide the colours.
        """
        changes = self.changes.iloc[steps]
        if changes.empty:
            raise ValueError(f"steps={steps} holds none of the {len(self.changes):,} answers.")
        rows, columns = np.nonzero(self.answered[steps])
        outcomes = OUTCOMES[self.answers["correct"].to_numpy()[steps][rows]]
        marks = pd.DataFrame({"row": rows, "column": columns, "outcome": outcomes})
        title, label = "How each answer moves the predictions", "change in chance"
        if len(changes) < len(self.changes):
            title += f" ({len(changes):,} of {len(self.changes):,} answers)"
        return HeatmapDisplay(changes, title=title, label=label, marks=marks).plot(ax)


@dataclass(frozen=True, eq=False, repr=False)
class UpdateDiagnostics:
    """Whether answers move predictions the right way, and how far.

    Attributes
    ----------
    wrong_way : DataFrame
        The share of predictions that move against the answer. The rows are ``right answer
        lowers``, ``wrong answer raises`` and ``either``, and the columns ``answered skill`` and
        ``other skills``.
    waviness : Series
        ``l1``, the mean absolute change of a prediction at a step, and ``l2``, the root mean
        square (Yeung and Yeung 2018).
    updates : DataFrame
        For each row examined: ``correct``, and the mean change on the ``answered skill`` and on
        the ``other skills``.
    """

    wrong_way: pd.DataFrame
    waviness: pd.Series
    updates: pd.DataFrame

    def plot(self, ax: Any = None) -> BarsDisplay:
        """Draw ``wrong_way``."""
        title = "Wrong-way updates (waviness: L1 {l1:.3f}, L2 {l2:.3f})".format(**self.waviness)
        return BarsDisplay(self.wrong_way, title=title, label="share of updates").plot(ax)


def prediction_changes(
    model: Any, X: pd.DataFrame, y: ArrayLike, student: Any = None, *, skills: Any = None
) -> PredictionChanges:
    """Follow the predictions of any model through one student's answers.

    Parameters
    ----------
    model : estimator or Pipeline
        Any fitted model.
    X, y : DataFrame and array-like
        Rows of a sequence table, and their outcomes.
    student : label, optional
        Whose rows to take, if X has several students.
    skills : list, optional
        The skills to predict, by default all.
    """
    subject = Subject(model)
    codes = subject.codes(skills)
    X, y = student_rows(X, y, student)
    X = subject.rewrite(X)
    rows, *blocks = map(np.concatenate, zip(*_changes(subject, X, y, codes), strict=True))
    before, changes, answered = (block[np.argsort(rows)] for block in blocks)
    steps, columns = pd.RangeIndex(1, 1 + len(X), name="step"), subject.skills[codes]
    return PredictionChanges(
        pd.DataFrame(before, steps, columns),
        pd.DataFrame(changes, steps, columns),
        pd.DataFrame({"skill": X["skill"].to_numpy(), "correct": y}, steps),
        answered,
    )


def update_diagnostics(
    model: Any,
    X: pd.DataFrame,
    y: ArrayLike,
    *,
    max_rows: int | None = 10_000,
    tolerance: float = 1e-6,
    random_state: Any = 0,
) -> UpdateDiagnostics:
    """Measure the wrong-way updates and the waviness of any model.

    Parameters
    ----------
    model : estimator or Pipeline
        Any fitted model.
    X, y : DataFrame and array-like
        Rows of a sequence table, best of students not seen in training, and their outcomes.
    max_rows : int or None
        Examine a random sample of at most this many rows, each with its whole history.
    tolerance : float
        A change no larger than this is not a move either way.
    random_state : int, optional
        The seed of the sample.

    Examples
    --------
    >>> from sklearn_kt import PFAClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(random_state=0))
    >>> found = update_diagnostics(PFAClassifier().fit(X, y), X, y)
    >>> found.wrong_way.loc["right answer lowers"].tolist()
    [0.0, 0.0]
    """
    subject = Subject(model)
    check_scalar(tolerance, "tolerance", Real, min_val=0)
    X, y = sample_rows(X, y, max_rows, random_state)
    # By row, for the answered skills and the others: their number, wrong-way moves and changes.
    counts, against, sums = np.zeros((3, len(y), 2))
    absolute = squared = 0.0
    for rows, _, changes, answered in _changes(subject, subject.rewrite(X), y, subject.codes(None)):
        wrong_way = changes * (2 * y[rows, None] - 1) < -tolerance
        for group, mask in enumerate((answered, ~answered)):
            counts[rows, group] = mask.sum(1)
            against[rows, group] = (wrong_way & mask).sum(1)
            sums[rows, group] = (changes * mask).sum(1)
        absolute, squared = absolute + np.abs(changes).sum(), squared + (changes**2).sum()

    groups = ["answered skill", "other skills"]
    kinds = {"right answer lowers": y == 1, "wrong answer raises": y == 0, "either": y >= 0}
    with np.errstate(invalid="ignore"):
        shares = [against[rows].sum(0) / counts[rows].sum(0) for rows in kinds.values()]
        updates = pd.DataFrame(sums / counts, X.index, groups)
    updates.insert(0, "correct", y)
    waviness = pd.Series({"l1": absolute / counts.sum(), "l2": np.sqrt(squared / counts.sum())})
    return UpdateDiagnostics(pd.DataFrame(shares, list(kinds), groups), waviness, updates)


def _changes(
    subject: Subject, rewritten: pd.DataFrame, y: Array, codes: Array
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Blocks of rows: their positions, predictions, changes, and which skills they answer."""
    batch, rows = around_answers(subject, rewritten, y)
    asked, done = batch.asked[::2], 0
    for block in subject.scan_skills(batch, codes):
        part = slice(done, done := done + len(block) // 2)
        answered = subject.members(batch.questions[asked[part]])[:, codes]
        yield rows[part], block[::2], block[1::2] - block[::2], answered
