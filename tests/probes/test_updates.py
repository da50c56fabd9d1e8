import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import sklearn_kt as kt
from sklearn_kt.probes import prediction_changes, update_diagnostics


def test_changes_match_predict_proba(model, log, table, ask):
    found = prediction_changes(model, *table, student=3)
    answers = log[log["student"] == 3].sort_values("time")
    skills = found.changes.columns
    assert found.answers["skill"].tolist() == answers["skill"].tolist()
    assert skills[found.answered.argmax(1)].tolist() == answers["skill"].tolist()
    for step in (1, 8, 20):
        time = answers["time"].iloc[step - 1]
        before, after = (ask(model, answers[:n], skills, time) for n in (step - 1, step))
        assert_allclose(found.before.loc[step], before, atol=1e-5)
        assert_allclose(found.changes.loc[step], after - before, atol=1e-5)


def test_a_row_changes_the_same_in_any_company(fitted, table):
    X, y = table
    whole = update_diagnostics(fitted("dkt"), X, y).updates
    rows = np.random.default_rng(0).integers(len(X), size=300)  # with gaps and repeats
    part = update_diagnostics(fitted("dkt"), X.iloc[rows], y.iloc[rows]).updates
    assert_allclose(part, whole.iloc[rows], atol=1e-6)
    sample = update_diagnostics(fitted("dkt"), X, y, max_rows=50).updates
    assert len(sample) == 50
    assert_allclose(sample, whole.loc[sample.index], atol=1e-6)


def test_the_outcome_comes_from_y(fitted, table):
    X, y = table
    updates = update_diagnostics(fitted("bkt"), X, 1 - y).updates
    right = update_diagnostics(fitted("bkt"), X, np.ones(len(X))).updates
    assert_allclose(updates[y == 0], right[y == 0])
    assert (updates["answered skill"] < right["answered skill"])[y == 1].all()


def test_diagnostics_match_a_plain_count(fitted, table):
    X, y = table
    rows = X["student"] < 6
    students = [prediction_changes(fitted("dkt"), X, y, student) for student in range(6)]
    changes = np.vstack([s.changes for s in students])
    own = np.vstack([s.answered for s in students])
    right = np.concatenate([s.answers["correct"] for s in students])[:, None] == 1
    found = update_diagnostics(fitted("dkt"), X[rows], y[rows], tolerance=0)
    expected = [
        [np.mean(changes[right & cells] < 0) for cells in (own, ~own)],
        [np.mean(changes[~right & cells] > 0) for cells in (own, ~own)],
        [np.mean(((changes > 0) != right)[cells]) for cells in (own, ~own)],
    ]
    assert_allclose(found.wrong_way, expected)
    assert_allclose(found.waviness, [np.abs(changes).mean(), np.sqrt(np.mean(changes**2))])


def test_numbers_worked_by_hand():
    log = pd.DataFrame({"student": [1, 1, 2], "skill": ["a", "a", "b"], "correct": [1, 0, 0]})
    X, y = kt.make_sequences(log)
    model = kt.PFAClassifier("raw").fit(X, y)
    model.params_[:] = [[0, -np.log(3), -np.log(3)], [0, 1, np.log(3)]]
    found = update_diagnostics(model, X, y)  # a: 1/2 -> 1/4 -> 1/10; b: 1/2 -> 3/4
    assert_allclose(found.updates["answered skill"], [-0.25, -0.15, 0.25])
    assert_allclose(found.wrong_way, [[1, 0], [1 / 2, 0], [2 / 3, 0]])
    assert_allclose(found.waviness, [0.65 / 6, np.sqrt(0.1475 / 6)])
    assert update_diagnostics(model, X, y, tolerance=0.3).wrong_way.max(axis=None) == 0


def test_spreading_leaves_the_updates_of_pfa(fitted, table):
    spread = make_pipeline(kt.SpreadShuffler(), kt.PFAClassifier()).fit(*table)
    found, plain = (prediction_changes(m, *table, student=5) for m in (spread, fitted("pfa")))
    assert_allclose(found.changes, plain.changes, atol=1e-9)


def test_sets_and_unseen_skills(fitted):
    log = pd.DataFrame({"student": "s", "skill": [["add", "times"], "new"], "correct": [1, 0]})
    found = prediction_changes(fitted("pfa"), *kt.make_sequences(log), skills=["times", "$x$"])
    assert found.answered.tolist() == [[True, False], [False, False]]
    assert ((found.changes != 0) == found.answered).all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "has 60 students"),
        ({"student": "nobody"}, "Unknown student 'nobody'"),
        ({"student": 1, "skills": ["sums"]}, "Unknown skill 'sums'"),
    ],
)
def test_errors(fitted, table, options, message):
    with pytest.raises(ValueError, match=message):
        prediction_changes(fitted("pfa"), *table, **options)
