import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold, cross_val_score

from sklearn_kt import (
    BKTClassifier,
    BoostedKTClassifier,
    PFAClassifier,
    StudentKFold,
    Tracer,
    load,
    make_das3h,
    make_sequences,
    save,
)
from sklearn_kt.datasets import make_students
from sklearn_kt.models.boosted._boosting import Rows, _bin_edges
from sklearn_kt.models.boosted._forest import Forest
from sklearn_kt.models.boosted._linear import fit_logistic


def chances(model, X):
    return model.predict_proba(X)[:, 1]


def split(log, n_students):
    X, y = make_sequences(log)
    train = X["student"] < n_students
    return X[train], y[train], X[~train], y[~train]


@pytest.fixture(scope="module")
def log():
    """Students who also go wrong on five fixed steps, which no line can follow."""
    log = make_students(400, 5, 40, items_per_skill=6, ability=0.7, times=True, random_state=0)
    step, rng = log.groupby("student").cumcount(), np.random.default_rng(0)
    log.loc[step.isin([10, 11, 12, 25, 26]) & (rng.random(len(log)) < 0.8), "correct"] = 0
    return log


@pytest.fixture(scope="module")
def fitted(log):
    return BoostedKTClassifier(recurrent=True, max_trees=60).fit(*split(log, 200)[:2])


def test_copied_trees_predict_as_scikit_learn_s():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=(700, 2)), rng.integers(3, size=700), np.ones(700)])
    values = values.astype(np.float32)
    edges = [_bin_edges(column) for column in values.T]
    bins = np.column_stack([np.searchsorted(e, x) for e, x in zip(edges, values.T, strict=True)])
    booster = HistGradientBoostingRegressor(max_iter=10, max_depth=5, max_leaf_nodes=9)
    booster.fit(bins, 3 + values[:, 0] * values[:, 2] + np.sin(values[:, 1]))
    assert_allclose(Forest.of(booster, edges, 5).predict(values), booster.predict(bins), atol=1e-5)


def test_linear_part_is_logistic_regression():
    rng = np.random.default_rng(0)
    values, weight = rng.normal(size=(500, 3)), rng.random(500)
    y = rng.random(500) < expit(values @ [1, -2, 0] + 0.5)
    peer = LogisticRegression(C=0.25, tol=1e-10).fit(values, y, weight)
    rows = Rows(values.astype(np.float32), np.zeros(500), y, weight)
    found, _ = fit_logistic(rows, np.zeros(4), np.diag([4.0, 4, 4, 0]))
    assert_allclose(found, [*peer.coef_[0], *peer.intercept_], atol=1e-4)


def test_trees_add_what_the_linear_part_misses(log):
    X, y, new_X, new_y = split(log, 200)
    boosted, linear = (
        BoostedKTClassifier(max_trees=n, recurrent=False).fit(X, y) for n in (100, 0)
    )
    assert linear.n_trees_ == 0 < boosted.n_trees_ <= 100
    assert log_loss(new_y, chances(boosted, new_X)) < log_loss(new_y, chances(linear, new_X)) - 0.01


def test_it_is_calibrated():
    log = make_students(900, items_per_skill=20, ability=0.7, random_state=0)
    X, y, new_X, new_y = split(log, 300)
    model = BoostedKTClassifier().fit(X, y)
    found = pd.DataFrame({"predicted": chances(model, new_X), "observed": new_y})
    fifths = found.groupby(pd.qcut(found["predicted"], 5), observed=True).mean()
    assert_allclose(fifths["predicted"], fifths["observed"], atol=0.02)


@pytest.mark.parametrize(
    ("extras", "margin"), [({}, 0.003), ({"ability": 0.7, "items_per_skill": 5}, -0.01)]
)
def test_thirty_students_are_served_as_well_as_by_bkt_and_pfa(extras, margin):
    """Without the extras, BKT is the true model."""
    X, y, new_X, new_y = split(make_students(330, random_state=1, **extras), 30)
    boosted, *others = (
        log_loss(new_y, chances(model.fit(X, y), new_X))
        for model in (BoostedKTClassifier(), BKTClassifier(), PFAClassifier())
    )
    assert boosted < min(others) + margin


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True, random_state=0), StudentKFold(3)])
def test_coin_flips_cannot_be_predicted(cv):
    log = make_students(150, 5, 40, items_per_skill=200, times=True, random_state=0)
    log["correct"] = np.random.default_rng(1).integers(2, size=len(log))
    X, y = make_sequences(log.assign(hints=1 - log["correct"]), features=["hints"])
    auc = cross_val_score(BoostedKTClassifier(), X, y, cv=cv, scoring="roc_auc").mean()
    assert auc == pytest.approx(0.5, abs=0.025)


def test_trees_find_nothing_in_the_gaps_between_folds():
    """With few items, a fold's difficulties tell how its own students did."""
    log = make_students(64, 2, 300, items_per_skill=15, random_state=0)
    log["correct"] = np.random.default_rng(0).integers(2, size=len(log))
    assert BoostedKTClassifier(recurrent=False).fit(*make_sequences(log)).n_trees_ == 0


def test_extra_columns_inform_later_answers():
    rng = np.random.default_rng(0)
    log = make_students(200, random_state=0)
    log["hints"] = rng.integers(2, size=len(log)) * 3
    log["correct"] = rng.random(len(log)) < np.where(log["hints"].shift() > 0, 0.2, 0.8)
    X, y = make_sequences(log, features=["hints"])
    model = BoostedKTClassifier().fit(X[:5000], y[:5000])
    assert roc_auc_score(y[5000:], chances(model, X[5000:])) > 0.75
    assert_array_equal(chances(model, X), chances(model, X.assign(hints=7)))
    tracer = Tracer(model)
    tracer.update("s", log["skill"][0], log["correct"][0], hints=log["hints"][0])
    assert tracer.predict("s", log["skill"][1]) == pytest.approx(chances(model, X[1:2])[0])


def test_a_missing_item_or_time_predicts_like_a_usual_one(log, fitted):
    *_, X, y = split(log, 200)
    whole = chances(fitted, X)
    for blank in {"item": None}, {"item": "unseen"}, {"time": pd.NaT}:
        found = chances(fitted, X.assign(**blank))
        assert found.mean() == pytest.approx(whole.mean(), abs=0.04)
        assert roc_auc_score(y, found) > 0.7
    asked = fitted.predict_skills(X[:100]).to_numpy()[np.arange(100), X["skill"][:100]]
    assert_allclose(asked, chances(fitted, X[:100].assign(item=None)), atol=1e-6)


def test_a_history_far_longer_than_any_in_training_does_not_end_in_certainty():
    settings = {"n_skills": 3, "prior": 0.3, "learn": 0.2, "guess": 0.2, "slip": 0.2}
    model = BoostedKTClassifier().fit(*make_sequences(make_students(**settings, random_state=0)))
    X, _ = make_sequences(make_students(1, n_answers=100_000, **settings, random_state=0))
    assert 0.75 < chances(model, X).mean() < 0.86  # the truth is 0.8; unbounded inputs give 0.93


@pytest.mark.parametrize("preset", [None, make_das3h])
def test_it_and_a_preset_run_live_and_survive_saving(log, fitted, preset, tmp_path):
    model = preset().fit(*split(log, 200)[:2]) if preset else fitted
    save(model, tmp_path / "model")
    answers = log[log["student"] == 300].copy()
    answers.loc[answers.index[::7], ["skill", "item"]] = 99
    tracer, live = Tracer(load(tmp_path / "model")), []
    for row in answers.itertuples():
        live.append(tracer.predict("s", row.skill, item=row.item, time=row.time))
        tracer.update("s", row.skill, row.correct, item=row.item, time=row.time)
    assert_allclose(live, chances(model, make_sequences(answers)[0]), atol=1e-5)


def test_trees_that_lead_outside_the_features_are_not_loaded(fitted, tmp_path):
    broken = pickle.loads(pickle.dumps(fitted))
    broken.trees_["features"][0, 1] = 1000
    save(broken, tmp_path / "model")
    with pytest.raises(ValueError, match="do not fit together"):
        load(tmp_path / "model")


def test_partial_fit_learns_new_skills_and_keeps_the_old():
    log = make_students(700, 6, 40, items_per_skill=5, ability=0.7, random_state=0)
    first = log[(log["student"] < 200) & (log["skill"] < 4)]
    second = log[log["student"].between(200, 399) & (log["skill"] >= 2)]
    X, y = make_sequences(log[log["student"] >= 400])
    model = BoostedKTClassifier().fit(*make_sequences(first))
    before = chances(model, X)
    after = chances(model.partial_fit(*make_sequences(second)), X)
    new, old = (X["skill"] >= 4).to_numpy(), (X["skill"] < 2).to_numpy()
    assert log_loss(y[new], after[new]) < log_loss(y[new], before[new]) - 0.03
    assert log_loss(y[old], after[old]) < log_loss(y[old], before[old]) + 0.005
    at_once = BoostedKTClassifier().fit(*make_sequences(pd.concat([first, second])))
    assert log_loss(y, after) < log_loss(y, chances(at_once, X)) + 0.005


def test_partial_fit_on_one_answer_changes_little(log, fitted):
    *_, X, y = split(log, 200)
    model = pickle.loads(pickle.dumps(fitted)).partial_fit(X[5:6], y[5:6])
    assert np.abs(chances(model, X) - chances(fitted, X)).mean() < 0.01


def test_a_failed_partial_fit_changes_nothing(log, fitted, monkeypatch):
    *_, X, y = split(log, 350)
    before = chances(fitted, X)
    monkeypatch.setattr("sklearn_kt.models.boosted._classifier.fit_logistic", None)
    with pytest.raises(TypeError):
        fitted.partial_fit(X.assign(skill="new"), y)
    assert_array_equal(chances(fitted, X), before)


def test_max_samples_leaves_all_rows_to_the_difficulties(log, fitted):
    X, y, new_X, new_y = split(log, 200)
    model = BoostedKTClassifier(max_samples=1000).fit(X, y)
    assert model.features_.item_difficulty_.equals(fitted.features_.item_difficulty_)
    assert model.n_trees_ == 0
    assert roc_auc_score(new_y, chances(model, new_X)) > 0.7
    assert_array_equal(chances(clone(model).fit(X, y), new_X), chances(model, new_X))


@pytest.mark.parametrize(("n_students", "n_answers"), [(1, 2), (2, 1), (3, 3), (1, 5000), (6, 500)])
def test_very_few_students_or_answers(n_students, n_answers):
    log = make_students(n_students, 3, n_answers, items_per_skill=2, times=True, random_state=0)
    log.loc[:1, "correct"] = [0, 1]
    X, y = make_sequences(log)
    found = chances(BoostedKTClassifier().fit(X, y), X)
    assert ((found > 0.01) & (found < 1)).all()
    assert found.mean() == pytest.approx(y.mean(), abs=0.15 if len(y) < 10 else 0.02)
