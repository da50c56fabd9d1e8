import matplotlib.pyplot as plt
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from sklearn_kt import BKTClassifier, SkillMerger, make_sequences
from sklearn_kt.probes import MasteryDisplay, SkillCurveDisplay, learning_curves, prediction_changes


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_curves_count_attempts_from_histories():
    skills = ["a", ("a", "b"), "b", "a", "a"]
    log = pd.DataFrame({"student": [0, 0, 0, 1, 1], "skill": skills, "correct": [0, 1, 1, 1, 0]})
    X, y = make_sequences(log)
    curves = learning_curves(DummyClassifier().fit(X, y), X[:0:-1], y[:0:-1])
    expected = [["a", 1, 1, 1], ["a", 2, 2, 0.5], ["b", 1, 1, 1], ["b", 2, 1, 1]]
    assert curves.iloc[:, :4].values.tolist() == expected
    assert_allclose(curves["predicted"], 0.6)


def test_curves_are_drawn_on_the_given_axes(mixed):
    X, y, _ = mixed
    model, ax = BKTClassifier().fit(X, y), plt.subplots()[1]
    display = SkillCurveDisplay.from_estimator(model, X, y, skills=["c"], max_attempts=4, ax=ax)
    curve = display.curves.query("skill == 'c'")[:4]
    assert_allclose(ax.lines[0].get_xydata(), curve[["attempt", "predicted"]])
    assert_allclose(ax.collections[0].get_offsets(), curve[["attempt", "observed"]])
    with pytest.raises(ValueError, match="Unknown skill 'z'"):
        display.plot(skills=["z"])


def test_mastery_is_drawn_in_the_order_of_the_answers(mixed):
    X, y, _ = mixed
    model, rows = BKTClassifier().fit(X, y), X["student"] == 3
    options = {"student": 3, "skills": ["a"], "smooth": True}
    lines = MasteryDisplay.from_estimator(model, X[::-1], y[::-1], **options).ax_.lines
    on_a = X["skill"][rows].map(lambda cell: "a" in cell).to_numpy(bool)
    alone = (X["skill"] == "a")[rows].to_numpy()
    assert on_a.sum() > alone.sum()
    assert_allclose(lines[0].get_ydata(), model.predict_mastery(X[rows].assign(skill="a"))[on_a])
    # Without ability the skills are independent, so "a" alone must give the same hindsight.
    only_a = pd.DataFrame({"student": 3, "skill": "a", "correct": y[rows][on_a]})
    assert_allclose(lines[1].get_ydata(), model.smooth_mastery(*make_sequences(only_a)), atol=1e-6)
    piped = make_pipeline(SkillMerger({"b": "a", "c": "a"}), BKTClassifier()).fit(X, y)
    assert len(MasteryDisplay.from_estimator(piped, X, y, student=3).trace) == rows.sum()
    with pytest.raises(ValueError, match="no rows of the student 'nobody'"):
        MasteryDisplay.from_estimator(model, X, y, student="nobody")


@pytest.mark.parametrize("display", [SkillCurveDisplay, MasteryDisplay])
def test_labels_stay_text(display):
    log = pd.DataFrame({"student": r"$\x$", "skill": [r"$\cost{$", "_hidden"], "correct": [0, 1]})
    X, y = make_sequences(log)
    drawn = display.from_estimator(BKTClassifier().fit(X, y), X, y)
    drawn.figure_.canvas.draw()
    labels = [text.get_text().strip() for text in drawn.ax_.get_legend().get_texts()]
    assert labels[:2] == [r"\$\cost{\$", "_hidden"]


def test_a_long_record_without_many_skills_stays_readable():
    skills = [None] * 300 + list("abcde") * 60
    X, y = make_sequences(pd.DataFrame({"student": 0, "skill": skills, "correct": [0, 1] * 300}))
    model = BKTClassifier().fit(X, y)
    lines = MasteryDisplay.from_estimator(model, X, y, threshold=None).ax_.lines
    assert {line.get_label(): len(line.get_xdata()) for line in lines} == dict.fromkeys("abcde", 50)
    changes = prediction_changes(model, X, y)
    assert len(changes.plot().data) == 100
    assert changes.plot(steps=slice(590, None)).data.index[0] == 591
