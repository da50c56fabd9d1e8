import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import sklearn_kt as kt
from sklearn_kt.probes import ActivationProbe, FirstSteps, _activation


@pytest.mark.parametrize("name", ["dkt", "dkt with items and attention"])
def test_parts_obey_the_lstm_equations(fitted, table, name):
    X, y = table
    probe = ActivationProbe(fitted(name))
    before, after = probe.transform(X), probe.transform(X, y)
    assert after.shape == (len(X), 72)
    assert after.index.equals(X.index)
    assert after.columns.unique("part").tolist() == ["f", "i", "C~", "C", "o", "h"]
    assert_allclose(after["C"], after["f"] * before["C"] + after["i"] * after["C~"], atol=1e-5)
    assert_allclose(after["h"], after["o"] * np.tanh(after["C"]), atol=1e-5)


def test_h_is_that_of_torchs_lstm(fitted, table):
    X, y = table
    rows = X[X["student"] == 4].sort_values("time").index
    model = fitted("dkt")
    network, (batch, _) = model.net_.module_, model._batch(X.loc[rows])
    lstm = torch.nn.LSTM(48, 12, bias=False)
    with torch.no_grad():
        lstm.weight_ih_l0.copy_(torch.eye(48))
        lstm.weight_hh_l0.copy_(network.recurrent.flatten(1).T)
        inputs = network.tables(batch.questions)[0].flatten(1)
        expected, _ = lstm(inputs[2 * batch.asked + y[rows].to_numpy()])
    assert_allclose(ActivationProbe(model).transform(X, y).loc[rows, "h"], expected, atol=1e-5)


def test_blocks_do_not_show(fitted, table, monkeypatch):
    probe = ActivationProbe(fitted("dkt"))
    whole = probe.transform(*table)
    monkeypatch.setattr(_activation, "_ANSWERS_AT_ONCE", 50)
    assert_allclose(probe.transform(*table), whole, atol=1e-6)


def test_first_steps_are_those_of_real_first_answers(fitted, table):
    X, y = table
    probe = ActivationProbe(fitted("dkt"))
    rows = X.sort_values("time").groupby("student").head(1).index
    keys = list(zip(X.loc[rows, "skill"], np.array(["wrong", "right"])[y[rows]], strict=True))
    expected = probe.transform(X, y).loc[rows]
    assert_allclose(probe.first_steps().activations.loc[keys], expected, atol=1e-6)


def test_explained_shares_worked_by_hand():
    # Rows: a wrong, a right, b wrong, b right. Columns vary by outcome, by skill and by both.
    steps = FirstSteps(pd.DataFrame([[-3, -2, 1], [3, -2, -1], [-3, 2, -1], [3, 2, 1]]) + 5.0)
    assert_allclose(steps.explained, np.array([9, 4, 1]) / 14)
    assert steps.neighbours.to_dict() == {"outcome": 1, "skill": 0}


def test_wrong_models(fitted):
    with pytest.raises(TypeError, match="needs a DKTClassifier, not DKVMNClassifier"):
        ActivationProbe(fitted("dkvmn"))
    with pytest.raises(NotFittedError):
        ActivationProbe(kt.DKTClassifier())
    with pytest.raises(ValueError, match="Unknown skill 7"):
        ActivationProbe(fitted("dkt")).first_steps([7])
