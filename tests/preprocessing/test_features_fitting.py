"""What the history features learn, and from which answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_kt import HistoryFeatures, StudentKFold, make_sequences
from sklearn_kt.datasets import make_students


@pytest.fixture(scope="module")
def log():
    return make_students(80, 4, 30, items_per_skill=5, ability=0.7, times=True, random_state=0)


def test_a_student_is_described_without_their_own_targets(log):
    X, y = make_sequences(log)
    own = (X["student"] == 3).to_numpy()
    before = HistoryFeatures().fit_transform(X, y)
    after = HistoryFeatures().fit_transform(X, y.where(~own, 1 - y))
    assert_array_equal(before[own], after[own])
    assert (before[~own] != after[~own]).any()


def test_a_lone_student_is_described_without_the_row_s_own_target():
    X, y = make_sequences(make_students(1, 2, 100, items_per_skill=3, random_state=0))
    before = HistoryFeatures().fit_transform(X, y)
    after = HistoryFeatures().fit_transform(X, y.where(y.index != 50, 1 - y))
    assert_array_equal(before[50], after[50])
    assert before[:, 0].std() > 0.1


def test_difficulty_ignores_the_answers_in_histories(log):
    kept = np.arange(len(log)) % 2 == 1
    flipped = log.assign(correct=log["correct"].where(kept, 1 - log["correct"]))
    first, second = (
        HistoryFeatures().fit(X[kept], y[kept]) for X, y in map(make_sequences, [log, flipped])
    )
    assert first.item_difficulty_.equals(second.item_difficulty_)
    assert first.skill_difficulty_.equals(second.skill_difficulty_)


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True, random_state=0), StudentKFold(3)])
def test_coin_flips_cannot_be_predicted(cv):
    log = make_students(150, 5, 40, items_per_skill=200, times=True, random_state=0)
    log["correct"] = np.random.default_rng(1).integers(2, size=len(log))
    X, y = make_sequences(log.assign(hints=1 - log["correct"]), features=["hints"])
    model = make_pipeline(HistoryFeatures(), HistGradientBoostingClassifier(max_iter=20))
    assert cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean() == pytest.approx(
        0.5, abs=0.025
    )


@pytest.mark.parametrize("design", ["full", "best-lr", "das3h"])
def test_rows_may_come_in_any_order(log, design):
    X, y = make_sequences(log)
    rows = np.random.default_rng(0).permutation(len(X))
    features = HistoryFeatures(design)
    assert (
        abs(
            features.fit_transform(X, y)[rows] - features.fit_transform(X.iloc[rows], y[rows])
        ).max()
        == 0
    )
    assert abs(features.transform(X)[rows[:50]] - features.transform(X.iloc[rows[:50]])).max() == 0


def test_weights_count_like_repeated_rows(log):
    X, y = make_sequences(log)
    weight = np.random.default_rng(0).integers(3, size=len(X))
    rows = np.arange(len(X)).repeat(weight)
    weighted, repeated = HistoryFeatures(), HistoryFeatures().fit(X.iloc[rows], y.iloc[rows])
    assert len(weighted.fit_transform(X, y, weight)) == len(X)
    assert_allclose(weighted.item_difficulty_, repeated.item_difficulty_, atol=1e-5)


def test_partial_fit_comes_close_to_one_fit_and_takes_new_labels():
    log = make_students(600, 4, 40, items_per_skill=5, ability=0.7, random_state=0)
    early = (log["student"] < 400) & (log["skill"] > 0)
    log = log[early | (log["student"] >= 400)]
    X, y = make_sequences(log)
    early = X["student"] < 400
    whole = HistoryFeatures().fit(X, y)
    steps = HistoryFeatures().partial_fit(X[early], y[early]).partial_fit(X[~early], y[~early])
    assert steps.skill_difficulty_.index.tolist() == [1, 2, 3, 0]
    assert np.abs(whole.transform(X) - steps.transform(X))[:, 0].mean() < 0.05


def test_partial_fit_keeps_the_columns_of_a_sparse_design(log):
    X, y = make_sequences(log)
    features = HistoryFeatures("das3h").fit(X[X["skill"] > 0], y[X["skill"] > 0])
    names = features.get_feature_names_out()
    assert features.partial_fit(X, y).transform(X).shape == (len(X), len(names))


def test_pandas_output_keeps_the_index(log):
    X, y = make_sequences(log.set_axis(pd.RangeIndex(len(log))[::-1]))
    found = HistoryFeatures().set_output(transform="pandas").fit_transform(X, y)
    assert found.index.equals(X.index)
    assert found.columns.is_unique


def test_a_plain_log_and_missing_targets_are_refused(log):
    with pytest.raises(ValueError, match="make_sequences"):
        HistoryFeatures().fit(log, log["correct"])
    with pytest.raises(ValueError, match="requires y"):
        HistoryFeatures().fit_transform(make_sequences(log)[0])
