import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import sklearn_kt as kt
from sklearn_kt.datasets import make_students
from sklearn_kt.probes import order_scenarios, order_sensitivity


def test_scenarios_are_the_papers():
    model = kt.DKTClassifier(8, max_epochs=2, random_state=0)
    model.fit(*kt.make_sequences(make_students(40, 25, ability=1, random_state=0)))
    found = order_scenarios(model, [6, 9, 24]).predictions
    scenarios = {
        "original": ([6, 6, 9, 9, 9, 9, 24, 24, 6], [1, 1, 1, 0, 0, 0, 0, 0, 1]),
        "reordered": ([9, 9, 9, 9, 6, 6, 6, 24, 24], [1, 0, 0, 0, 1, 1, 1, 0, 0]),
    }
    for name, (skills, correct) in scenarios.items():
        log = pd.DataFrame({"student": 0, "skill": skills, "correct": correct})
        log[name] = model.predict_proba(kt.make_sequences(log)[0])[:, 1]
        expected, got = (t.sort_values("skill", kind="stable") for t in (log, found))
        assert_allclose(
            got[["skill", "correct", name]].astype(float), expected.iloc[:, 1:], atol=1e-6
        )


@pytest.mark.parametrize(("name", "moves"), [("pfa", 0), ("bkt", 0), ("dkt", 1), ("features", 1)])
def test_only_models_that_mix_skills_feel_the_order(fitted, table, name, moves):
    for found in order_scenarios(fitted(name)), order_sensitivity(fitted(name), *table):
        assert (found.mean_change > 1e-9) == moves


def test_reordering_keeps_just_the_earlier_answers(fitted, ask):
    log = pd.DataFrame({"student": 0, "skill": ["add"] * 3 + ["times"] * 3})
    log["correct"] = [1, 1, 0, 0, 1, 0]
    X, y = kt.make_sequences(log)
    found = order_sensitivity(fitted("dkt"), X, y)
    chances = found.predictions
    assert_allclose(chances["original"], fitted("dkt").predict_proba(X)[:, 1])
    assert_allclose(chances["reordered"][:4], chances["original"][:4], atol=1e-6)
    expected = ask(fitted("dkt"), log.iloc[[0, 3, 1, 4, 2]], ["times"])
    assert_allclose(chances["reordered"][5], expected, atol=1e-6)
    assert found.auc["reordered"] == roc_auc_score(y, chances["reordered"])


def test_a_pipeline_is_probed_whole(table):
    model = make_pipeline(kt.SpreadShuffler(), kt.DKTClassifier(8, max_epochs=1)).fit(*table)
    chances = order_sensitivity(model, *table, max_rows=40).predictions
    assert_allclose(chances["original"], model.predict_proba(table[0].loc[chances.index])[:, 1])


def test_scenarios_need_three_skills(fitted):
    with pytest.raises(ValueError, match="three different skills"):
        order_scenarios(fitted("pfa"), ["add", "add", "times"])
