import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

from sklearn_kt import PFAClassifier, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.evaluation import ForwardSplit


@given(st.lists(st.integers(0, 6), min_size=4, max_size=40), st.integers(1, 3))
def test_every_fold_trains_on_all_that_came_strictly_before(times, n_splits):
    assume(len(set(times)) > n_splits)
    log = pd.DataFrame({"student": 1, "skill": "a", "correct": 1, "time": times})
    times, splits = np.array(times), list(ForwardSplit(n_splits).split(make_sequences(log)[0]))
    assert len(splits) == n_splits
    for train, test in splits:
        assert train.tolist() == np.flatnonzero(times < times[test].min()).tolist() != []
    assert sorted(np.concatenate([splits[0][0], *(test for _, test in splits)])) == list(log.index)


def test_by_step_has_equal_periods():
    X, y = make_sequences(make_students(30, 2, 12, random_state=0))
    splits = ForwardSplit(3, by="step").split(X)
    assert [sorted(set(test % 12)) for _, test in splits] == [[3, 4, 5], [6, 7, 8], [9, 10, 11]]
    assert cross_val_score(PFAClassifier(), X, y, cv=ForwardSplit(3, by="step")).min() > 0.5


def test_logs_without_a_usable_clock():
    log = make_students(5, random_state=0)
    with pytest.raises(ValueError, match="needs a time"):
        next(ForwardSplit().split(make_sequences(log)[0]))
    with pytest.raises(ValueError, match="6 different times, but the log has 1"):
        next(ForwardSplit().split(make_sequences(log.assign(time=0))[0]))
