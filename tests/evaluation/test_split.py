import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_kt import StudentKFold


def students_by_fold(cv, students):
    X = pd.DataFrame({"student": students})
    return [set(X["student"].iloc[test]) for _, test in cv.split(X)]


@given(st.lists(st.sampled_from([1, 2, 3, "a", "b", "c", "d"])), st.booleans())
def test_folds_partition_the_students_whatever_the_order_of_rows(students, shuffle):
    students = [1, 2, "a", *students]
    cv = StudentKFold(3, shuffle=shuffle, random_state=0 if shuffle else None)
    folds = students_by_fold(cv, students)
    assert all(folds)
    assert sum(map(len, folds)) == len(set().union(*folds)) == len(set(students))
    assert students_by_fold(cv, students[::-1]) == folds


def test_folds_have_about_as_many_answers():
    X = pd.DataFrame({"student": np.repeat(np.arange(100), np.arange(1, 101))})
    assert [len(test) for _, test in StudentKFold().split(X)] == [1010] * 5


def test_seeds_give_different_folds():
    first, second = (
        students_by_fold(StudentKFold(shuffle=True, random_state=seed), range(50))
        for seed in (0, 1)
    )
    assert first != second


def test_mistakes_are_explained():
    with pytest.raises(ValueError, match="5 folds of 2 students"):
        students_by_fold(StudentKFold(), [1, 2])
    with pytest.raises(ValueError, match="make_sequences"):
        next(StudentKFold().split(np.zeros((9, 2))))
    with pytest.raises(ValueError, match="shuffle=True"):
        StudentKFold(random_state=0)
