"""Students who flip coins cannot be predicted, however the log is laid out or split."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from sklearn_kt import DKTClassifier, SpreadShuffler, StudentKFold, make_sequences
from tests.support import MODELS

SPLITS = {
    "default": 3,
    "shuffled": KFold(3, shuffle=True, random_state=0),
    "student": StudentKFold(3),
}


def coin_flips(n_students=150, n_answers=30):
    rng, n = np.random.default_rng(0), n_students * n_answers
    item = rng.integers(30, size=n)
    return pd.DataFrame(
        {
            "student": np.repeat(np.arange(n_students), n_answers),
            "time": np.tile(np.arange(n_answers), n_students),
            "item": item,
            "skill": item % 5,
            "correct": rng.integers(2, size=n),
        }
    )


def once_per_skill(log):
    return pd.concat([log, log.assign(skill=log["skill"] + 5)]).sort_index(kind="stable")


LOGS = {
    "by student": coin_flips(),
    "by time": coin_flips().sort_values("time", kind="stable"),
    "repeated per skill": once_per_skill(coin_flips()),
}


def auc(model, log, cv):
    return cross_val_score(model, *make_sequences(log), cv=cv, scoring="roc_auc").mean()


def eager(name):
    """Trained for long enough to use a leak."""
    model = clone(MODELS[name])
    return model.set_params(max_epochs=4) if "max_epochs" in model.get_params() else model


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("layout", LOGS)
@pytest.mark.parametrize("split", SPLITS)
def test_coin_flips_score_a_half(name, layout, split):
    assert auc(eager(name), LOGS[layout], SPLITS[split]) == pytest.approx(0.5, abs=0.03)


def test_the_check_sees_a_leak_and_ties_close_it():
    log = LOGS["repeated per skill"].drop(columns="item")
    with pytest.warns(UserWarning, match="nearly always share their outcome"):
        assert auc(eager("DKTClassifier"), log.drop(columns="time"), 3) > 0.8
    with pytest.warns(UserWarning, match="do not see each other"):
        assert auc(eager("DKTClassifier"), log, 3) == pytest.approx(0.5, abs=0.03)


def test_spreading_does_not_leak_under_mastery_learning():
    rng, rows = np.random.default_rng(0), []
    for student in range(150):
        for skill in rng.permutation(5):
            streak = 0
            while streak < 2:
                correct = rng.integers(2)
                streak = (streak + 1) * correct
                rows.append((student, skill, correct))
    log = pd.DataFrame(rows, columns=["student", "skill", "correct"])
    model = make_pipeline(SpreadShuffler(), DKTClassifier(16, random_state=0))
    assert auc(model, log, StudentKFold(3)) == pytest.approx(0.5, abs=0.03)
