import signal

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import log_loss, roc_auc_score
from skorch.callbacks import (
    Callback,
    Checkpoint,
    EarlyStopping,
    EpochScoring,
    GradientNormClipping,
    LRScheduler,
)

from sklearn_kt import DKTClassifier, DKVMNClassifier, SAKTClassifier, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.models.neural._minibatches import Examples, Minibatches
from sklearn_kt.sequences import Vocabulary, make_batch
from tests.support import chances, small, training_log

X, y = make_sequences(training_log())
every_class = pytest.mark.parametrize("make", [DKTClassifier, DKVMNClassifier, SAKTClassifier])


class CtrlC(Callback):
    def on_batch_end(self, net, **kwargs):
        signal.raise_signal(signal.SIGINT)


@every_class
def test_ctrl_c_stops_a_fit_and_leaves_the_last_model(make):
    model = small(make()).fit(X, y)
    before = chances(model, X)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.set_params(callbacks=[CtrlC()]).fit(X[X["skill"] > 0], y[X["skill"] > 0])
    finally:
        signal.signal(signal.SIGINT, previous)
    np.testing.assert_array_equal(chances(model, X), before)


@every_class
def test_early_stopping_is_not_taken_for_ctrl_c(make):
    callbacks = [EarlyStopping(patience=1, threshold=0.9), GradientNormClipping(1.0)]
    model = small(make(callbacks=callbacks)).set_params(max_epochs=20).fit(X, y)
    assert len(model.net_.history) == 2


def test_the_best_epoch_on_held_out_students_is_kept():
    held_out = []

    class Spy(Callback):
        def on_train_begin(self, net, X, **kwargs):
            held_out.append(X[1].examples)

    model = DKTClassifier(max_epochs=40, dropout=0, callbacks=[Spy()], random_state=0).fit(X, y)
    losses = model.net_.history[:, "valid_loss"]
    assert held_out[0].batch.n_sequences == 4
    assert losses[-1] > min(losses) + 0.01
    predicted = model.net_.module_(held_out[0].batch).sigmoid().detach()
    assert log_loss(held_out[0].y, predicted) == pytest.approx(min(losses), abs=1e-5)


def test_an_untrained_recurrence_keeps_its_random_weights():
    model = small(DKTClassifier(train_recurrent=False))
    first, second = (
        clone(model).fit(X, outcomes).net_.module_.state_dict() for outcomes in (y, 1 - y)
    )
    changed = {name.split(".")[0] for name in first if not torch.equal(first[name], second[name])}
    assert changed == {"outputs", "easiness"}


def test_items_help_where_they_differ():
    table, outcomes = make_sequences(make_students(400, 4, 30, items_per_skill=8, random_state=0))
    train = table["student"] < 300

    def auc(use_items):
        model = DKTClassifier(16, use_items=use_items, random_state=0)
        model.fit(table[train], outcomes[train])
        return roc_auc_score(outcomes[~train], chances(model, table[~train]))

    assert auc(True) > auc(False) + 0.03
    with pytest.raises(ValueError, match="'item', which X lacks"):
        DKTClassifier(use_items=True).fit(table.drop(columns="item"), outcomes)


def test_the_penalties_calm_the_predictions():
    table, outcomes = make_sequences(make_students(150, 5, 40, random_state=0))

    def faults(**cures):
        model = DKTClassifier(16, random_state=0, **cures).fit(table, outcomes)
        change = np.diff(model.predict_skills(table).to_numpy().reshape(150, 40, 5), axis=1)
        skill, correct = (c.to_numpy().reshape(150, 40, 1)[:, :-1] for c in (table.skill, outcomes))
        own = np.take_along_axis(change, skill, 2)
        return (own * (2 * correct - 1) < 0).mean(), np.abs(change).mean()

    wrong_way, waviness = faults()
    assert faults(wrong_way_penalty=1)[0] < wrong_way / 2
    assert faults(waviness_penalty=1)[1] < waviness * 0.7


def test_progress_shows_only_when_asked(capsys):
    small(DKTClassifier()).fit(X, y)
    assert capsys.readouterr() == ("", "")
    small(DKTClassifier(verbose=True)).fit(X, y)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DKTClassifier(device="abacus"), "device='abacus'"),
        (DKTClassifier(hidden_size=0), "hidden_size"),
        (DKVMNClassifier(dropout=1), "dropout"),
        (SAKTClassifier(10, 4), "multiple of n_heads"),
        (small(DKTClassifier(learning_rate=1e30)), "Lower learning_rate"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=9), st.integers(1, 9), st.integers(1, 40))
def test_an_epoch_has_every_row_once_after_its_own_latest_answers(lengths, window, size):
    log = make_students(len(lengths), 1, lengths, random_state=0)
    table, _ = make_sequences(log.assign(skill=log.index))  # a skill names its row
    batch, _, _ = make_batch(table, Vocabulary({"skill": []}), learn=True)
    examples = Examples(batch, log.index.to_numpy(), np.ones(len(log))).windows(window)
    first_rows, seen = set(log.groupby("student").head(1).index), []
    for shards in Minibatches(examples, size, True, np.random.default_rng(0)):
        for shard in shards:
            chosen = shard.examples.select(shard.sequences)
            part = chosen.batch
            for row, sequence, step in zip(chosen.y, part.query_sequences, part.step, strict=True):
                answers = part.answered[part.starts[sequence] :][:step]
                assert part.questions.skills[answers].tolist() == list(range(row - step, row))
                assert step <= window
                assert (step == 0) == (row in first_rows)
                seen.append(row)
    assert sorted(seen) == log.index.tolist()


@pytest.mark.parametrize("n_students", [3, 30])
def test_early_stopping_and_checkpoints_work_in_a_class_of_any_size(n_students, tmp_path):
    saver = Checkpoint(dirname=tmp_path)
    model = DKTClassifier(8, max_epochs=2, callbacks=[EarlyStopping(), saver])
    model.fit(*make_sequences(make_students(n_students, 3, 20, random_state=0)))
    assert (tmp_path / "params.pt").exists()
    assert model.net_.history[0, "valid_loss_best"]


@pytest.mark.parametrize("callback", [EpochScoring("roc_auc"), ("steps", LRScheduler())])
def test_callbacks_that_cannot_work_are_refused(callback):
    with pytest.raises(ValueError, match=r"(Scoring|Scheduler) does not apply"):
        DKTClassifier(callbacks=[callback]).fit(*make_sequences(make_students(5, random_state=0)))


@pytest.mark.parametrize("estimator", [DKTClassifier, DKVMNClassifier])
def test_torchs_default_precision_does_not_matter(estimator):
    X, y = make_sequences(make_students(30, 3, 20, random_state=0))
    torch.set_default_dtype(torch.float64)
    try:
        score = estimator(8, random_state=0).fit(X, y).score(X, y)
    finally:
        torch.set_default_dtype(torch.float32)
    assert score > 0.6


@pytest.mark.parametrize("estimator", [DKTClassifier, DKVMNClassifier])
def test_one_students_bad_day_does_not_define_a_new_skill(estimator):
    model = estimator(random_state=0).fit(
        *make_sequences(make_students(100, 3, 30, random_state=0))
    )
    day = make_students(1, 1, 10, random_state=0).assign(skill="new", correct=0)
    X, y = make_sequences(day)
    before = chances(model, X[:1])[0]
    assert before - 0.15 < chances(model.partial_fit(X, y), X[:1])[0] < before
