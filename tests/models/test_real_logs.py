"""Default models on real logs. benchmarks/accuracy.py has the full table."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sklearn_kt import make_sequences
from sklearn_kt._catalogue import make_models
from sklearn_kt.datasets import read_log
from tests.support import chances


@pytest.mark.parametrize(
    ("name", "target"), [("BKT", 0.70), ("PFA", 0.71), ("DKT", 0.817), ("DKVMN", 0.80)]
)
def test_auc_on_assistments_2009_b(data_folder, name, target):
    with pytest.warns(UserWarning, match="share their outcome"):
        (X, y), (X_test, y_test) = (
            make_sequences(read_log(data_folder / "xiong" / f"0910_b_{part}.csv"))
            for part in ("train", "test")
        )
    predicted = chances(make_models([name], seed=0)[name].fit(X, y), X_test)
    assert np.isfinite(predicted).all()
    # Far above the target would mean a leak.
    assert target <= roc_auc_score(y_test, predicted) < target + 0.025
