import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import cross_validate

from sklearn_kt import PFAClassifier, StudentKFold, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.evaluation import (
    SCORERS,
    mean_skill_auc,
    pooled_auc,
    rmse,
    skill_auc,
    squared_correlation,
)


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_weighted_metrics_equal_the_references_on_repeated_rows(seed, digits):
    rng = np.random.default_rng(seed)
    y, chance = rng.integers(2, size=200), rng.random(200).round(digits)
    weight, skills = rng.integers(3, size=200), rng.integers(3, size=200)
    rows = pd.DataFrame({"y": y, "p": chance, "skill": skills}).loc[np.repeat(range(200), weight)]
    for ours, theirs in [
        (pooled_auc, roc_auc_score(rows.y, rows.p)),
        (rmse, root_mean_squared_error(rows.y, rows.p)),
        (squared_correlation, pearsonr(rows.y, rows.p)[0] ** 2),
    ]:
        assert ours(y, chance, sample_weight=weight) == pytest.approx(theirs)
    expected = [roc_auc_score(part.y, part.p) for _, part in rows.groupby("skill")]
    assert skill_auc(y, chance, skills, sample_weight=weight).tolist() == pytest.approx(expected)


def test_an_answer_counts_for_each_of_its_skills():
    skills = ["a", ("a", "b"), "b", "b", None, None, "easy"]
    y, chance = [0, 1, 0, 0, 1, 0, 1], [0.2, 0.5, 0.5, 0.9, 0.3, 0.4, 0.9]
    areas = skill_auc(y, chance, skills)
    assert areas.index.tolist() == ["a", "b", "easy", None]
    np.testing.assert_array_equal(areas, [1, 0.25, np.nan, 0])
    assert mean_skill_auc(y, chance, skills) == pytest.approx(1.25 / 3)


def test_constants():
    assert squared_correlation([0, 1, 1], [0.1] * 3) == 0
    assert pooled_auc([0, 1, 1], [0.1] * 3) == 0.5
    assert np.isnan(pooled_auc([1, 1], [0.1, 0.2]))


@pytest.mark.parametrize(
    ("y", "chance", "message"),
    [
        ([0, 1], [[0.5, 0.5], [0.1, 0.9]], r"\[:, 1\]"),
        ([0, 1], [0.5, np.nan], "finite"),
        ([0, 1, 1], [0.5, 0.5], "y_true has 3"),
        ([0, 2], [0.5, 0.5], "0 or 1"),
    ],
)
def test_bad_input(y, chance, message):
    with pytest.raises(ValueError, match=message):
        pooled_auc(y, chance)


def test_scorers_work_in_cross_validation():
    X, y = make_sequences(make_students(40, random_state=0))
    scoring = SCORERS | {name: name for name in ("roc_auc", "neg_brier_score")}
    scores = cross_validate(PFAClassifier(), X, y, cv=StudentKFold(2), scoring=scoring)
    np.testing.assert_allclose(scores["test_auc"], scores["test_roc_auc"])
    np.testing.assert_allclose(scores["test_neg_rmse"], -np.sqrt(-scores["test_neg_brier_score"]))
    assert (scores["test_skill_auc"] > 0.55).all()
    assert (scores["test_r2"] > 0.01).all()
