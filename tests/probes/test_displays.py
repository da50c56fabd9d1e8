import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from sklearn_kt import probes


@pytest.fixture
def ax():
    return Figure().subplots()


def test_every_result_draws_on_the_given_axes(fitted, table):
    dkt, memory = fitted("dkt"), probes.MemoryProbe(fitted("dkvmn"))
    results = [
        probes.ActivationProbe(dkt),
        probes.OracleSimulator(fitted("pfa")),
        memory,
        memory.changes("$x$"),
        memory.mastery(*table, student=1),
        probes.prediction_changes(dkt, *table, student=1),
        probes.update_diagnostics(dkt, *table),
        probes.skill_influence(dkt),
        probes.order_scenarios(dkt),
    ]
    for result in results:
        ax = Figure().subplots()
        display = result.plot(ax=ax)
        assert (display.ax_, display.figure_) == (ax, ax.figure)
        assert ax.has_data()
        ax.figure.draw_without_rendering()


def test_oracle_plots_show_their_data(fitted):
    run = probes.OracleSimulator(fitted("dkt")).run(["$x$", "_half"], 5)
    first_lines = {
        "trajectories": run.embedding().loc["$x$", "t-SNE 2"],
        "distances": run.step_distances["$x$"],
        "predictions": run.after().loc["$x$"],
        "curves": run.curves["practised skill"],
    }
    for kind, expected in first_lines.items():
        ax = run.plot(kind, Figure().subplots()).ax_
        assert_allclose(ax.lines[0].get_ydata(), expected)
        if kind != "curves":
            assert [text.get_text() for text in ax.get_legend().texts[:2]] == [r"\$x\$", " _half"]
    with pytest.raises(ValueError, match="kind must be"):
        run.plot("pie")


@pytest.mark.parametrize("kind", ["trajectories", "distances", "predictions", "curves"])
def test_the_smallest_run_draws(fitted, ax, kind):
    assert probes.OracleSimulator(fitted("bkt")).run("add", 1).plot(kind, ax).ax_.lines


def test_answers_are_marked_where_they_fall(fitted, table, ax):
    found = probes.prediction_changes(fitted("pfa"), *table, student=1)
    assert_allclose(found.plot(ax).image_.get_array(), found.changes)
    right = found.answers[found.answers["correct"] == 1]
    expected = np.column_stack([found.changes.columns.get_indexer(right["skill"]), right.index - 1])
    assert_allclose(ax.collections[0].get_offsets(), expected)


def test_labels_do_not_collide_at_1500_skills(ax):
    names = [f"skill number {n}" for n in range(1500)]
    probes.HeatmapDisplay(pd.DataFrame(np.eye(1500), names, names)).plot(ax)
    ax.figure.draw_without_rendering()
    for labels in ax.get_xticklabels(), ax.get_yticklabels():
        boxes = [label.get_window_extent() for label in labels]
        assert len(boxes) > 10
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_importing_loads_no_torch_or_matplotlib():
    code = "import sys, sklearn_kt.probes; assert not {'torch', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_single_cell_shows_at_1500_skills(ax):
    values = np.zeros((3, 1501))
    values[1, 1500], values[2, 5] = -1, 2
    shown = probes.HeatmapDisplay(pd.DataFrame(values)).plot(ax).image_.get_array()
    assert shown.shape == (3, 376)
    assert (shown[1, -1], shown[2, 1], np.count_nonzero(shown)) == (-1, 2, 2)
