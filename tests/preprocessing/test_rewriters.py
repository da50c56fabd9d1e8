import pickle

import pandas as pd
import pytest
from hypothesis import given

from sklearn_kt import SkillMerger, SpreadShuffler, make_sequences
from sklearn_kt.sequences import skills_in
from tests.support import logs


def table(skills):
    log = pd.DataFrame({"student": 1, "skill": skills, "correct": 1})
    return make_sequences(log.assign(item=log.index))[0]


def items_before(X):
    return [cell.to_frame()["item"].tolist() for cell in X["history"]]


def test_round_robin_by_hand():
    spread = SpreadShuffler().fit_transform(table([6, 6, 9, 9, 9, 24, 6, 9]))
    assert items_before(spread)[-1] == [0, 2, 5, 1, 3, 6, 4]
    assert [len(items) for items in items_before(spread)] == [0, 3, 1, 4, 6, 2, 5, 7]


@given(logs())
def test_spreading_keeps_each_skills_past_and_hides_its_future(log):
    X, _ = make_sequences(log.assign(item=log.index))
    spread = SpreadShuffler().fit_transform(X)
    pd.testing.assert_frame_equal(spread.drop(columns="history"), X.drop(columns="history"))
    for cell, old, new in zip(X["skill"], items_before(X), items_before(spread), strict=True):
        for skill in skills_in(cell):
            own = {row for row, other in X["skill"].items() if skill in skills_in(other)}
            assert [row for row in new if row in own] == [row for row in old if row in own]


@given(logs())
def test_spreading_does_not_depend_on_the_other_rows_or_on_a_pickle(log):
    X, _ = make_sequences(log)
    expected = SpreadShuffler().transform(X)["history"].tolist()
    assert SpreadShuffler().transform(X[::-2])["history"].tolist() == expected[::-2]
    assert SpreadShuffler().transform(pickle.loads(pickle.dumps(X)))["history"].tolist() == expected


@pytest.mark.parametrize(
    ("merger", "expected"),
    [
        (SkillMerger(), ["a;b", "a", "b;c", "a;b"]),
        (SkillMerger(separator="+"), ["a+b", "a", "b+c", "a+b"]),
        (SkillMerger({"a": "b"}), ["b", "b", ("b", "c"), "b"]),
        (SkillMerger({("b", "a"): 1}), [1, "a", ("b", "c"), 1]),
        (SkillMerger(pd.Series({"a": [1, 2], "b": 2})), [(1, 2), (1, 2), (2, "c"), (1, 2)]),
    ],
)
def test_merging_rewrites_rows_and_histories(merger, expected):
    X = table([["b", "a"], "a", ["c", "b"], ["a", "b"]]).set_axis([3, 1, 2, 0])
    merged = merger.fit_transform(X)
    assert merged.index.equals(X.index)
    assert merged["skill"].tolist() == expected
    assert merged["history"][0].to_frame()["skill"].tolist() == expected[:3]
    assert X["skill"][3] == ("a", "b")


def test_different_sets_stay_different():
    merged = SkillMerger().fit_transform(table([["a;b", "c"], ["a", "b;c"], ["a", "b", "c"]]))
    assert merged["skill"].nunique() == 3


def test_ednet_has_1495_joint_skills(data_folder):
    questions = pd.read_csv(data_folder / "ednet" / "questions.csv")
    X, _ = make_sequences(questions.assign(student=1, correct=1), skill="tags", skill_sep=";")
    assert SkillMerger().fit_transform(X)["skill"].nunique() == 1495


def test_a_mapping_that_matches_nothing_says_so():
    with pytest.warns(UserWarning, match="keys such as '7', and X has skills such as 7"):
        SkillMerger({"7": "verbs"}).fit(table([7, 8]))
