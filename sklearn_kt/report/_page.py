"""Turn a report into HTML."""

import base64
import io
import re
import warnings
from functools import partial
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from sklearn_kt import __version__
from sklearn_kt.probes import SkillCurveDisplay
from sklearn_kt.report._questions import Chart
from sklearn_kt.sequences import code_skills, plain_label

if TYPE_CHECKING:
    from sklearn_kt.report._report import Report

_MAX_SKILLS = 2_000
_ATTEMPTS, _MIN_ANSWERS = 12, 5
_WIDTH = 5.2
# Text stays text, so that the browser's fonts draw any script.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "report", "font.size": 10.5}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render(report: "Report") -> str:
    """The page."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sklearn_kt.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(image=_image, count="{:,.0f}".format, share="{:.0%}".format)
    result, curves = report.comparison, SkillCurveDisplay(report.curves)
    return environment.get_template("report.html").render(
        report=report,
        version=__version__,
        skills=_skill_rows(report.skills.head(_MAX_SKILLS), report.curves),
        attempts=_ATTEMPTS,
        score_charts=[
            Chart("The chance that a right answer is ranked above a wrong one.", result.plot),
            Chart("A model on the diagonal is right as often as it says.", result.plot_calibration),
        ],
        curve_chart=Chart(
            "The most practised skills: answers (dots) and BKT's fit (lines). Late attempts come "
            "from those who went on, often the weaker students, so a curve may fall.",
            partial(curves.plot, max_attempts=_ATTEMPTS),
        ),
    )


def _image(chart: Chart, width: float = _WIDTH) -> str:
    """The chart as the address of an image, which keeps its labels apart from the page."""
    from matplotlib import style
    from matplotlib.figure import Figure

    drawing = io.StringIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((width, chart.height), layout="constrained")
        ax = figure.subplots()
        ax.spines[["top", "right"]].set_visible(False)
        chart.draw(ax=ax)
        figure.savefig(drawing, format="svg", metadata={"Date": None})
    svg = _NOT_XML.sub("\ufffd", drawing.getvalue()).encode(errors="replace")
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _skill_rows(skills: pd.DataFrame, curves: pd.DataFrame) -> list[dict[str, Any]]:
    """Each skill's figures, with the points of its curves in a box 100 high."""
    curves = curves[(curves["attempt"] <= _ATTEMPTS) & (curves["n"] >= _MIN_ANSWERS)]
    across = ((curves["attempt"] - 1) * 30).astype(str) + ","
    points = {
        name: across + np.round(100 - 100 * curves[name]).astype(int).astype(str)
        for name in ("observed", "predicted")
    }
    coded = code_skills(curves["skill"])
    lines = pd.DataFrame(points).groupby(coded.codes).agg(" ".join)
    by_skill = dict(zip(coded.labels[lines.index], lines.to_dict("records"), strict=True))
    return [
        {**row, "name": plain_label(skill), "lines": by_skill.get(plain_label(skill))}
        for skill, row in zip(skills.index, skills.to_dict("records"), strict=True)
    ]
