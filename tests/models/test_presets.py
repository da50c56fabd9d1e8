import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from sklearn_kt import make_best_lr, make_das3h, make_irt, make_sequences
from sklearn_kt.datasets import make_students, read_log


def held_out_auc(model, log):
    X, y = make_sequences(log)
    train = X["student"] % 3 > 0
    return roc_auc_score(y[~train], model.fit(X[train], y[train]).predict_proba(X[~train])[:, 1])


@pytest.mark.parametrize("make", [make_best_lr, make_das3h, make_irt])
def test_presets_gain_from_items_and_do_without_them(make):
    log = make_students(240, items_per_skill=5, ability=1, times=True, random_state=0)
    without = held_out_auc(make(), log.drop(columns=["item", "time"]))
    assert held_out_auc(make(), log) > without + 0.02 > 0.7


def test_das3h_sees_forgetting_that_best_lr_cannot():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"student": np.arange(150).repeat(30), "skill": 0})
    gaps = rng.choice([60, 3 * 86400], len(log))
    log["time"], log["correct"] = (
        gaps.cumsum(),
        rng.random(len(log)) < np.where(gaps > 60, 0.3, 0.8),
    )
    assert held_out_auc(make_das3h(), log) > 0.7
    assert held_out_auc(make_best_lr(), log) < 0.55


@pytest.mark.parametrize(("name", "published"), [("assistments09", 0.77), ("statics", 0.82)])
def test_best_lr_matches_its_published_auc(data_folder, name, published):
    train, (X, y) = (
        make_sequences(read_log(data_folder / "gervet" / name / f"preprocessed_data_{part}.csv"))
        for part in ("train", "test")
    )
    auc = roc_auc_score(y, make_best_lr().fit(*train).predict_proba(X)[:, 1])
    assert auc == pytest.approx(published, abs=0.01)  # it has two digits
