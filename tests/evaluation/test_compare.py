import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GroupShuffleSplit,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sklearn_kt import (
    PFAClassifier,
    SpreadShuffler,
    StudentKFold,
    compare,
    make_best_lr,
    make_irt,
    make_sequences,
)
from sklearn_kt.datasets import make_students
from sklearn_kt.evaluation import SCORERS, ForwardSplit, skill_auc
from sklearn_kt.evaluation._bootstrap import Predicted, Scoring
from sklearn_kt.sequences import SkillRows


class Column(ClassifierMixin, BaseEstimator):
    """Predicts what a column of X says."""

    def __init__(self, name="chance"):
        self.name = name

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[self.name], X[self.name]])


@pytest.fixture(scope="module")
def table():
    log = make_students(60, 4, 30, ability=0.5, times=True, random_state=0)
    log["skill"] = [(s, "$x^$") if s == 0 else s for s in log["skill"]]
    return make_sequences(log.sample(frac=1, random_state=0))


@pytest.fixture(scope="module")
def result(table):
    return compare([PFAClassifier(), PFAClassifier("raw")], *table, cv=3, return_estimator=True)


def test_scores_and_predictions_are_those_of_scikit_learn(table, result):
    X, y = table
    scoring = SCORERS | {"auc": "roc_auc", "neg_log_loss": "neg_log_loss"}
    del scoring["skill_auc"]
    expected = cross_validate(PFAClassifier(), X, y, cv=StudentKFold(3), scoring=scoring)
    for name in scoring:
        ours = result.scores.loc["PFA", name.removeprefix("neg_")]
        assert ours == pytest.approx(abs(expected[f"test_{name}"].mean()))
    chances = cross_val_predict(PFAClassifier(), X, y, cv=StudentKFold(3), method="predict_proba")
    np.testing.assert_allclose(result.predictions["PFA"], chances[:, 1])
    assert result.predictions.index.equals(X.index)
    assert (result.folds.groupby(X["student"]).nunique() == 1).all()
    assert [fit.counts for fit in result.estimators["PFA 2"]] == ["raw"] * 3


def test_skill_auc_counts_the_pairs_between_students_of_a_fold(table, result):
    X, y = table
    rows = X[["student", "skill"]].assign(y=y, fold=result.folds, p=result.predictions["PFA"])
    rows = rows.explode("skill")
    pairs = rows.query("y == 1").merge(rows.query("y == 0"), on=["skill", "fold"])
    pairs = pairs.query("student_x != student_y")
    expected = (np.sign(pairs["p_x"] - pairs["p_y"]) / 2 + 0.5).groupby(pairs["skill"]).mean()
    assert result.skill_auc["PFA"].to_dict() == pytest.approx(expected.to_dict())
    assert result.scores.loc["PFA", "skill_auc"] == pytest.approx(expected.mean())


def test_skill_auc_of_a_small_class_does_not_fall_with_the_size_of_the_folds():
    def scores(seed):
        X, y = make_sequences(make_students(30, 40, 50, stay=0.9, ability=1, random_state=seed))
        found = compare(PFAClassifier(), X, y, n_resamples=2)
        whole = skill_auc(y, found.predictions["PFA"], X["skill"]).mean()
        return found.scores.loc["PFA", "skill_auc"] - whole

    assert abs(np.mean([scores(seed) for seed in range(8)])) < 0.04


def test_groups_are_kept_whole(table):
    X, y = table
    school = X["student"] // 20
    for cv in 3, LeaveOneGroupOut():
        folds = compare(PFAClassifier(), X, y, cv=cv, groups=school, n_resamples=2).folds
        assert len(set(zip(folds, school, strict=True))) == folds.nunique() == 3
    with pytest.raises(ValueError, match="several groups"):
        compare(PFAClassifier(), X, y, cv=2, groups=y)


def test_presets_have_their_names(table):
    found = compare([make_irt(), make_best_lr()], *table, cv=2, n_resamples=2)
    assert list(found.select("IRT").scores.index) == ["IRT"]
    with pytest.raises(ValueError, match="Best-LR"):
        found.select("DKT")


def test_calibration_by_hand():
    outcomes = [1, 1, 1, 1, 0, 0, 0, 1]
    X, y = make_sequences(pd.DataFrame({"student": range(8), "skill": 1, "correct": outcomes}))
    X["chance"] = [0.95] * 4 + [0.1] * 4
    result = compare(Column(), X, y, cv=2, baseline=False)
    assert result.scores.loc["Column", "calibration"] == pytest.approx((0.05 + 0.15) / 2)
    np.testing.assert_allclose(result.calibration, [[0.1, 0.25, 4], [0.95, 1, 4]])


def test_the_baseline_is_at_chance_where_it_knows_nothing():
    X, y = make_sequences(make_students(10, 1, 20, random_state=0))
    scores = compare([PFAClassifier()], X, y).scores.loc["Skill average"]
    assert scores[["auc", "skill_auc", "r2"]].tolist() == [0.5, 0.5, 0]


def test_folds_with_one_outcome_have_no_auc():
    X, y = make_sequences(pd.DataFrame({"student": range(4), "skill": 1, "correct": [0, 0, 1, 1]}))
    with pytest.warns(UserWarning, match="fewer than 3 students each"):
        assert compare(PFAClassifier(), X, y, cv=4).summary()["AUC"].tolist() == ["n/a"] * 2


def test_a_resample_equals_repeating_the_students():
    rng = np.random.default_rng(0)
    students, counts = np.repeat(np.arange(12), 15), rng.integers(3, size=12)
    correct, chance, skills = rng.integers(2, size=180), rng.random(180).round(1), students * 0
    skills = pd.Series(skills + rng.integers(3, size=180))

    def scoring(rows):
        members = SkillRows.of(skills[rows])
        return Scoring(
            Predicted(correct[rows], students[rows], students[rows] % 2, members), chance[rows]
        )

    weighted = scoring(np.arange(180))._measure(counts[:, None].astype(float))[:, 0]
    np.testing.assert_allclose(
        weighted, scoring(np.repeat(np.arange(180), counts[students])).scores()
    )


def test_intervals_cover_the_truth_although_a_students_answers_are_alike():
    def draw(n_students, seed):
        rng = np.random.default_rng(seed)
        student = np.repeat(np.arange(n_students), 20)
        seen, hidden = rng.normal(size=(2, n_students))[:, student]
        easiness = rng.normal(size=len(student))
        y = (rng.logistic(size=len(student)) < seen + 2 * hidden + easiness).astype(int)
        X, y = make_sequences(pd.DataFrame({"student": student, "skill": 0, "correct": y}))
        return X.assign(chance=0.5 + np.tanh(seen + easiness) / 2), y

    X, y = draw(20_000, 0)
    truth = roc_auc_score(y, X["chance"])
    found = pd.concat(
        compare(Column(), *draw(60, seed), cv=2, baseline=False, n_resamples=64).intervals()
        for seed in range(1, 81)
    )
    assert ((found["low"] < truth) & (truth < found["high"])).mean() >= 0.88
    assert (found["high"] - found["score"]).mean() == pytest.approx(
        2 * found["score"].std(), rel=0.25
    )


def test_differences_are_paired(result):
    gaps, scores = result.differences(reference="PFA"), result.intervals()
    assert gaps.loc["PFA"].tolist() == [0, 0, 0]
    assert gaps.loc["Skill average", "high"] < 0
    widths = [(table["high"] - table["low"])["PFA 2"] for table in (gaps, scores)]
    assert widths[0] < widths[1] / 2
    assert result.differences("rmse").loc["Skill average", "low"] > 0


def test_jobs_and_threads_change_nothing(table, result, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    again = compare([PFAClassifier()], *table, cv=3, n_jobs=2)
    pd.testing.assert_frame_equal(
        again.resamples, result.select(["Skill average", "PFA"]).resamples
    )


def test_other_splits_score_the_tested_rows_only(table):
    X, y = table
    forward = compare([PFAClassifier()], X, y, cv=ForwardSplit(2))
    assert X["time"].iloc[forward.positions].min() > X["time"].quantile(0.33)
    assert forward.predictions.index.equals(X.index[forward.positions])
    model = make_pipeline(SpreadShuffler(), PFAClassifier())
    held = compare(model, X, y, cv=GroupShuffleSplit(1, test_size=10, random_state=0))
    assert (held.n_students, held.best) == (10, "SpreadShuffler + PFA")


def test_plots_and_table(table):
    result = compare({"_$a^$": PFAClassifier()}, *table, cv=2)
    scores, curves = result.plot("rmse"), result.plot_calibration()
    scores.figure_.canvas.draw()
    curves.figure_.canvas.draw()
    assert scores.ax_.get_yticklabels()[1].get_text() == "Skill average"
    assert len(curves.ax_.get_legend().get_texts()) == 2
    assert (
        str(result).splitlines()[1].startswith(f"_$a^$          {result.scores['auc'].max():.3f}")
    )
    plt.close("all")


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([], {}, "no model"),
        ([PFAClassifier], {}, "instances"),
        ([SVC()], {}, "predict_proba"),
        ({"Skill average": PFAClassifier()}, {}, "baseline"),
        (PFAClassifier(), {"cv": 61}, "61 folds of 60"),
        (PFAClassifier(), {"cv": [([0, 1, 2], [2, 3])]}, "training rows"),
        (PFAClassifier(), {"cv": iter([])}, "no folds"),
        (PFAClassifier(), {"confidence": 95}, "confidence"),
        (Column("student"), {}, "outside 0 to 1"),
    ],
)
def test_bad_arguments(table, models, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        compare(models, *table, **options)


def test_unknown_metric_or_reference(result):
    with pytest.raises(ValueError, match="skill_auc"):
        result.intervals("accuracy")
    with pytest.raises(ValueError, match="PFA 2"):
        result.differences(reference="DKT")
