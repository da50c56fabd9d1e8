"""Plots of learning curves and of one student's mastery."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from sklearn_kt._plotting import GREY, axes, line_style, plain_text
from sklearn_kt.probes._curves import learning_curves
from sklearn_kt.sequences import (
    Vocabulary,
    check_table,
    check_targets,
    code_skills,
    label_order,
    object_array,
    skills_in,
)

_DEFAULT_LINES = 5


def _by_skill(data: pd.DataFrame, skills: Any, sizes: Any) -> list[tuple[str, pd.DataFrame]]:
    """The label and rows of each chosen skill: by default, of those with the most answers."""
    coded = code_skills(data["skill"])
    if skills is None:
        totals = np.bincount(coded.codes, np.broadcast_to(sizes, len(data)))
        totals[pd.isna(coded.labels)] = 0  # the missing label is a mixture, often a large one
        most = np.argsort(-totals, kind="stable")[:_DEFAULT_LINES]
        chosen = np.array(sorted(most, key=lambda code: label_order(coded.labels[code])))
    else:
        chosen = Vocabulary({"skill": list(coded.labels)}).known_skills(skills)
    return [(plain_text(coded.labels[code], 28), data[coded.codes == code]) for code in chosen]


def _finish(ax: Any, ylabel: str, keys: dict[str, dict[str, Any]]) -> None:
    """Label the axes, and put a legend of the skills and of ``keys`` beside them."""
    from matplotlib.lines import Line2D

    ax.set(xlabel="Attempt at the skill", ylabel=ylabel, ylim=(-0.03, 1.03))
    ax.xaxis.get_major_locator().set_params(integer=True)
    extra = [Line2D([], [], color=GREY, label=label, **style) for label, style in keys.items()]
    handles = ax.get_legend_handles_labels()[0] + extra
    ax.legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


class SkillCurveDisplay:
    """Learning curves: the share of right answers by attempt, with a model's prediction.

    Parameters
    ----------
    curves : DataFrame
        From :func:`learning_curves`.

    Attributes
    ----------
    ax_, figure_ : Axes and Figure
        Set by :meth:`plot`.
    """

    def __init__(self, curves: pd.DataFrame) -> None:
        self.curves = curves

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: pd.DataFrame,
        y: ArrayLike,
        *,
        skills: ArrayLike | None = None,
        max_attempts: int = 20,
        ax: Any = None,
    ) -> Self:
        """Plot the curves of any fitted model. See :meth:`plot` for the options."""
        return cls(learning_curves(estimator, X, y)).plot(
            ax, skills=skills, max_attempts=max_attempts
        )

    def plot(
        self, ax: Any = None, *, skills: ArrayLike | None = None, max_attempts: int = 20
    ) -> Self:
        """Draw the first attempts at ``skills``, by default at the five most practised.

        A dot's area shows how many answers it stands for.
        """
        curves = _by_skill(self.curves, skills, self.curves["n"])
        ax, most = axes(ax, (7.2, 4.0)), max(curve["n"].max() for _, curve in curves)
        for number, (label, curve) in enumerate(curves):
            curve, style = curve[curve["attempt"] <= max_attempts], line_style(number)
            ax.plot(curve["attempt"], curve["predicted"], label=label, **style)
            sizes = 3 + 33 * curve["n"] / most
            ax.scatter(curve["attempt"], curve["observed"], sizes, color=style["color"], alpha=0.6)
        keys: dict[str, Any] = {"observed": {"marker": "o", "linestyle": ""}, "predicted": {}}
        _finish(ax, "Share of right answers", keys)
        self.ax_, self.figure_ = ax, ax.figure
        return self


class MasteryDisplay:
    """One student's mastery of each skill, before each attempt.

    Parameters
    ----------
    trace : DataFrame
        ``skill``, ``correct``, ``mastery`` and optionally ``smoothed``, in the student's order.

    Attributes
    ----------
    ax_, figure_ : Axes and Figure
        Set by :meth:`plot`.
    """

    def __init__(self, trace: pd.DataFrame) -> None:
        self.trace = trace

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: pd.DataFrame,
        y: ArrayLike,
        *,
        student: Any = None,
        smooth: bool = False,
        skills: ArrayLike | None = None,
        threshold: float | None = 0.95,
        max_attempts: int = 50,
        ax: Any = None,
    ) -> Self:
        """Plot one student, by default X's first, under a fitted :class:`BKTClassifier`.

        An answer on several skills is an attempt at each. ``smooth`` adds the mastery in hindsight.
        See :meth:`plot` for the other options.
        """
        if isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        if not hasattr(estimator, "predict_mastery"):
            raise TypeError(f"{type(estimator).__name__} has no mastery. Pass a BKTClassifier.")
        X, right, _ = check_targets(check_table(X), y, both_classes=False)
        student = X["student"].iloc[0] if student is None else student
        rows = np.flatnonzero(X["student"] == student)
        if len(rows) == 0:
            raise ValueError(f"X has no rows of the student {student!r}.")
        rows = rows[np.argsort(X["history"].array.lengths[rows], kind="stable")]
        X, right = X.iloc[rows], right[rows]
        members = [skills_in(cell) for cell in code_skills(X["skill"]).values()]
        sizes = np.array([len(labels) for labels in members])
        source = np.repeat(np.arange(len(X)), sizes)
        each = X.iloc[source].assign(skill=object_array(x for labels in members for x in labels))
        trace = each[["skill"]].assign(
            correct=right[source], mastery=estimator.predict_mastery(each)
        )
        if smooth:
            trace["smoothed"] = estimator._smooth_each_skill(X, right)[0]
        display = cls(trace).plot(ax, skills=skills, threshold=threshold, max_attempts=max_attempts)
        display.ax_.set_title(f"Student {plain_text(student)}")
        return display

    def plot(
        self,
        ax: Any = None,
        *,
        skills: ArrayLike | None = None,
        threshold: float | None = 0.95,
        max_attempts: int = 50,
    ) -> Self:
        """Draw the first attempts at ``skills``, by default at the five most practised."""
        traces, ax = _by_skill(self.trace, skills, 1), axes(ax, (7.2, 4.0))
        keys: dict[str, Any] = {
            "answered right": {"marker": "o", "linestyle": ""},
            "answered wrong": {"marker": "x", "linestyle": ""},
        }
        for number, (label, trace) in enumerate(traces):
            trace = trace.iloc[:max_attempts]
            attempt, style = np.arange(1, len(trace) + 1), line_style(number)
            ax.plot(attempt, trace["mastery"], label=label, **style)
            for marker, rows in (("o", trace["correct"] == 1), ("x", trace["correct"] == 0)):
                ax.scatter(
                    attempt[rows], trace["mastery"][rows], 30, marker=marker, color=style["color"]
                )
            if "smoothed" in trace:
                keys["in hindsight"] = {"linestyle": ":"}
                ax.plot(attempt, trace["smoothed"], color=style["color"], linestyle=":")
        if threshold is not None:
            keys[f"mastered: {threshold:g}"] = line = {"linestyle": "--", "linewidth": 0.8}
            ax.axhline(threshold, color=GREY, zorder=0, **line)
        _finish(ax, "Chance of mastery before the attempt", keys)
        self.ax_, self.figure_ = ax, ax.figure
        return self
