import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from sklearn_kt import PFAClassifier, make_sequences
from sklearn_kt.datasets import make_students
from tests.support import chances, training_log

X, y = make_sequences(training_log())
MODEL = PFAClassifier().fit(X, y)
EXPECTED = pd.Series(chances(MODEL, X))


@pytest.mark.parametrize("part", [slice(3), 2], ids=["rows", "cell"])
def test_a_pickle_carries_only_what_it_can_see(part):
    log = make_students(2000, random_state=0).astype({"skill": str})
    log.loc[2:, "skill"] = "secret"
    history = make_sequences(log)[0]["history"].iloc[part]
    stored = pickle.dumps(history)
    assert b"secret" not in stored
    assert len(stored) < 2000
    assert np.all(pickle.loads(stored) == history)


def test_memory_maps_work(tmp_path):
    joblib.dump(X, tmp_path / "X")
    assert_allclose(chances(MODEL, joblib.load(tmp_path / "X", mmap_mode="r")), EXPECTED)


def test_concat_merges_logs_with_other_labels_and_columns():
    other, _ = make_sequences(make_students(5, 9, random_state=1).iloc[::-1])
    both = pd.concat([X[::7], other, X[1::7]])
    assert both["history"].dtype == "history"
    assert_allclose(chances(MODEL, both), [*EXPECTED[::7], *chances(MODEL, other), *EXPECTED[1::7]])


def test_cells_may_be_missing():
    both = pd.concat([X[:3], pd.DataFrame({"skill": [1]})], ignore_index=True)
    assert both["history"].isna().tolist() == [False, False, False, True]
    both = pickle.loads(pickle.dumps(both))
    assert_allclose(chances(MODEL, both.dropna(subset="history")), EXPECTED[:3])
    assert X["history"].shift(1)[2] == X["history"][1]


@pytest.mark.parametrize(
    "operation",
    [
        lambda X: X.sort_values("skill"),
        lambda X: X.query("skill == 1"),
        lambda X: X.groupby("student").tail(1),
        lambda X: X.groupby("student").nth(3),
        lambda X: X.reset_index().merge(pd.DataFrame({"skill": [2, 0]})).set_index("index"),
        lambda X: X.astype({"history": object}),
        lambda X: X.astype({"history": object}).astype({"history": "history"}),
        lambda X: X.astype({"skill": "category"}),
        lambda X: X.drop_duplicates(["skill", "history"]),
        lambda X: X.loc[[5]].iloc[0].to_frame().T,
        lambda X: X.where(X["skill"] > 0).dropna(),
        copy.deepcopy,
    ],
)
def test_pandas_operations_keep_each_rows_meaning(operation):
    result = operation(X)
    assert_allclose(chances(MODEL, result), EXPECTED[result.index])


def test_a_cell_can_be_set_without_touching_the_original():
    edited = X.copy()
    edited.loc[0, "history"] = X["history"][9]
    assert edited["history"][0].n_answers == 9
    assert X["history"][0].n_answers == 0


def test_cells_are_equal_when_their_answers_are():
    log = pd.DataFrame(
        {"student": np.repeat([1, 2, 3], 3), "skill": "a", "correct": [0, 1, 0, 0, 1, 1, 1, 0, 0]}
    )
    history = make_sequences(log)[0]["history"]
    assert history.factorize()[0].tolist() == [0, 1, 2, 0, 1, 2, 0, 3, 4]


def test_an_ordinary_classifier_is_told_what_to_do():
    with pytest.raises(TypeError, match="HistoryFeatures"):
        LogisticRegression().fit(X[["history"]], y)
