"""The contract, checked on every model."""

import pickle
import random
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from sklearn_kt import SpreadShuffler, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.sequences import AnswerLog, HistoryArray
from tests.support import DEFAULTS, MODELS, VARIANTS, chances, logs, small, training_log

ALL = MODELS | VARIANTS
X, y = make_sequences(training_log())
every_model = pytest.mark.parametrize("name", MODELS)
every_variant = pytest.mark.parametrize("name", ALL)


@cache
def fitted(name):
    return clone(ALL[name]).fit(X, y)


def seeded_default(name):
    model = clone(DEFAULTS[name])
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def predictions(name, log):
    return chances(fitted(name), make_sequences(log)[0])


@every_variant
@given(logs(), st.data())
def test_flipping_an_answer_changes_no_prediction_at_or_before_it(name, log, data):
    row = data.draw(st.integers(0, len(log) - 1))
    flipped = log.assign(correct=log["correct"] ^ (log.index == row))
    blind = (log.index <= row) | (log["student"] != log["student"][row])
    assert_allclose(predictions(name, flipped)[blind], predictions(name, log)[blind], atol=1e-6)


@every_variant
@given(logs(), st.data())
def test_any_rows_in_any_order_predict_the_same(name, log, data):
    rows = data.draw(st.lists(st.integers(0, len(log) - 1), min_size=1, max_size=30))
    table = make_sequences(log)[0]
    whole = chances(fitted(name), table)
    assert ((whole > 0) & (whole < 1)).all()
    assert_allclose(chances(fitted(name), table.iloc[rows]), whole[rows], atol=1e-6)
    shipped = pickle.loads(pickle.dumps(table.iloc[rows]))
    assert_allclose(chances(fitted(name), shipped), whole[rows], atol=1e-6)


@every_variant
@given(logs())
def test_students_do_not_affect_each_other(name, log):
    own = (log["student"] == log["student"][0]).to_numpy()
    assert_allclose(predictions(name, log[own]), predictions(name, log)[own], atol=1e-6)


@pytest.mark.parametrize("name", ["BKTClassifier", "PFAClassifier"])
@given(logs())
def test_spreading_leaves_models_of_separate_skills_unchanged(name, log):
    table = make_sequences(log)[0]
    spread = SpreadShuffler().fit_transform(table)
    assert_allclose(chances(fitted(name), spread), chances(fitted(name), table), atol=1e-9)


@every_variant
def test_history_matters(name):
    log = training_log(seed=1)
    right, wrong = (predictions(name, log.assign(correct=c)) for c in (1, 0))
    assert np.abs(right - wrong).max() > 1e-3  # so the properties above could fail


@every_variant
def test_clone_and_pickle_round_trip(name):
    expected = chances(fitted(name), X)
    assert_array_equal(chances(pickle.loads(pickle.dumps(fitted(name))), X), expected)
    assert_array_equal(chances(clone(fitted(name)).fit(X, y), X), expected)


@every_model
def test_a_fit_keeps_no_student(name):
    named = X.assign(student="private-" + X["student"].astype(str))
    stored = pickle.dumps(clone(MODELS[name]).fit(named, y))
    for trace in (b"private-", b"AnswerLog", b"_batch", b"Minibatches"):
        assert trace not in stored


@every_model
@pytest.mark.parametrize("seed", [None, 0])
def test_global_random_state_is_untouched(name, seed):
    def state():
        numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
        return random.getstate(), numpy_state, torch.get_rng_state().tolist()

    model = clone(MODELS[name])
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    before, threads = state(), torch.get_num_threads()
    model.fit(X, y).predict(X)
    assert state() == before
    assert torch.get_num_threads() == threads


@every_model
def test_the_number_of_threads_changes_nothing(name, monkeypatch):
    table, outcomes = make_sequences(make_students(300, 5, 40, random_state=0))
    results = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(chances(clone(MODELS[name]).fit(table, outcomes), table))
    assert_allclose(*results, atol=1e-6)


@every_variant
def test_answers_past_the_training_rows_teach_nothing(name):
    log = training_log()
    early = (log.groupby("student").cumcount() < 8).to_numpy()
    other = log.copy()
    other.loc[~early, "correct"] = 1
    other.loc[~early, ["skill", "item"]] = 99
    first, second = (
        clone(ALL[name]).fit(table[early], outcomes[early])
        for table, outcomes in map(make_sequences, (log, other))
    )
    assert_array_equal(chances(first, X), chances(second, X))


@every_model
def test_targets_come_from_y_and_not_from_the_histories(name):
    log = make_students(150, 2, 20, guess=0.9, slip=0.1, random_state=0)
    table, _ = make_sequences(log)
    rare = np.random.default_rng(0).random(len(table)) < 0.2
    assert chances(seeded_default(name).fit(table, rare), table).mean() == pytest.approx(
        0.2, abs=0.06
    )


@every_model
def test_skills_met_only_in_histories_are_not_learned(name):
    rows = X["skill"] != 3
    assert clone(MODELS[name]).fit(X[rows], y[rows]).skills_.tolist() == [0, 1, 2]


@every_model
def test_weights_count(name):
    weighted = seeded_default(name).fit(X, y, sample_weight=np.where(y == 1, 5.0, 1.0))
    assert chances(weighted, X).mean() > y.mean() + 0.1

    kept = np.arange(len(X)) % 3 > 0
    zeroed = clone(MODELS[name]).fit(X, y, sample_weight=kept)
    assert_allclose(chances(zeroed, X), chances(clone(MODELS[name]).fit(X[kept], y[kept]), X))


@pytest.mark.parametrize("name", ["BKTClassifier", "PFAClassifier"])
def test_repeated_rows_add_up(name):
    times = np.random.default_rng(0).integers(1, 4, len(X))
    rows = np.repeat(np.arange(len(X)), times)
    repeated = clone(MODELS[name]).fit(X.iloc[rows], y.iloc[rows])
    weighted = clone(MODELS[name]).fit(X, y, sample_weight=times)
    assert_allclose(chances(repeated, X), chances(weighted, X), atol=1e-5)


@every_variant
def test_predict_skills_answers_what_if_queries(name):
    rows = X.sample(40, random_state=0)
    by_skill = fitted(name).predict_skills(rows)
    assert by_skill.index.equals(rows.index)
    assert by_skill.columns.tolist() == [0, 1, 2, 3]
    for skill in by_skill:
        what_if = rows.assign(skill=skill, item=None)
        assert_allclose(by_skill[skill], chances(fitted(name), what_if), atol=1e-6)
    assert_allclose(fitted(name).predict_skills(rows, [2, 0]), by_skill[[2, 0]], atol=1e-6)
    with pytest.raises(ValueError, match="Unknown skill 'x'"):
        fitted(name).predict_skills(rows, ["x"])


@every_model
def test_an_unseen_skill_gets_the_populations_estimate(name):
    log = make_students(100, 8, 30, guess=0.7, slip=0.05, random_state=0)
    table, outcomes = make_sequences(log)
    model = seeded_default(name).fit(table, outcomes)
    first = table.groupby("student").head(1)
    assert chances(model, first.assign(skill="unseen")).mean() == pytest.approx(
        chances(model, first).mean(), abs=0.07
    )


@every_model
def test_defaults_serve_thirty_students(name):
    table, outcomes = make_sequences(make_students(330, 6, 40, ability=0.7, random_state=3))
    train = table["student"] < 30
    model = seeded_default(name).fit(table[train], outcomes[train])
    flat = np.full((~train).sum(), outcomes[train].mean())
    assert log_loss(outcomes[~train], chances(model, table[~train])) < 0.95 * log_loss(
        outcomes[~train], flat
    )


@every_model
def test_partial_fit_learns_a_new_skill_and_keeps_the_old(name):
    old = make_sequences(make_students(200, 3, 30, random_state=0))
    week = make_students(200, 1, 8, guess=0.1, slip=0.85, random_state=1).assign(skill="hard")
    new = make_sequences(week)
    model = seeded_default(name).fit(*old)
    before = log_loss(old[1], chances(model, old[0]))
    model.partial_fit(*new)
    assert model.skills_.tolist() == [0, 1, 2, "hard"]
    assert chances(model, new[0]).mean() < 0.3
    assert log_loss(old[1], chances(model, old[0])) < before + 0.05


@every_model
def test_read_only_logs_work(name):
    history = X["history"].array

    def frozen(array):
        return np.broadcast_to(array, array.shape)

    log = history.log
    log = AnswerLog(frozen(log.starts), {**log.columns, "correct": frozen(log.columns["correct"])})
    table = X.assign(history=HistoryArray(log, frozen(history.sequences), frozen(history.lengths)))
    assert_array_equal(chances(clone(MODELS[name]).fit(table, y), table), chances(fitted(name), X))


@every_model
def test_the_smallest_logs_fit(name):
    for students in ([1, 1], [1, 2]):
        table, outcomes = make_sequences(
            pd.DataFrame({"student": students, "skill": "a", "correct": [0, 1]})
        )
        predicted = chances(clone(MODELS[name]).fit(table, outcomes), table)
        assert ((predicted > 0) & (predicted < 1)).all()


@every_model
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((training_log(), y), r"X, y = make_sequences\(log\)"),
        ((X.assign(history=X["history"].astype(str)), y), "to_csv"),
        ((X.drop(columns="skill"), y), "no 'skill' column"),
        ((X.iloc[:0], y.iloc[:0]), "empty"),
        ((X.reindex(range(len(X) + 1)), [*y, 1]), "1 rows of X have no history"),
        ((X, y * 0), "one class only: every answer is wrong"),
        ((X, y * 0.5), "pass_mark"),
        ((X, y.where(y.index > 0)), r"y\.notna"),
        ((X, y[:5]), "600 rows"),
        ((X, y, -np.ones(len(y))), "not negative"),
    ],
)
def test_bad_input_is_explained(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        clone(MODELS[name]).fit(*arguments)


@every_model
def test_an_unfitted_model_says_so(name):
    with pytest.raises(NotFittedError):
        small(clone(MODELS[name])).predict(X)
