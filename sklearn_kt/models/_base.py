"""The contract that every model keeps."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_kt._compute.ragged import unsort
from sklearn_kt.models._recurrence import Recurrence, scan_batch, scan_skills
from sklearn_kt.sequences import (
    Batch,
    Vocabulary,
    check_table,
    check_targets,
    label_index,
    make_batch,
)

_ROWS_TO_EXPECT_A_MATCH = 100


class KnowledgeTracer(ClassifierMixin, BaseEstimator, ABC):
    """The base of all models.

    A model defines ``_fit`` and ``_recurrence``, and ``_columns`` if it reads more than skills.
    It never sees X or the shared log, only a :class:`Batch` with targets for its queries.

    Attributes
    ----------
    skills_ : Index
        The skills of the training rows.
    vocabulary_ : Vocabulary
        All labels of the training rows, in the order of their codes.
    classes_ : ndarray
        ``[0, 1]``.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {}

    def _columns(self, X: pd.DataFrame) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The columns to read beside ``skill``: those of labels, and those of numbers."""
        return (), ()

    @abstractmethod
    def _fit(self, batch: Batch, y: np.ndarray, weight: np.ndarray, resume: bool) -> None:
        """Learn from each query's target (int8) and positive weight (float64).

        With ``resume``, build on the last fit; the vocabulary may have grown at its end since.
        Set attributes anew and change none in place, so that a failed fit can be undone.
        """

    @abstractmethod
    def _recurrence(self) -> Recurrence:
        """The fitted model, with the chance of a right answer as each query's value."""

    def fit(self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn to predict ``y`` at the rows of ``X``.

        Parameters
        ----------
        X : DataFrame
            Any rows of a table from :func:`~sklearn_kt.make_sequences`. Answers in their
            histories are inputs, never targets.
        y : array-like of shape (n_rows,)
            1 for a right answer and 0 for a wrong one.
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.
        """
        return self._learn(X, y, sample_weight, resume=False)

    def partial_fit(
        self, X: pd.DataFrame, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Take in new rows, new skills included, without the rows of earlier fits.

        The parameters are those of :meth:`fit`.
        """
        return self._learn(X, y, sample_weight, resume=hasattr(self, "vocabulary_"))

    def _learn(self, X: Any, y: Any, sample_weight: Any, resume: bool) -> Self:
        self._validate_params()
        X = check_table(X)
        X, targets, weight = check_targets(X, y, sample_weight, both_classes=not resume)
        if resume:
            vocabulary = self.vocabulary_
        else:
            labels, numbers = self._columns(X)
            vocabulary = Vocabulary({name: [] for name in ("skill", *labels)}, numbers)
        batch, order, vocabulary = make_batch(X, vocabulary, learn=True)
        return self._fit_batch(vocabulary, batch, targets[order], weight[order], resume)

    def _fit_batch(
        self, vocabulary: Vocabulary, batch: Batch, y: np.ndarray, weight: np.ndarray, resume: bool
    ) -> Self:
        """Fit on a batch that is coded by ``vocabulary``, as a model within a model does."""
        before = dict(vars(self))
        try:
            self.vocabulary_: Vocabulary = vocabulary
            self.skills_ = label_index(vocabulary.skills)
            self.classes_ = np.array([0, 1])
            self._fit(batch, y, weight, resume)
        except BaseException:  # Ctrl-C must not leave half a model
            self.__dict__ = before
            raise
        return self

    def _batch(self, X: Any) -> tuple[Batch, np.ndarray | slice]:
        """A query for each row of ``X``, and the order of the rows among the queries."""
        check_is_fitted(self, "vocabulary_")
        batch, order, _ = make_batch(check_table(X), self.vocabulary_)
        if len(batch.asked) >= _ROWS_TO_EXPECT_A_MATCH:
            for name, codes in {"skill": batch.questions.skills, **batch.questions.labels}.items():
                known, given = self.vocabulary_.labels[name], codes[codes >= 0]
                if known and len(given) and given.min() >= len(known):
                    warnings.warn(
                        f"X's {name!r} has none of the labels that the model knows, such as "
                        f"{known[:3]}. Check that it is the same column, spelled the same way.",
                        stacklevel=3,
                    )
        return batch, order

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """The chances of a wrong and a right answer, from each row's question and history.

        Returns
        -------
        ndarray of shape (n_rows, 2)
        """
        batch, order = self._batch(X)
        chances = np.empty((len(batch.asked), 2))
        chances[order, 1] = scan_batch(self._recurrence(), batch)
        np.subtract(1, chances[:, 1], out=chances[:, 0])
        return chances

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """1 for the rows where a right answer is the likelier, else 0."""
        return (self.predict_proba(X)[:, 1] > 0.5).astype(np.int64)

    def predict_skills(self, X: pd.DataFrame, skills: ArrayLike | None = None) -> pd.DataFrame:
        """The chance of a right answer on every skill, had it been asked at each row.

        Parameters
        ----------
        X : DataFrame
            Rows of a sequence table.
        skills : array-like, optional
            Some of ``skills_``. By default all of them.

        Returns
        -------
        DataFrame of shape (n_rows, n_skills)
            With X's index, and the skills as columns.
        """
        batch, order = self._batch(X)
        codes = self.vocabulary_.known_skills(skills)
        chances, done = np.empty((len(batch.asked), len(codes))), 0
        for block in scan_skills(self._recurrence(), batch, codes):
            chances[done : done + len(block)] = block
            done += len(block)
        index, columns = getattr(X, "index", None), self.skills_[codes]
        return pd.DataFrame(unsort(chances, order), index=index, columns=columns, copy=False)

    def _saved_attributes(self) -> dict[str, Any]:
        """What ``save`` writes beside the parameters: plain data, from which the fit follows."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _restore(self, attributes: dict[str, Any]) -> None:
        """Become the model whose ``_saved_attributes`` these are."""
        self.__dict__.update(attributes)

    def _fits_together(self) -> bool:
        """Whether restored arrays have the sizes and indices on which the kernels rely."""
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        return tags
