"""The BKT estimator."""

import warnings
from dataclasses import asdict, fields, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from sklearn_kt._compute.ragged import offsets_of, ranges, unsort
from sklearn_kt.models._base import KnowledgeTracer
from sklearn_kt.models._recurrence import scan_batch
from sklearn_kt.models.bkt import _fit, _frames
from sklearn_kt.models.bkt._ability import AbilityLoss, fit_ability, smooth
from sklearn_kt.models.bkt._limits import make_limits
from sklearn_kt.models.bkt._plans import random_plan
from sklearn_kt.models.bkt._pybkt import read_table, write_table
from sklearn_kt.models.bkt._recurrence import MASTERY, BKTRecurrence
from sklearn_kt.models.bkt._table import MOVE, Table, Variant
from sklearn_kt.models.bkt._trie import classes_in, list_events
from sklearn_kt.sequences import Batch, check_table, check_targets, make_sequences

_BY_PARAMETER = [dict, pd.DataFrame, None]


class BKTClassifier(KnowledgeTracer):
    """Bayesian Knowledge Tracing (Corbett and Anderson 1995), with variants that can be combined.

    Each skill is either mastered or not. It starts mastered with the chance ``prior``, and after
    each answer is learnt with the chance ``learn`` or lost with the chance ``forget``. A student
    without it is right with the chance ``guess``; one with it is wrong with the chance ``slip``.
    An answer on several skills updates each, and is predicted by the mean of their chances.

    Parameters
    ----------
    forget : bool or "intervening"
        Fit a forget rate. With ``"intervening"`` it also applies once for every answer on another
        skill (Khajah, Lindsey and Mozer 2016).
    prior_by : str, optional
        A column, such as the student's group, whose classes have their own priors. With
        ``"first_answer"``, the outcome of the first answer on a skill picks the prior from which
        the later ones are predicted.
    learn_by : str, optional
        A column whose classes have their own learn and forget rates.
    pair_by : str, optional
        A column, such as ``"item"``, in which each pair of consecutive labels on a skill has its
        own learn and forget rates.
    guess_by : str, optional
        A column whose classes have their own guess and slip. Each of these four columns is
        ``"item"`` or one given to :func:`~sklearn_kt.make_sequences` as ``features``.
    ability : bool
        Give each student a normally distributed ability, which adds to the log-odds of a right
        answer on every skill and is inferred from the student's earlier answers.
    fixed : dict, optional
        Values to keep, by parameter: ``{"slip": 0.1}`` for all skills, ``{"slip": {"add": 0.1}}``
        for one, ``{"slip": {("add", "hard"): 0.1}}`` for one class, or columns of ``params_``.
    bounds : dict, optional
        ``(low, high)`` by parameter, in the same forms.
    initial : dict, optional
        Starting values, in the same forms. The other parameters start from 16 places.
    shrinkage : float
        How strongly a skill is drawn toward the pooled estimate: the inverse variance of a normal
        prior on the log-odds. It matters for rare skills only, and 0 gives maximum likelihood.
    class_shrinkage : float
        The same for a class, which is drawn toward its skill.
    allow_degenerate : bool
        Let ``guess + slip`` or ``learn + forget`` exceed 1, so that a right answer may be worse
        news than a wrong one.
    max_iter : int
        The most steps for one skill.
    tol : float
        A skill's fit ends once no start promises to lower its mean log-loss by this much.
    random_state : int or RandomState, optional
        Draws the starts. Without it they are always the same.

    Attributes
    ----------
    params_ : DataFrame
        ``prior``, ``learn``, ``guess``, ``slip`` and ``forget`` by skill. Predictions follow
        edits to it. A class that a skill did not meet in training gets these values.
    class_params_ : dict of DataFrame
        Under ``"prior"``, ``"learn"`` and ``"guess"``, where they have classes: the values for
        each ``skill`` and ``class``, and for pairs the ``previous`` class.
    pooled_params_ : Series
        The parameters of all skills taken as one. An unseen skill gets them.
    ability_std_ : float
        The standard deviation of ability, or 0.
    n_iter_ : int
        The most steps that a skill took.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> log = make_students(5000, 2, 20, prior=0.3, learn=0.2, guess=0.2, slip=0.1, random_state=0)
    >>> BKTClassifier().fit(*make_sequences(log)).params_.round(1)
           prior  learn  guess  slip  forget
    skill
    0        0.3    0.2    0.2   0.1     0.0
    1        0.3    0.2    0.2   0.1     0.0
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "forget": ["boolean", StrOptions({"intervening"})],
        **{name: [str, None] for name in ("prior_by", "learn_by", "pair_by", "guess_by")},
        "ability": ["boolean"],
        "fixed": _BY_PARAMETER,
        "bounds": _BY_PARAMETER,
        "initial": _BY_PARAMETER,
        "shrinkage": [Interval(Real, 0, 1e12, closed="both")],
        "class_shrinkage": [Interval(Real, 0, 1e12, closed="both")],
        "allow_degenerate": ["boolean"],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        forget: bool | str = False,
        prior_by: str | None = None,
        learn_by: str | None = None,
        pair_by: str | None = None,
        guess_by: str | None = None,
        ability: bool = False,
        fixed: Any = None,
        bounds: Any = None,
        initial: Any = None,
        shrinkage: float = 1.0,
        class_shrinkage: float = 1.0,
        allow_degenerate: bool = False,
        max_iter: int = 300,
        tol: float = 5e-5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.forget = forget
        self.prior_by = prior_by
        self.learn_by = learn_by
        self.pair_by = pair_by
        self.guess_by = guess_by
        self.ability = ability
        self.fixed = fixed
        self.bounds = bounds
        self.initial = initial
        self.shrinkage = shrinkage
        self.class_shrinkage = class_shrinkage
        self.allow_degenerate = allow_degenerate
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _variant(self) -> Variant:
        if self.learn_by and self.pair_by:
            raise ValueError(
                f"learn_by={self.learn_by!r} and pair_by={self.pair_by!r} both choose the learn "
                "rate. Set one of them."
            )
        return Variant(*(getattr(self, field.name) for field in fields(Variant)))

    def _columns(self, X: pd.DataFrame) -> tuple[tuple[str, ...], tuple[str, ...]]:
        variant = self._variant()
        usable = [
            name for name in X["history"].array.log.columns if name not in ("skill", "correct")
        ]
        for setting, name in asdict(variant).items():
            if name in variant.columns and name not in usable:
                raise ValueError(
                    f"{setting}={name!r} must name a column that was given to make_sequences as "
                    f"item= or features=, so that histories have it too. X has {usable or 'none'}. "
                    "For priors from the first outcome, use prior_by='first_answer'."
                )
        return variant.columns, ()

    def _fit(self, batch: Batch, y: np.ndarray, weight: np.ndarray, resume: bool) -> None:
        variant, vocabulary = self._variant(), self.vocabulary_
        _warn_of_telling_classes(batch, y)
        past, old_keys, spread = None, [], (0.7, 1.0)
        if resume:
            if changed := [n for n, value in asdict(variant).items() if self.variant_[n] != value]:
                raise ValueError(f"{changed[0]} has changed since the last fit. Call fit instead.")
            old = self._recurrence()
            past, old_keys = (
                (old.table, old.values, self.curvature_, self.stiffness_),
                [old.table.keys],
            )
            spread = self.ability_std_, self.ability_stiffness_
        if (heaviest := weight.max()) > 1e9:  # float32 would overflow, and the prior is long lost
            weight = weight * (1e9 / heaviest)
        skills = np.arange(batch.questions.n_skills)
        buckets = np.where(skills < len(vocabulary.skills), skills, -1)
        events, offsets, pooled = list_events(batch, y, weight, variant, buckets)
        table = Table.of(old_keys, variant, vocabulary)
        if variant.columns:
            table = Table.of(
                [table.keys, *classes_in(events, batch.questions, table)], variant, vocabulary
            )
        limits = make_limits(table, self.fixed, self.bounds, self.initial, self.allow_degenerate)
        rng = None if self.random_state is None else check_random_state(self.random_state)
        fitter = _fit.Fitter(
            table, limits, _fit.make_starts(rng), float(self.tol), int(self.max_iter)
        )
        prior, known = _fit.prior_belief(table, limits, past, self.shrinkage, self.class_shrinkage)
        prior = fitter.pool(prior, known, pooled)
        found, n_iter = fitter.fit(prior, events, offsets, table.members(batch.questions))
        del events

        self.ability_std_: float = 0.0
        self.ability_stiffness_: float = 0.0
        if variant.ability:
            log_loss = AbilityLoss(table, batch, y, weight)
            found, self.ability_std_, n_iter = fit_ability(
                log_loss, limits, prior, found, spread, self.tol / 50, self.max_iter
            )
            # One student tells about as much of the spread as one draw from it, at best.
            self.ability_stiffness_ = spread[1] + min(batch.n_sequences, weight.sum() / 20)
        if n_iter >= self.max_iter:
            message = f"BKT had not converged after max_iter={self.max_iter} steps. Raise it."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        values = limits.values(_fit.absolute(table, found.centre))
        _fit.order_first_answers(table, limits, values)
        self._adopt(table, values, found.curvature, found.stiffness)
        self.n_iter_ = n_iter

    def _adopt(
        self, table: Table, values: np.ndarray, curvature: np.ndarray, stiffness: np.ndarray
    ) -> None:
        self.params_, self.pooled_params_, self.class_params_ = _frames.to_frames(table, values)
        self.variant_: dict[str, Any] = asdict(table.variant)
        self.row_keys_: np.ndarray = table.keys
        self.curvature_: np.ndarray = curvature
        self.stiffness_: np.ndarray = stiffness

    def _fits_together(self) -> bool:
        keys, table = self.row_keys_, self._recurrence().table
        return (
            np.array_equal(table.of([keys], table.variant, self.vocabulary_).keys, keys)
            and self.curvature_.shape == (len(self.skills_) + 1, 6, 6)
            and self.stiffness_.shape == (len(keys), 2)
        )

    def _recurrence(self) -> BKTRecurrence:
        table = Table(np.array(self.row_keys_), Variant(**self.variant_), self.vocabulary_)
        values = _frames.from_frames(table, self.params_, self.pooled_params_, self.class_params_)
        return BKTRecurrence(table, values, self.ability_std_)

    def _mastery_recurrence(self) -> BKTRecurrence:
        """The same states, with the chance of mastery as each query's value."""
        return replace(self._recurrence(), mode=MASTERY)

    def predict_mastery(self, X: pd.DataFrame) -> np.ndarray:
        """The chance that each row's skill is mastered, from the answers before the row.

        Returns
        -------
        ndarray of shape (n_rows,)
            For a row with several skills, their mean.
        """
        batch, order = self._batch(X)
        return unsort(scan_batch(self._mastery_recurrence(), batch), order)

    def smooth_mastery(self, X: pd.DataFrame, y: ArrayLike) -> np.ndarray:
        """The chance of mastery at each row in hindsight. It is no prediction.

        It uses all of the student's answers up to their last row in ``X``, with that row's ``y``,
        and is of the skill that the student really answered there.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        mastery, sizes = self._smooth_each_skill(X, y)
        return np.add.reduceat(mastery, offsets_of(sizes)[:-1]) / sizes

    def _smooth_each_skill(self, X: pd.DataFrame, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Mastery in hindsight for each skill of each row in turn, and each row's count of them."""
        X, right, _ = check_targets(check_table(X), y, both_classes=False)
        batch, order = self._batch(X)
        model = self._recurrence()
        mastery, spans = smooth(model.table, model.values, model.spread, batch, right[order])
        first, stop = unsort(spans, order).T
        return mastery[ranges(first, stop - first)], stop - first

    def sample(
        self,
        n_students: int = 100,
        n_answers: int = 50,
        *,
        plan: pd.DataFrame | None = None,
        random_state: int | np.random.Generator | None = None,
    ) -> pd.DataFrame:
        """Simulate students who answer as the fitted model expects.

        Parameters
        ----------
        n_students, n_answers : int
            How many students answer how many questions each, on skills drawn at random.
        plan : DataFrame, optional
            The questions to ask instead: a log with ``student``, ``skill`` and the columns of the
            model's classes. Outcomes in it are ignored.
        random_state : int or Generator, optional
            The seed.

        Returns
        -------
        DataFrame
            A log: the plan with ``correct``, and with a ``response`` that numbers the answers.
        """
        check_is_fitted(self, "vocabulary_")
        model, rng = self._recurrence(), np.random.default_rng(random_state)
        if plan is None:
            plan = random_plan(model.table, n_students, n_answers, rng)
        log = plan.drop(columns="history", errors="ignore").assign(response=range(len(plan)))
        features = [name for name in model.table.variant.columns if name not in ("item", "time")]
        X, _ = make_sequences(log.assign(correct=0), features=features)
        batch, order = self._batch(X)
        return log.assign(correct=unsort(model.draw(batch, rng), order))

    @classmethod
    def from_pybkt(cls, params: pd.DataFrame, **settings: Any) -> Self:
        """A fitted model with the parameters of a pyBKT model, which predicts as that does.

        Parameters
        ----------
        params : DataFrame
            What pyBKT's ``Model.params()`` returns, or that table read back from a file.
        **settings
            Parameters of this class. The table does not say which columns its classes come from,
            so name them with ``learn_by``, ``pair_by``, ``guess_by`` or ``prior_by``.
        """
        model = cls(**settings)
        model._validate_params()
        table, values = read_table(params, model._variant())
        if values[table.kind == MOVE, 1].any():
            if "forget" in settings and not model.forget:
                raise ValueError("forget=False contradicts the forget rates in params.")
            model.forget = True
        if (values.sum(axis=1) > 1).any() and "allow_degenerate" not in settings:
            model.allow_degenerate = True
        table.variant = model._variant()
        model._adopt(table, values, np.zeros((table.n_skills + 1, 6, 6)), np.zeros_like(values))
        model.vocabulary_, model.skills_ = table.vocabulary, model.params_.index
        model.classes_, model.n_iter_ = np.array([0, 1]), 0
        model.ability_std_ = model.ability_stiffness_ = 0.0
        return model

    def to_pybkt(self) -> pd.DataFrame:
        """The parameters in the form of pyBKT's ``Model.params()``.

        Returns
        -------
        DataFrame
            ``value`` by ``skill``, ``param`` and ``class``.
        """
        check_is_fitted(self, "vocabulary_")
        return write_table(Variant(**self.variant_), self.params_, self.class_params_)


def _warn_of_telling_classes(batch: Batch, y: np.ndarray) -> None:
    for name, codes in batch.questions.labels.items():
        if name == "item":  # known before the answer, however hard it is
            continue
        classes = codes[batch.asked] + 1
        rows, right = np.bincount(classes), np.bincount(classes, y)
        if ((rows >= 50) & ((right == 0) | (right == rows) & (y.mean() ** rows < 1e-9))).any():
            warnings.warn(
                f"A class of {name!r} always has the same outcome. If the column is filled in "
                "after the answer, as hints are, it gives the label away: leave it out.",
                stacklevel=5,
            )
