"""Drawing a comparison."""

from typing import Any, Self

import pandas as pd

from sklearn_kt._plotting import GREY, PALETTE, axes, line_style, plain_text

TITLES = {
    "auc": "AUC",
    "skill_auc": "Skill AUC",
    "r2": "r²",
    "rmse": "RMSE",
    "log_loss": "Log-loss",
    "calibration": "Calibration",
}
_LOSSES = ("rmse", "log_loss", "calibration")
_MIN_BIN = 20


class ComparisonDisplay:
    """Scores with their intervals, from :meth:`Comparison.plot`.

    Attributes
    ----------
    ax_, figure_
        Where it was drawn.
    """

    def __init__(self, intervals: pd.DataFrame, metric: str, confidence: float) -> None:
        self.intervals = intervals
        self.metric = metric
        self.confidence = confidence

    def plot(self, *, ax: Any = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        is_loss = self.metric in _LOSSES
        table = self.intervals.sort_values("score", ascending=is_loss, kind="stable")
        ax = axes(ax, (6.4, 1.2 + 0.4 * len(table)))
        for place, (score, low, high) in enumerate(table.to_numpy()):
            colour = PALETTE[1 if place == 0 else 0]
            ax.plot([low, high], [place, place], color=colour, linewidth=2.5, alpha=0.45)
            ax.plot(score, place, "o", color=colour)
            style = {"textcoords": "offset points", "ha": "center", "fontsize": "small"}
            ax.annotate(f"{score:.3f}", (score, place), (0, 6), **style)
        ax.set_yticks(range(len(table)), [plain_text(name, 30) for name in table.index])
        ax.set_ylim(len(table) - 0.5, -0.75)
        ax.margins(x=0.08)
        ax.set_xlabel(
            f"{TITLES[self.metric]} with {100 * self.confidence:g}% interval "
            f"({'lower' if is_loss else 'higher'} is better)"
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self


class ReliabilityDisplay:
    """Observed against predicted shares, from :meth:`Comparison.plot_calibration`.

    Bins of fewer than 20 answers are left out.

    Attributes
    ----------
    ax_, figure_
        Where it was drawn.
    """

    def __init__(self, bins: pd.DataFrame) -> None:
        self.bins = bins

    def plot(self, *, ax: Any = None) -> Self:
        """Draw on ``ax``, or in a new figure."""
        ax = axes(ax, (4.8, 4.4))
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        for number, (name, bins) in enumerate(self.bins.groupby("model", sort=False)):
            shown = bins[bins["answers"] >= _MIN_BIN]
            style = {"marker": ".", "label": plain_text(name, 30), **line_style(number)}
            ax.plot(shown["predicted"], shown["observed"], **style)
        ax.set(xlabel="Predicted chance", ylabel="Share of right answers", xlim=(0, 1), ylim=(0, 1))
        ax.legend(frameon=False, fontsize="small", loc="upper left")
        self.ax_, self.figure_ = ax, ax.figure
        return self
