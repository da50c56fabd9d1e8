"""The result of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from sklearn_kt.evaluation._answers import plural
from sklearn_kt.evaluation._display import TITLES, ComparisonDisplay, ReliabilityDisplay


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What :func:`~sklearn_kt.compare` found. Printing it gives a table.

    Attributes
    ----------
    scores : DataFrame
        By model: ``auc``, ``r2``, ``rmse`` and ``log_loss``, each the mean over the folds as from
        ``cross_validate``; ``skill_auc``, the mean over the skills; ``calibration``, the mean gap
        between chance and outcome in ten bins of all predictions; and ``fit_time``, the median of
        a fold in seconds.
    predictions : DataFrame
        The out-of-fold chance of a right answer, by model, for the tested rows of X in their order.
    folds : Series
        The fold of each of those rows.
    positions : ndarray
        Where each of them stands in X.
    skill_auc : DataFrame
        The AUC by skill and model, over the pairs of answers by two students of one fold.
    calibration : DataFrame
        By model and bin: the ``predicted`` and ``observed`` shares, and the ``answers``.
    resamples : DataFrame
        The scores on each resample of the students, with the columns ``(model, metric)``.
    n_students : int
        The number of students tested.
    confidence : float
        The level of the intervals.
    estimators : dict of lists, or None
        With ``return_estimator``: each model's fit on each fold.
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    folds: pd.Series
    positions: np.ndarray
    skill_auc: pd.DataFrame
    calibration: pd.DataFrame
    resamples: pd.DataFrame
    n_students: int
    confidence: float
    estimators: dict[str, list[Any]] | None = None

    @property
    def best(self) -> str:
        """The model with the highest AUC."""
        return self.scores["auc"].fillna(0).idxmax()

    def select(self, models: str | Sequence[str]) -> "Comparison":
        """The comparison of some of the models."""
        names = [models] if isinstance(models, str) else list(models)
        if unknown := [name for name in names if name not in self.scores.index]:
            raise ValueError(f"There is no model {unknown[0]!r}, only {list(self.scores.index)}.")
        return replace(
            self,
            scores=self.scores.loc[names],
            predictions=self.predictions[names],
            skill_auc=self.skill_auc[names],
            calibration=self.calibration.loc[names],
            resamples=self.resamples[names],
            estimators=self.estimators and {name: self.estimators[name] for name in names},
        )

    def intervals(self, metric: str = "auc") -> pd.DataFrame:
        """Each model's ``score`` on a metric, and the ``low`` and ``high`` of its interval."""
        draws = self._draws(metric)
        table = self._interval(self.scores[metric].rename("score"), draws)
        return table.clip(0, np.inf if metric == "log_loss" else 1)

    def differences(self, metric: str = "auc", *, reference: str | None = None) -> pd.DataFrame:
        """Each model's score minus that of ``reference``, by default the one with the best AUC.

        Both are scored on the same resamples, so these intervals are much narrower than those of
        the scores. A ``difference`` is clear where ``low`` and ``high`` have the same sign.
        """
        draws, reference = self._draws(metric), self.best if reference is None else reference
        if reference not in draws:
            raise ValueError(f"reference must be one of {list(draws)}, not {reference!r}.")
        gaps = self.scores[metric] - self.scores[metric][reference]
        return self._interval(gaps.rename("difference"), draws.sub(draws[reference], axis=0))

    def _draws(self, metric: str) -> pd.DataFrame:
        if metric not in TITLES:
            raise ValueError(f"metric must be one of {list(TITLES)}, not {metric!r}.")
        return self.resamples.xs(metric, axis=1, level="metric")

    def _interval(self, centre: pd.Series, draws: pd.DataFrame) -> pd.DataFrame:
        # Student's t on the bootstrap's standard error: percentiles are too narrow for one class.
        n = self.n_students
        quantile = stats.t.ppf((1 + self.confidence) / 2, n - 1)
        margin = quantile * draws.std() * np.sqrt(n / max(n - 1, 1))
        return centre.to_frame().assign(low=centre - margin, high=centre + margin)

    def plot(self, metric: str = "auc", *, ax: Any = None) -> ComparisonDisplay:
        """Draw each model's score and interval, the best at the top."""
        return ComparisonDisplay(self.intervals(metric), metric, self.confidence).plot(ax=ax)

    def plot_calibration(self, *, ax: Any = None) -> ReliabilityDisplay:
        """Draw how often answers were right against how often each model said they would be."""
        return ReliabilityDisplay(self.calibration).plot(ax=ax)

    def summary(self) -> pd.DataFrame:
        """The table that printing shows, as text, the highest AUC first."""
        auc, gap = self.intervals(), self.differences()
        table = self.scores.map("{:.3f}".format).rename(columns=TITLES)
        table["AUC"] += (auc["high"] - auc["score"]).map(" ±{:.3f}".format)
        margin = (gap["high"] - gap["difference"]).map(" ±{:.3f}".format)
        table.insert(1, "vs best", gap["difference"].map("{:+z.3f}".format) + margin)
        table.loc[self.best, "vs best"] = "best"
        table["Fit"] = self.scores["fit_time"].map("{:.2f} s".format)
        table = table.replace(r"^\+?nan.*", "n/a", regex=True).replace(" ±nan", "", regex=True)
        order = auc["score"].sort_values(ascending=False, kind="stable").index
        return table.drop(columns="fit_time").loc[order].rename_axis(None)

    def __repr__(self) -> str:
        tested = f"{plural(self.n_students, 'student')} in {plural(self.folds.nunique(), 'fold')}"
        level = f"{100 * self.confidence:g}%"
        return f"{self.summary().to_string()}\n{tested}; ± is a {level} interval."
