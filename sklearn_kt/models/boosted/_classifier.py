"""The boosted estimator."""

from copy import copy
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt.models._base import KnowledgeTracer
from sklearn_kt.models.bkt import BKTClassifier
from sklearn_kt.models.boosted._boosting import Rows, boost
from sklearn_kt.models.boosted._forest import Forest
from sklearn_kt.models.boosted._linear import fit_logistic, weigh
from sklearn_kt.models.boosted._recurrence import BoostedRecurrence
from sklearn_kt.models.boosted._stacking import N_FOLDS, cross_fit
from sklearn_kt.models.pfa import PFAClassifier
from sklearn_kt.preprocessing.features import HistoryFeatures, assign_folds, keep_queries
from sklearn_kt.sequences import Batch

Array = np.ndarray

_ROWS_FOR_TREES = 2_000
_ROWS_FOR_NETWORK = 20_000
_HELD_OUT_ONE_IN = 8
# The prior's precision for the coefficient of a feature of variance 1, and of an inner model.
_FEATURE_PRECISION, _INNER_PRECISION = 300.0, 30.0


class BoostedKTClassifier(KnowledgeTracer):
    """Gradient boosting over history features and other tracers: the most accurate model here.

    A logistic regression weighs the output of :class:`~sklearn_kt.HistoryFeatures` and the
    predictions of BKT, PFA and DKT, each made for students that it was not fitted on. Trees then
    correct it, for as long as that helps on held-out students, so a small log gets few or none.
    Items, times and numeric ``features=`` columns are used where the table has them.

    Parameters
    ----------
    recurrent : bool or "auto"
        Whether to include DKT, which adds accuracy, takes most of the time and loads torch.
        "auto" includes it from 20,000 rows.
    max_trees : int
        The most trees that one call of ``fit`` or ``partial_fit`` adds.
    learning_rate : float
        The share of its correction that each tree makes.
    max_depth : int
        The depth of a tree.
    min_samples_leaf : int
        The fewest rows in a leaf.
    max_samples : int or None
        In a larger log, difficulties come from all rows, and everything else from a random
        sample of students with this many rows.
    random_state : int or None
        The seed.

    Attributes
    ----------
    features_ : HistoryFeatures
        The fitted features, with the difficulty of each skill and item.
    estimators_ : dict of str to list
        The inner models by name. The log-odds of those in one list are averaged.
    coef_ : Series
        The logistic regression: a coefficient for each feature and inner model, and the intercept.
    n_trees_ : int
        The number of trees.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(items_per_skill=5, ability=1, random_state=0))
    >>> old = X["student"] < 150
    >>> model = BoostedKTClassifier().fit(X[old], y[old])
    >>> model.score(X[~old], y[~old]) > 0.7
    True
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "recurrent": ["boolean", StrOptions({"auto"})],
        "max_trees": [Interval(Integral, 0, None, closed="left")],
        "learning_rate": [Interval(Real, 0, 1, closed="right")],
        "max_depth": [Interval(Integral, 1, 10, closed="both")],
        "min_samples_leaf": [Interval(Integral, 1, None, closed="left")],
        "max_samples": [Interval(Integral, 1, None, closed="left"), None],
        "random_state": ["random_state"],
    }

    precision_: Array  # of the coefficients, for partial_fit

    def __init__(
        self,
        *,
        recurrent: bool | str = "auto",
        max_trees: int = 500,
        learning_rate: float = 0.1,
        max_depth: int = 6,
        min_samples_leaf: int = 100,
        max_samples: int | None = 2_000_000,
        random_state: Any = 0,
    ) -> None:
        self.recurrent = recurrent
        self.max_trees = max_trees
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_samples = max_samples
        self.random_state = random_state

    @property
    def n_trees_(self) -> int:
        return Forest(**self.trees_).n_trees

    def _columns(self, X: pd.DataFrame) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return HistoryFeatures()._columns(X)

    def _fit(self, batch: Batch, y: Array, weight: Array, resume: bool) -> None:
        forest = Forest(**self.trees_) if resume else Forest.blank(0, self.max_depth)
        seed = self.random_state  # None must leave NumPy's global generator alone
        rng = np.random.default_rng(
            None if seed is None else check_random_state(seed).randint(2**31 - 1)
        )
        self.features_: HistoryFeatures = copy(self.features_) if resume else HistoryFeatures()
        sampled = self._sample(batch, rng)
        held = (assign_folds(batch, _HELD_OUT_ONE_IN) == _HELD_OUT_ONE_IN - 1) & sampled
        held &= self.max_trees > 0 and sampled.sum() >= _ROWS_FOR_TREES
        values = self._describe(batch, y, weight, sampled, held, resume)
        batch = keep_queries(batch, sampled)
        y, weight, held = y[sampled], weight[sampled], held[sampled]

        inner = self.estimators_ if resume else self._inner_models(len(y), rng)
        stacked = {
            name: cross_fit(models, self.vocabulary_, batch, y, weight)
            for name, models in inner.items()
        }
        self.estimators_: dict[str, list[KnowledgeTracer]] = {
            name: models for name, (models, _) in stacked.items()
        }
        opinions = [log_odds for _, log_odds in stacked.values()]
        inputs = np.column_stack([values, *(x.astype(np.float32) for x in opinions)])
        del values
        extremes = [inputs.min(axis=0), inputs.max(axis=0), *(self.limits_ if resume else ())]
        self.limits_: Array = np.array([np.min(extremes, axis=0), np.max(extremes, axis=0)])
        rows = Rows(inputs, forest.predict(inputs), y, weight)

        prior = (self.coef_.to_numpy(), self.precision_) if resume else self._prior(rows)
        coefficients, self.precision_ = fit_logistic(rows, *prior)
        names = [*self.features_.get_feature_names_out(), *inner, "intercept"]
        self.coef_: pd.Series = pd.Series(coefficients, names, name="coefficient")
        if 0 < held.sum() < len(held):
            rows = rows._replace(log_odds=rows.log_odds + weigh(coefficients, inputs))
            forest = Forest.join([forest, self._boost(rows, held, forest.depth, rng)])
        self.trees_: dict[str, Array] = forest._asdict()

    def _sample(self, batch: Batch, rng: np.random.Generator) -> Array:
        """A mask of at most ``max_samples`` queries: whole students, but for the last one drawn."""
        if self.max_samples is None or len(batch.asked) <= self.max_samples:
            return np.ones(len(batch.asked), bool)
        order, sizes = rng.permutation(batch.n_sequences), np.diff(batch.query_starts)
        taken = np.diff(np.minimum(offsets_of(sizes[order]), self.max_samples))
        sampled = np.zeros(len(batch.asked), bool)
        sampled[ranges(batch.query_starts[order], taken)] = True
        return sampled

    def _describe(
        self, batch: Batch, y: Array, weight: Array, sampled: Array, held: Array, resume: bool
    ) -> Array:
        """Fit the features, and describe each sampled query without its student's targets.

        The held-out targets stay out of all difficulties. Else trees could learn from the gap
        between two folds' difficulties what is in each fold, and seem right on held-out rows too.
        """
        prior = self.features_._fit_batch(self.vocabulary_, batch, y, weight, resume)
        folds = assign_folds(batch, self.features_.cv)
        folds[held], folds[~sampled] = self.features_.cv, -1
        return self.features_._cross_fit(prior, batch, y, np.where(held, 0.0, weight), folds)

    def _inner_models(
        self, n_rows: int, rng: np.random.Generator
    ) -> dict[str, list[KnowledgeTracer]]:
        models: dict[str, list[KnowledgeTracer]] = {
            "bkt": [BKTClassifier(forget=True)],
            "pfa": [PFAClassifier()],
        }
        if n_rows >= _ROWS_FOR_NETWORK if self.recurrent == "auto" else self.recurrent:
            from sklearn_kt.models.dkt import DKTClassifier  # it loads torch

            use_items = "item" in self.vocabulary_.labels
            models["dkt"] = [
                DKTClassifier(use_items=use_items, validation_fraction=0, random_state=seed)
                for seed in rng.integers(2**31 - 1, size=N_FOLDS).tolist()
            ]
        return models

    def _prior(self, rows: Rows) -> tuple[Array, Array]:
        """A mean and precision such that, on few rows, the model is the mean of its inner ones."""
        n_inner = len(self.estimators_)
        variances = np.array([column.var(dtype=np.float64) for column in rows.values.T[:-n_inner]])
        mean = np.repeat([0, 1 / n_inner, 0], [len(variances), n_inner, 1])
        precision = [*_FEATURE_PRECISION * (variances + 0.01), *[_INNER_PRECISION] * n_inner, 0.1]
        return mean, np.diag(precision)

    def _boost(self, rows: Rows, held: Array, depth: int, rng: np.random.Generator) -> Forest:
        # Trees do not split on inner models, whose last digits may vary with the size of a batch.
        values = rows.values[:, : -len(self.estimators_)]
        rows = rows._replace(values=values, weight=rows.weight / rows.weight.mean())
        return boost(
            Rows(*(np.ascontiguousarray(array[~held]) for array in rows)),
            Rows(*(np.ascontiguousarray(array[held]) for array in rows)),
            self.max_trees,
            depth,
            learning_rate=self.learning_rate,
            max_leaf_nodes=max(2 ** (depth - 1), 4),
            min_samples_leaf=self.min_samples_leaf,
            l2_regularization=300.0,
            max_features=0.3,
            random_state=np.random.RandomState(rng.integers(2**31 - 1)),
        )

    def _fits_together(self) -> bool:
        n_features = len(self.features_.get_feature_names_out())
        n_inputs = n_features + len(self.estimators_) + 1
        return (
            self.features_.design_ == "full"
            and self.limits_.shape == (2, n_inputs - 1)
            and self.coef_.shape * 2 == self.precision_.shape == (n_inputs, n_inputs)
            and Forest(**self.trees_).fits(n_features)
        )

    def _recurrence(self) -> BoostedRecurrence:
        coefficients = self.coef_.to_numpy()
        n_features = len(coefficients) - 1 - len(self.estimators_)
        lowest, highest = self.limits_.tolist()
        return BoostedRecurrence(
            self.features_._recurrence(),
            self.limits_[:, :n_features],
            np.append(coefficients[:n_features], coefficients[-1]),
            [
                (model._recurrence(), coefficients[n] / len(models), lowest[n], highest[n])
                for n, models in enumerate(self.estimators_.values(), n_features)
                for model in models
            ],
            Forest(**self.trees_),
        )
