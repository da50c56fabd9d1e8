"""The values of the history features, against plain references."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import minimize_scalar

from sklearn_kt import HistoryFeatures, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.sequences import make_batch

answers = st.lists(
    st.tuples(
        st.integers(0, 1),
        st.sampled_from([("a",), ("b",), ("c",), ("a", "b")]),
        st.integers(0, 3),
        st.integers(0, 1),
        st.sampled_from([1, 5, 10, 100]),
        st.sampled_from([0.0, 2.0, np.nan]),
    ),
    min_size=2,
    max_size=25,
)


def as_log(rows):
    log = pd.DataFrame(rows, columns=["student", "skill", "item", "correct", "time", "hints"])
    return log.assign(time=log["time"].cumsum())


def framed(X, y, **settings):
    features = HistoryFeatures(**settings).fit(X, y)
    values = features.transform(X)
    values = values.toarray() if sparse.issparse(values) else values
    return pd.DataFrame(values, X.index, features.get_feature_names_out())


def reference(earlier, row, step, long):
    """Features of some of a student's earlier answers, the slow way."""
    outcomes, n = earlier["correct"].tolist(), len(earlier)
    signs = [0, 0, 0] + [2 * outcome - 1 for outcome in outcomes]
    found = {
        "attempts": np.log1p(n),
        "wins": np.log1p(sum(outcomes)),
        "failures": np.log1p(n - sum(outcomes)),
        "rate": (sum(outcomes) + 1) / (n + 2),
        "last": signs[-1],
        "lag": np.log(step - earlier["step"].iloc[-1]) if n else -1,
        "gap": np.log1p(row.time - earlier["time"].iloc[-1]) if n else -1,
    }
    if long:
        streak = next((k for k in range(n) if outcomes[-1 - k] != outcomes[-1]), n)
        found |= {"second_last": signs[-2], "third_last": signs[-3]}
        found["streak"] = signs[-1] * np.log1p(streak)
        found["mean_3"] = sum(0.2 * 0.8**age * sign for age, sign in enumerate(signs[::-1]))
        for seconds in (10, 60):
            recent = earlier["correct"][row.time - earlier["time"] < seconds]
            found[f"attempts_{seconds}s"] = np.log1p(len(recent))
            found[f"wins_{seconds}s"] = np.log1p(recent.sum())
    return pd.Series(found)


@given(answers)
def test_counts_lags_and_windows_match_a_slow_reference(rows):
    log = as_log(rows)
    log["step"] = log.groupby("student").cumcount()
    found = framed(*make_sequences(log), windows=[60, "10s"])
    for row in log.tail(2).itertuples():
        earlier = log[(log["student"] == row.student) & (log["step"] < row.step)]
        on_skills = [earlier.loc[[s in cell for cell in earlier["skill"]]] for s in row.skill]
        expected = {
            "student_": reference(earlier, row, row.step, True).drop("lag"),
            "skill_": sum(reference(on, row, row.step, True) for on in on_skills) / len(on_skills),
            "item_": reference(earlier[earlier["item"] == row.item], row, row.step, False),
        }
        for scope, values in expected.items():
            assert_allclose(found.loc[row.Index, scope + values.index], values, atol=1e-5)


@given(answers, st.sampled_from(["full", "best-lr", "das3h", "irt"]))
def test_one_answer_at_a_time_gives_the_same_features(rows, design):
    X, y = make_sequences(as_log(rows).assign(student=0), features=["hints"])
    features = HistoryFeatures(design, windows=[10, 60]).fit(X, y)
    batch = make_batch(X, features.vocabulary_)[0]
    recurrence = features._recurrence()
    scan, state, live = recurrence.bind(batch.questions), recurrence.start(), []
    for step in range(len(X)):
        answer, query = slice(step, step + 1), slice(step, step + 1)
        starts = np.array([0, len(batch.answered[answer])])
        one = batch._gather(starts, answer, np.array([0, 1]), query)
        values, state = scan(replace(one, step=np.zeros(1, np.int32)), state)
        live.append(sparse.csr_array(values).toarray())
    assert_array_equal(np.vstack(live), sparse.csr_array(features.transform(X)).toarray())


def test_one_hot_designs_by_hand():
    log = pd.DataFrame(
        {
            "student": 1,
            "skill": ["a", "a", ("a", "b")],
            "item": ["x", "y", "x"],
            "time": [0, 100, 105],
            "correct": [1, 0, 1],
        }
    )
    X, y = make_sequences(log)
    shared = {"skill='a'": 1, "skill='b'": 1, "item='x'": 1}
    shared |= {"skill='a':attempts": np.log(3), "skill='a':wins": np.log(2)}
    totals = {"student_attempts": np.log(3), "student_wins": np.log(2)}
    totals |= {"item_attempts": np.log(2), "item_wins": np.log(2)}
    last = framed(X, y, design="best-lr").iloc[-1]
    assert last[last != 0].to_dict() == pytest.approx(shared | totals)
    last = framed(X, y, design="das3h", windows=["10s"]).iloc[-1].drop("ability")
    recent = {"skill='a':attempts_10s": np.log(2)}
    assert last[last != 0].to_dict() == pytest.approx(shared | recent)


def test_extra_columns_come_from_earlier_answers_only():
    log = pd.DataFrame({"student": 1, "skill": "a", "correct": [0, 1, 1, 0]})
    log = log.assign(hints=[3, np.nan, 0, 99], teacher="text is not a number")
    found = framed(*make_sequences(log, features=["hints", "teacher"]))
    usual = np.log(4) / 2
    assert_allclose(found["student_last(hints)"], [usual, np.log(4), np.log(4), 0], atol=1e-6)
    assert found["skill_mean(hints)"][3] == pytest.approx((np.log(4) + usual) / 3)
    assert not found.columns.str.contains("teacher").any()


def test_difficulty_and_ability_recover_a_rasch_model():
    rng = np.random.default_rng(0)
    ability, difficulty = rng.normal(0, 0.8, 600), rng.normal(0, 0.8, 60)
    log = pd.DataFrame({"student": np.arange(600).repeat(60), "item": np.tile(range(60), 600)})
    # Able students get the hard items, which makes those items' plain means misleading.
    log = log[(ability[log["student"]] * difficulty[log["item"]] > 0) | (rng.random(36000) < 0.4)]
    odds = np.exp(ability[log["student"]] - difficulty[log["item"]])
    X, y = make_sequences(log.assign(skill=0, correct=rng.random(len(log)) < odds / (1 + odds)))
    found = HistoryFeatures().fit(X, y).item_difficulty_
    assert np.std(found - difficulty) < 0.15

    values = framed(X, y, design="irt")
    for student in range(5):
        past, right = values[X["student"] == student], y[X["student"] == student][:-1]
        hard = past["difficulty"][:-1]
        best = minimize_scalar(
            lambda a, d=hard, r=right: (np.logaddexp(0, a - d) - r * (a - d)).sum() + 0.75 * a * a
        )
        assert past["ability"].iloc[-1] == pytest.approx(best.x, abs=0.1)


def test_what_if_times_do_not_disturb_other_rows():
    X, y = make_sequences(make_students(3, 2, 40, times=True, random_state=0))
    features = HistoryFeatures().fit(X, y)
    later = X.assign(time=X["time"] + pd.Timedelta("3D"))
    both = features.transform(pd.concat([later, X]))
    assert_array_equal(both, np.vstack([features.transform(later), features.transform(X)]))


def test_missing_and_unseen_inputs_give_ordinary_values():
    X, y = make_sequences(make_students(30, items_per_skill=3, times=True, random_state=0))
    features = HistoryFeatures().set_output(transform="pandas").fit(X, y)
    found = features.transform(X.assign(time=pd.NaT, item=None, skill="new"))
    assert np.isfinite(found).all(axis=None)
    assert (found[["skill_difficulty", "item_difficulty", "item_attempts"]] == 0).all(axis=None)
    usual = features.transform(X)["student_gap"][found["student_attempts"] > 0].median()
    assert_allclose(found["student_gap"][found["student_attempts"] > 0], usual, rtol=1e-3)


def test_columns_follow_what_the_log_has():
    log = make_students(5, random_state=0)
    plain = framed(*make_sequences(log))
    assert not plain.columns.str.contains("item|gap|1h").any()
    assert framed(*make_sequences(log.assign(time=0, item=None))).equals(plain)


def test_state_follows_the_student_and_not_the_vocabulary():
    log = make_students(2, 5, [100_000, 11], random_state=0)
    log = log.assign(item=np.arange(len(log)), time=np.arange(len(log)) * 3600)
    X, y = make_sequences(log)
    features = HistoryFeatures(windows=["1D"]).fit(X, y)
    batch, recurrence = make_batch(X, features.vocabulary_)[0], features._recurrence()
    scan = recurrence.bind(batch.questions)
    long, short = (scan(batch.part(n, n + 1), recurrence.start())[1] for n in range(2))
    assert len(short) < 300
    assert len(long) < 6 * 100_000 + 300  # items, and only the last day's events


@pytest.mark.parametrize("window", ["soon", 0, -5, None, np.inf, "3600"])
def test_bad_windows_are_named(window):
    X, y = make_sequences(make_students(5, random_state=0))
    with pytest.raises(ValueError, match="windows must be positive spans"):
        HistoryFeatures(windows=[window]).fit(X, y)
