"""Drawing. Each display holds labelled data, and knows nothing about models."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_kt._plotting import GREY, PALETTE, axes, line_style, plain_text

_MAX_NAMED_LINES = 7
_MAX_CELLS = 400
_MAX_TICKS = 30
_OUTCOME_STYLES = {
    "right": {"color": PALETTE[0], "marker": "o"},
    "wrong": {"color": PALETTE[4], "marker": "X"},
}


@dataclass(eq=False, repr=False)
class _Display:
    data: pd.DataFrame
    _: KW_ONLY
    title: str = ""
    label: str = ""

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure, and keep them as ``ax_`` and ``figure_``."""
        self.ax_ = axes(ax, self._size())
        self.figure_ = self.ax_.figure
        self.ax_.set_title(self.title, loc="left", fontsize="medium")
        self._draw(self.ax_)
        return self

    def _size(self) -> tuple[float, float]:
        return 6.4, 4.0

    def _draw(self, ax: Any) -> None:
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class HeatmapDisplay(_Display):
    """A table as colours, with its first row at the bottom.

    Past 400 rows or columns, neighbouring cells show the largest among them, so that no single
    one is lost between pixels.

    Parameters
    ----------
    data : DataFrame
        The values. The names of its index and columns label the axes.
    title, label : str
        The title, and the name of the colour scale.
    limits : (float, float), optional
        The ends of a one-sided scale. By default the scale is centred on 0.
    marks : DataFrame, optional
        The ``row``, ``column`` (both positions) and ``outcome`` of answers to mark.
    """

    limits: tuple[float, float] | None = None
    marks: pd.DataFrame | None = None

    def _size(self) -> tuple[float, float]:
        return 8.0, float(np.clip(2.5 + 0.14 * len(self.data), 3.2, 6.5))

    def _draw(self, ax: Any) -> None:
        values = self.data.to_numpy()
        sizes = np.abs(values[values != 0])
        # A few extreme cells must not wash out a large map.
        end = np.quantile(sizes, 0.995 if sizes.size > 500 else 1) if sizes.size else 1
        low, high = self.limits or (-end, end)
        colours = "cividis" if self.limits else "RdBu_r"
        shown, (height, width) = _pooled(values)
        self.image_ = ax.imshow(
            shown,
            colours,
            vmin=low,
            vmax=high,
            aspect="auto",
            interpolation="nearest",
            origin="lower",
            extent=(-0.5, width - 0.5, -0.5, height - 0.5),
        )
        ax.set(xlim=(-0.5, values.shape[1] - 0.5), ylim=(-0.5, len(values) - 0.5))
        extend = "both" if values.min() < low or values.max() > high else "neither"
        ax.figure.colorbar(self.image_, ax=ax, label=self.label, extend=extend)
        _name_ticks(ax.xaxis, self.data.columns)
        _name_ticks(ax.yaxis, self.data.index)
        if self.marks is not None and len(self.marks):
            size = np.clip(900 / len(values), 5, 30)
            for outcome, marks in self.marks.groupby("outcome"):
                style = {**_OUTCOME_STYLES[outcome], "edgecolors": "black", "linewidths": 0.5}
                ax.scatter(marks["column"], marks["row"], size, label=outcome, **style)
            ax.set_title(self.title + "\n", loc="left", fontsize="medium")  # room for the legend
            place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
            ax.legend(ncols=2, frameon=False, fontsize="small", handletextpad=0, **place)


class EmbeddingDisplay(_Display):
    """Points in a plane: by skill and outcome, or a path for each skill.

    Parameters
    ----------
    data : DataFrame
        Two columns. The index has the level ``skill``, and ``outcome`` or ``step``.
    title : str
        The title.
    """

    def _size(self) -> tuple[float, float]:
        return 6.4, 5.2

    def _draw(self, ax: Any) -> None:
        ax.set(xticks=[], yticks=[], xlabel=self.data.columns[0], ylabel=self.data.columns[1])
        if "outcome" in self.data.index.names:
            self._draw_points(ax)
        else:
            self._draw_paths(ax)
        _legend(ax)

    def _draw_points(self, ax: Any) -> None:
        size = np.clip(6000 / len(self.data), 5, 30)
        for outcome, points in self.data.groupby(level="outcome"):
            style = _OUTCOME_STYLES[outcome]
            ax.scatter(*points.to_numpy().T, size, label=outcome, linewidths=0, **style)
        names = [plain_text(skill, 12) for skill in self.data.index.get_level_values("skill")]
        points = self.data.to_numpy()
        # Name a point only where the name has room, reckoned in shares of the axes.
        places = (points - points.min(0)) / (np.ptp(points, axis=0) + 1e-9)
        room = np.array([0.016 * max(map(len, names)) + 0.01, 0.035]) * (1 + len(points) // 1000)
        named: list[int] = []
        for point in np.argsort(list(map(len, names)), kind="stable"):
            if (np.abs(places[named] - places[point]) > room).any(1).all():
                named.append(point)
                ax.annotate(names[point], points[point], (2, 2), textcoords="offset points", size=7)

    def _draw_paths(self, ax: Any) -> None:
        n_steps = self.data.index.get_level_values("step").nunique()
        paths = self.data.to_numpy().reshape(-1, n_steps, 2)
        skills = self.data.index.get_level_values("skill")[::n_steps]
        for path, style in zip(paths, _line_styles(skills), strict=True):
            ax.plot(*path.T, marker=".", markersize=3, **style)
        ax.scatter(*paths[:, 0].T, 40, "white", edgecolors="black", zorder=3, label="first")
        ax.scatter(*paths[:, -1].T, 60, "black", marker="*", zorder=3, label="last")


@dataclass(eq=False, repr=False, kw_only=True)
class CurvesDisplay(_Display):
    """A line for each column of a table.

    Parameters
    ----------
    data : DataFrame
        The values, by step or by skill. Many columns are drawn thin and unnamed.
    title, label : str
        The title, and the name of the values.
    summary : Series, optional
        One more line, drawn bold.
    limits : (float, float), optional
        The range of the values' axis.
    points : bool
        Draw points in place of lines, for an index without an order.
    log : bool
        Use a logarithmic scale above 0.01.
    """

    summary: pd.Series | None = None
    limits: tuple[float, float | None] | None = None
    points: bool = False
    log: bool = False

    def _draw(self, ax: Any) -> None:
        index = self.data.index
        at = np.arange(len(index)) if self.points else index
        styles = _line_styles(self.data.columns)
        for number, (values, style) in enumerate(zip(self.data.values.T, styles, strict=True)):
            if self.points:
                size = np.clip(50 / len(index) ** 0.5, 2, 7)
                style.update(linestyle="", marker="os^vD<>"[number % 7], markersize=size)
            ax.plot(at, values, **style)
        if self.summary is not None:
            ax.plot(self.summary, "k--", linewidth=2, label=self.summary.name)
        if self.log:
            ax.set_yscale("symlog", linthresh=0.01, linscale=0.3)
            ax.margins(y=0.1)
        ax.set(xlabel=index.name, ylabel=self.label, ylim=self.limits)
        if self.points:
            _name_ticks(ax.xaxis, index)
        else:
            ax.xaxis.get_major_locator().set_params(integer=True)
        _legend(ax)


class BarsDisplay(_Display):
    """Shares as bars: a group for each row of a table, and a bar for each column.

    Parameters
    ----------
    data : DataFrame
        Values from 0 to 1.
    title, label : str
        The title, and the name of the values.
    """

    def _draw(self, ax: Any) -> None:
        at, width = np.arange(len(self.data)), 0.8 / self.data.shape[1]
        for number, (name, values) in enumerate(self.data.items()):
            shift = (number + 0.5) * width - 0.4
            bars = ax.bar(at + shift, values, width, color=PALETTE[number], label=name)
            ax.bar_label(bars, fmt=_percent, fontsize="small")
        ax.set_xticks(at, self.data.index)
        ax.margins(y=0.2)
        ax.set(ylabel=self.label, ylim=(0, None))
        ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        _legend(ax)


class PairsDisplay(_Display):
    """One column of a table against another, with the line on which they are equal.

    Parameters
    ----------
    data : DataFrame
        Two columns of values from 0 to 1.
    title, label : str
        The title, and the name of the values.
    """

    def _size(self) -> tuple[float, float]:
        return 5.2, 4.8

    def _draw(self, ax: Any) -> None:
        size, alpha = (30, 0.9) if len(self.data) < 100 else (8, 0.4)
        ax.axline((0, 0), slope=1, color=GREY, linewidth=1)
        ax.scatter(*self.data.to_numpy().T, size, PALETTE[0], alpha=alpha, linewidths=0)
        x, y = (f"{self.label}, {name}" for name in self.data.columns)
        ax.set(xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def _pooled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value farthest from 0 in each block of cells, and the shape that the blocks cover."""
    block = -(-np.array(values.shape) // _MAX_CELLS)
    high = low = values
    for axis, size in enumerate(block):
        begins = np.arange(0, values.shape[axis], size)
        high, low = np.maximum.reduceat(high, begins, axis), np.minimum.reduceat(low, begins, axis)
    return np.where(high >= -low, high, low), block * high.shape


def _percent(share: float) -> str:
    return f"{100 * share:.1g}%" if 0 < share < 0.001 else f"{share:.1%}"


def _line_styles(names: Any) -> list[dict[str, Any]]:
    if len(names) > _MAX_NAMED_LINES:
        labels = [f"each of {len(names):,} skills"] + [None] * (len(names) - 1)
        return [{"color": PALETTE[0], "linewidth": 0.7, "alpha": 0.5, "label": x} for x in labels]
    return [{**line_style(n), "label": plain_text(name, 30)} for n, name in enumerate(names)]


def _legend(ax: Any) -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="best", fontsize="small", framealpha=0.7, edgecolor="none")


def _name_ticks(axis: Any, index: pd.Index) -> None:
    """Name as many evenly spaced positions as there is room for."""
    box, across = axis.axes.bbox, axis.axis_name == "x"
    inches = (box.width if across else box.height) / axis.figure.dpi
    at = np.arange(0, len(index), -(-len(index) // int(np.clip(5.5 * inches, 2, _MAX_TICKS))))
    labels = [plain_text(label, 16 if across else 22) for label in index[at]]
    turned = across and max(map(len, labels)) * len(at) > 11 * inches
    axis.set_ticks(at, labels, fontsize=8, rotation=90 * turned)
    axis.set_label_text(index.name)
