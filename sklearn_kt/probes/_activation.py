"""The gates and states of DKT's LSTM."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.neighbors import NearestNeighbors

from sklearn_kt.probes._batches import after_answers, answered_rows, around_answers, practice
from sklearn_kt.probes._displays import EmbeddingDisplay
from sklearn_kt.probes._embedding import embed
from sklearn_kt.probes._labels import OUTCOMES, product
from sklearn_kt.probes._subject import Subject
from sklearn_kt.sequences import Batch, label_index

_PARTS = pd.Index(["f", "i", "C~", "C", "o", "h"], name="part")
_ANSWERS_AT_ONCE = 20_000


def activations(subject: Subject, batch: Batch, index: Any, order: Any = None) -> pd.DataFrame:
    """The activation vector at each query, which belongs in the row that ``order`` gives."""
    from sklearn_kt.models.dkt._recurrence import LSTMRecurrence

    lstm = LSTMRecurrence(subject.core.net_.module_)
    values = np.empty((len(index), len(_PARTS) * lstm.size), np.float32)
    rows = np.arange(len(index))[slice(None) if order is None else order]
    for part in batch.parts(len(batch.answered) // _ANSWERS_AT_ONCE):
        n_rows = len(part.asked)
        values[rows[:n_rows]] = lstm.activations(part.compact()).reshape(n_rows, -1)
        rows = rows[n_rows:]
    columns = product(_PARTS, pd.RangeIndex(lstm.size, name="unit"))
    return pd.DataFrame(values, index, columns, copy=False)


@dataclass(frozen=True, eq=False, repr=False)
class FirstSteps:
    """The activations after a student's first answer, for every skill and outcome.

    Attributes
    ----------
    activations : DataFrame
        Rows by (skill, outcome), and columns by (part, unit).
    """

    activations: pd.DataFrame

    @cached_property
    def explained(self) -> pd.Series:
        """The shares of the variance due to ``outcome``, ``skill`` and their ``interaction``.

        They are taken in the full space and sum to 1. Unrelated vectors would give the outcome
        almost none, and the other two half each.
        """
        values = self.activations.to_numpy(np.float64).reshape(len(self.activations) // 2, 2, -1)
        values = values - values.mean((0, 1))
        outcome, skill = values.mean(0, keepdims=True), values.mean(1, keepdims=True)
        effects = {"outcome": outcome, "skill": skill, "interaction": values - outcome - skill}
        return pd.Series({name: (x**2).mean() for name, x in effects.items()}) / (values**2).mean()

    @cached_property
    def neighbours(self) -> pd.Series:
        """The share of points whose nearest neighbour has their ``outcome``, or their ``skill``."""
        search = NearestNeighbors(n_neighbors=1).fit(self.activations.to_numpy())
        skill, outcome = np.divmod(np.arange(len(self.activations)), 2)
        nearest = search.kneighbors(return_distance=False)[:, 0]
        same = {"outcome": outcome[nearest] == outcome, "skill": skill[nearest] == skill}
        return pd.DataFrame(same).mean()

    def embedding(self, random_state: int = 0) -> pd.DataFrame:
        """The t-SNE of the activations."""
        return embed(self.activations, random_state)

    def plot(self, ax: Any = None, *, random_state: int = 0) -> EmbeddingDisplay:
        """Draw the t-SNE: the paper's Figure 1."""
        title = "First step: outcome explains {outcome:.0%}, skill {skill:.0%}"
        title = title.format(**self.explained)
        return EmbeddingDisplay(self.embedding(random_state), title=title).plot(ax)


class ActivationProbe:
    """Read the activation vector ``[f, i, C~, C, o, h]`` of a DKT's LSTM.

    Its parts are the forget and input gates, the candidate, the cell, the output gate and the
    hidden state.

    Parameters
    ----------
    model : DKTClassifier or Pipeline
        Fitted.

    Examples
    --------
    >>> from sklearn_kt import DKTClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(20, random_state=0))
    >>> vectors = ActivationProbe(DKTClassifier(16).fit(X, y)).transform(X)
    >>> vectors.shape, vectors["h"].shape
    ((1000, 96), (1000, 16))
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self._subject()

    def _subject(self) -> Subject:
        subject = Subject(self.model)
        subject.require("DKTClassifier", "ActivationProbe")
        return subject

    def transform(self, X: pd.DataFrame, y: ArrayLike | None = None) -> pd.DataFrame:
        """The activation vector at each row.

        Parameters
        ----------
        X : DataFrame
            Rows of a sequence table.
        y : array-like of shape (n_rows,), optional
            With outcomes, a row gets the step that takes in its own answer. Without, it gets the
            step before, whose ``h`` predicts it; for an empty history that is all zeros.

        Returns
        -------
        DataFrame of shape (n_rows, 6 * hidden_size)
            With X's index, and columns by (part, unit).
        """
        subject = self._subject()
        X = subject.rewrite(X)
        if y is None:
            batch, order = subject.batch(X)
            return activations(subject, batch, X.index, order)
        paired, rows = around_answers(subject, *answered_rows(X, y))
        return activations(subject, after_answers(paired), X.index, rows)

    def first_steps(self, skills: Any = None) -> FirstSteps:
        """The activations after one answer, wrong or right, on each of ``skills`` or of all."""
        subject = self._subject()
        cells = subject.cells(skills)
        index = product(label_index(cells), OUTCOMES)
        runs = [practice(subject, cells, correct, np.array([1])) for correct in (0, 1)]
        both = pd.concat([activations(subject, batch, range(len(cells))) for batch in runs])
        return FirstSteps(both.sort_index(kind="stable").set_axis(index))

    def plot(self, ax: Any = None) -> EmbeddingDisplay:
        """Draw :meth:`first_steps`."""
        return self.first_steps().plot(ax)
