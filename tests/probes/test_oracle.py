import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_kt as kt
from sklearn_kt import make_irt
from sklearn_kt.datasets import make_students
from sklearn_kt.probes import OracleSimulator, skill_influence


@pytest.mark.parametrize("correct", [True, False])
def test_predictions_match_predict_proba(model, ask, correct):
    run = OracleSimulator(model).run(["times", "add"], 4, correct)
    skills = run.predictions.columns
    for skill, n in [("times", 0), ("times", 4), ("add", 2)]:
        answers = pd.DataFrame({"skill": [skill] * n, "correct": float(correct)})
        assert_allclose(run.after(n).loc[skill], ask(model, answers, skills), atol=1e-5)
        assert_allclose(run.predictions.loc[skill].loc[n], run.after(n).loc[skill])
    influence = skill_influence(model, ["times", "add"], n_steps=4, correct=correct)
    assert_allclose(influence.matrix, run.after() - run.after(0), atol=1e-6)


def test_history_as_cell_or_log(model, log, table):
    X = table[0]
    answers = log[log["student"] == 2].sort_values("time")
    cell = X.loc[answers.index[9], "history"]
    runs = [
        OracleSimulator(model).run("add", 3, history=history).predictions
        for history in (cell, cell.to_frame(), answers[:9][::-1], None)
    ]
    assert_allclose(runs[0], runs[1], atol=1e-6)
    assert_allclose(runs[0], runs[2], atol=1e-6)
    assert not np.allclose(runs[0], runs[3], atol=1e-3)


def test_practice_continues_the_history(model):
    history = pd.DataFrame({"skill": ["add"] * 3, "correct": 1})
    resumed = OracleSimulator(model).run("add", 2, history=history)
    whole = OracleSimulator(model).run("add", 5)
    assert_allclose(resumed.states, whole.states[3:], atol=1e-5)


@pytest.mark.parametrize("name", ["pfa", "bkt"])
def test_separate_skills_have_no_spillover(fitted, name):
    run = OracleSimulator(fitted(name)).run()
    assert run.spillover == 0
    assert run.separation > 1


def test_a_pure_ability_model_spills_over_fully():
    X, y = kt.make_sequences(
        make_students(100, 4, prior=0, learn=0, guess=0.5, ability=1.5, random_state=0)
    )
    assert OracleSimulator(make_irt().fit(X, y)).run().spillover == (pytest.approx(1, abs=0.05))


def test_spillover_tells_the_students_apart():
    def simulator(**truth):
        X, y = kt.make_sequences(make_students(600, 6, 60, random_state=0, **truth))
        model = kt.DKTClassifier(32, random_state=0).fit(X, y)
        return OracleSimulator(model)

    independent, one_ability = simulator(), simulator(prior=0, learn=0, guess=0.5, ability=1.5)
    assert abs(independent.run(n_steps=10).spillover) < 0.2
    assert one_ability.run(n_steps=10).spillover > 0.8
    assert independent.run().within("predictions").separation > 1
    assert one_ability.run().within("predictions").separation < 1 < one_ability.run().separation


def test_summaries_match_plain_arithmetic(fitted):
    run = OracleSimulator(fitted("dkt")).run(["add", "times"], 6)
    a, b = (run.states.loc[skill].to_numpy() for skill in ("add", "times"))
    assert a.shape == (7, 72)
    assert run.step_distances.loc[4, "add"] == pytest.approx(np.linalg.norm(a[4] - a[3]))
    assert_allclose(run.skill_distances, np.linalg.norm(a - b, axis=1)[1:], rtol=1e-5)
    assert run.separation == pytest.approx(run.skill_distances[6] / run.skill_distances[1])
    changes = run.after() - run.after(0)
    own = changes.loc["add", "add"] + changes.loc["times", "times"]
    assert run.spillover == pytest.approx((changes.sum().sum() - own) / 8 / (own / 2), rel=1e-4)
    gains = run.curves.loc[6] - run.curves.loc[0]
    assert run.spillover == pytest.approx(
        gains["other skills"] / gains["practised skill"], rel=1e-4
    )
    top = run.influence.strongest(100)
    assert len(top) == 8
    assert top["change"].abs().is_monotonic_decreasing
    assert top["change"][0] == changes.loc[top["practised"][0], top["predicted"][0]]


def test_labels_of_the_log_or_of_the_model():
    skills = [[1, 2], [1], [2], None] * 10
    log = pd.DataFrame(
        {"student": np.arange(40) // 8, "skill": skills, "correct": [1, 0, 1, 1, 0] * 8}
    )
    X, y = kt.make_sequences(log)
    merged = OracleSimulator(make_pipeline(kt.SkillMerger(), kt.PFAClassifier()).fit(X, y))
    assert merged.run([(2, 1), "1;2", "1", None], 2).after().index.tolist() == ["1;2", 1, None]
    native = OracleSimulator(kt.PFAClassifier().fit(X, y)).run([(2, 1), None], 2)
    assert native.influence.practised.tolist() == [[True, True, False], [False, False, True]]
    assert native.spillover == 0
    native.plot()


def test_a_search_is_probed_by_its_best_model(table):
    search = GridSearchCV(kt.PFAClassifier(), {"alpha": [1, 10]}, cv=2).fit(*table)
    assert skill_influence(search).matrix.equals(skill_influence(search.best_estimator_).matrix)


def test_wrong_models():
    with pytest.raises(NotFittedError):
        OracleSimulator(kt.PFAClassifier())
    with pytest.raises(TypeError, match="Cannot probe LogisticRegression"):
        OracleSimulator(LogisticRegression())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skills": ["add", "sums"]}, "Unknown skill 'sums'"),
        ({"skills": []}, "No skill"),
        ({"n_steps": 0}, "n_steps"),
        ({"n_steps": 10**9}, "fewer skills or steps"),
        ({"correct": "no"}, "True or False"),
        ({"history": [1, 0]}, "one cell of"),
        ({"history": pd.DataFrame({"student": [1, 2], "skill": 1, "correct": 1})}, "several"),
    ],
)
def test_bad_arguments(fitted, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        OracleSimulator(fitted("pfa")).run(**options)


def test_distances_within_a_part(fitted):
    run = OracleSimulator(fitted("dkt")).run(["add", "times"], 3)
    for part, states in {"h": run.states["h"], "predictions": run.predictions}.items():
        expected = np.linalg.norm(states.iloc[3] - states.iloc[7])
        assert run.within(part).skill_distances[3] == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"one of \['predictions'\]"):
        OracleSimulator(fitted("pfa")).run().within("h")
