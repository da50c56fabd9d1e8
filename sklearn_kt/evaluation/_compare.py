"""Cross-validate several models on the same folds."""

import warnings
from collections import Counter
from collections.abc import Mapping
from numbers import Integral, Real
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.parallel import Parallel, delayed

from sklearn_kt._compute.threads import progress_bar
from sklearn_kt.evaluation._baseline import SkillAverage
from sklearn_kt.evaluation._bootstrap import METRICS, Predicted, Scoring
from sklearn_kt.evaluation._comparison import Comparison
from sklearn_kt.evaluation._split import StudentKFold
from sklearn_kt.sequences import SkillRows, check_table, check_targets

BASELINE = "Skill average"

_FEWEST_IN_A_FOLD = 3
_PRESETS = {"best-lr": "Best-LR", "das3h": "DAS3H", "irt": "IRT"}


def compare(
    models: Any,
    X: pd.DataFrame,
    y: ArrayLike,
    *,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    baseline: bool = True,
    n_resamples: int = 500,
    confidence: float = 0.95,
    return_estimator: bool = False,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> Comparison:
    """Cross-validate models on the same folds, and say how sure the differences are.

    Parameters
    ----------
    models : estimator, list of estimators, or dict of them by name
        Anything with ``fit`` and ``predict_proba`` that takes a sequence table. Each is cloned.
    X, y
        From :func:`~sklearn_kt.make_sequences`.
    cv : int, splitter or iterable of (train, test) positions
        A number means that many :class:`~sklearn_kt.StudentKFold` folds. :class:`ForwardSplit`
        tests on the future instead.
    groups : array-like of shape (n_rows,), optional
        Each row's school or class, to be kept whole by the folds. By default its student.
    baseline : bool
        Add "Skill average", which predicts each skill's share of right answers.
    n_resamples : int
        How often the students are resampled for the intervals.
    confidence : float
        The level of the intervals.
    return_estimator : bool
        Keep the model fitted on each fold.
    n_jobs : int, optional
        The number of fits to run at once, through joblib. By default one, which uses all cores.
    random_state : int or RandomState, optional
        Draws the resamples. Models have their own seeds.
    verbose : bool
        Show a progress bar from the start.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn_kt import PFAClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> result = compare([PFAClassifier()], *make_sequences(make_students(random_state=0)))
    >>> result.best
    'PFA'
    >>> bool(result.differences().loc["Skill average", "high"] < 0)
    True
    """
    check_scalar(n_resamples, "n_resamples", Integral, min_val=2)
    check_scalar(confidence, "confidence", Real, min_val=0, max_val=1, include_boundaries="neither")
    seed = check_random_state(random_state).randint(2**31 - 1)
    named = name_models(models)
    if baseline:
        if BASELINE in named:
            raise ValueError(
                f"{BASELINE!r} names the baseline. Rename yours, or pass baseline=False."
            )
        named = {BASELINE: SkillAverage(), **named}
    X, correct, _ = check_targets(check_table(X), y)
    students = _student_codes(X)
    splits = _splits(cv, X, correct, students, groups)
    if np.median([len(np.unique(students[test])) for _, test in splits]) < _FEWEST_IN_A_FOLD:
        warnings.warn(
            f"The folds test fewer than {_FEWEST_IN_A_FOLD} students each, so the AUC and r2 "
            "mostly compare one student's answers with each other, and come out low. Use fewer "
            "folds, or judge by the log-loss.",
            stacklevel=2,
        )

    tasks = [(name, split) for name in named for split in splits]
    fits = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_fit_and_predict)(name, clone(named[name]), X, correct, split, return_estimator)
        for name, split in tasks
    )
    fitted: dict[str, list[Any]] = {name: [] for name in named}
    with progress_bar("Cross-validating", len(tasks), verbose) as bar:
        for fit, (name, _) in zip(fits, tasks, strict=True):
            fitted[name].append(fit)
            bar.set_postfix_str(name, refresh=False)
            bar.update()

    tested = np.concatenate([test for _, test in splits])
    order = np.argsort(tested, kind="stable")
    tested = tested[order]
    rows = Predicted(
        correct[tested],
        np.unique(students[tested], return_inverse=True)[1],
        np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])[order],
        SkillRows.of(X["skill"].iloc[tested]),
    )
    chances, scores, resamples, areas, curves, estimators = {}, {}, {}, {}, {}, {}
    for name, folds in fitted.items():
        parts, seconds, estimators[name] = map(list, zip(*folds, strict=True))
        chances[name] = np.concatenate(parts)[order]
        scoring = Scoring(rows, chances[name])
        scores[name] = [*scoring.scores(), np.median(seconds)]
        resamples[name] = pd.DataFrame(scoring.resampled(n_resamples, seed).T, columns=METRICS)
        areas[name], curves[name] = scoring.skill_areas(), scoring.calibration_curve()
    index = X.index[tested]
    return Comparison(
        scores=pd.DataFrame(scores, index=[*METRICS, "fit_time"]).T.rename_axis("model"),
        predictions=pd.DataFrame(chances, index=index),
        folds=pd.Series(rows.folds, index=index, name="fold"),
        positions=tested,
        skill_auc=pd.DataFrame(areas, index=rows.skills.skills),
        calibration=pd.concat(curves, names=["model"]),
        resamples=pd.concat(resamples, axis=1, names=["model", "metric"]),
        n_students=rows.n_students,
        confidence=confidence,
        estimators=estimators if return_estimator else None,
    )


def name_models(models: Any) -> dict[str, Any]:
    """Classifiers by name: as given, or after their classes."""
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        named, seen = {}, Counter[str]()
        for model in models if isinstance(models, list | tuple) else [models]:
            seen[name := _name_of(model)] += 1
            named[name if seen[name] == 1 else f"{name} {seen[name]}"] = model
    if not named:
        raise ValueError("There is no model to compare. Pass a list such as [BKTClassifier()].")
    for name, model in named.items():
        if isinstance(model, type) or not hasattr(model, "predict_proba"):
            raise TypeError(
                f"{name} is not a classifier with predict_proba. Pass instances, as in "
                "compare([BKTClassifier(), PFAClassifier()], X, y)."
            )
    return named


def _name_of(model: Any) -> str:
    if isinstance(model, Pipeline):
        name = " + ".join(_name_of(step) for _, step in model.steps if hasattr(step, "fit"))
        is_preset = name == "HistoryFeatures + LogisticRegression"
        return _PRESETS.get(getattr(model[0], "design", ""), name) if is_preset else name
    kind = model if isinstance(model, type) else type(model)
    return kind.__name__.removesuffix("Classifier")


def _student_codes(X: pd.DataFrame) -> np.ndarray:
    if "student" not in X:
        raise ValueError("X has no 'student' column. Keep the one from make_sequences(log).")
    return pd.factorize(X["student"], sort=True, use_na_sentinel=False)[0]


def _splits(
    cv: Any, X: pd.DataFrame, correct: np.ndarray, students: np.ndarray, groups: Any
) -> list[tuple[np.ndarray, np.ndarray]]:
    if groups is not None and np.shape(groups) != (len(X),):
        raise ValueError("groups needs a value for each row of X, as in groups=X['school'].")
    cv = 5 if cv is None else cv
    splitter = StudentKFold(int(cv)) if isinstance(cv, Integral) else check_cv(cv)
    # scikit-learn's splitters warn of groups that they do not use.
    if groups is None and hasattr(splitter, "set_split_request"):
        groups = students
    positions = np.arange(len(X))
    given = splitter.split(X, correct, groups)
    splits = [(positions[train], positions[test]) for train, test in given]
    if not splits:
        raise ValueError("cv gave no folds. If it is a generator, it may have been used up.")
    for number, (train, test) in enumerate(splits, 1):
        if not len(train) or not len(test) or np.isin(test, train, kind="table").any():
            raise ValueError(f"Fold {number} has an empty side, or tests on its training rows.")
        if correct[train].min() == correct[train].max():
            raise ValueError(
                f"The training answers of fold {number} all have one outcome, so no model can be "
                "fitted. The log is too small for these folds."
            )
    return splits


def _fit_and_predict(
    name: str,
    model: Any,
    X: pd.DataFrame,
    correct: np.ndarray,
    split: tuple[np.ndarray, np.ndarray],
    keep: bool,
) -> tuple[np.ndarray, float, Any]:
    train, test = split
    rows, start = X.iloc[train], perf_counter()
    try:
        model.fit(rows, correct[train].astype(np.int64))
        seconds = perf_counter() - start
        chance = np.array(model.predict_proba(X.iloc[test])[:, 1], np.float64)
        if not ((chance >= 0) & (chance <= 1)).all():
            raise ValueError(f"{name} predicted NaN, or a chance outside 0 to 1.")
    except Exception as error:
        error.add_note(f"This happened while cross-validating {name!r}.")
        if "could not convert string" in str(error):
            error.add_note("A classifier of numbers needs HistoryFeatures() before it.")
        raise
    return chance, seconds, model if keep else None
