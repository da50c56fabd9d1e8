import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_kt import PFAClassifier, make_sequences
from tests.support import chances, logs

pytestmark = pytest.mark.filterwarnings("error")


def frame(**columns):
    return pd.DataFrame({"student": "s", **columns})


def earlier(X, column="correct"):
    return [cell.to_frame()[column].tolist() for cell in X["history"]]


@given(logs(), st.data())
def test_a_history_is_the_students_earlier_answers(log, data):
    times = data.draw(st.lists(st.integers(0, 5), min_size=len(log), max_size=len(log)))
    log = log.assign(time=times, item=log.index).set_axis(log.index[::-1] * 2)
    original = log.copy()
    X, y = make_sequences(log)
    pd.testing.assert_frame_equal(log, original)
    assert X.columns.tolist() == ["student", "skill", "history", "item", "time"]
    assert X.index.equals(log.index)
    assert y.tolist() == log["correct"].tolist()
    rows = sorted(log.itertuples(), key=lambda row: row.time)
    for place, row in enumerate(rows):
        before = [other for other in rows[:place] if other.student == row.student]
        history = X["history"][row.Index].to_frame()
        assert history["item"].tolist() == [other.item for other in before]
        assert history["correct"].tolist() == [other.correct for other in before]


def test_columns_can_have_any_names():
    log = pd.DataFrame(
        {"who": 1, "item": ["a", "b"], "ok": [True, False], "at": [2, 1], "hints": [3, 4]}
    )
    X, y = make_sequences(
        log, student="who", skill="item", correct="ok", time="at", features=["hints"]
    )
    assert X.columns.tolist() == ["student", "skill", "history", "time", "hints"]
    assert earlier(X, "hints") == [[4], []]
    assert y.tolist() == [1, 0]


def test_polars_gives_the_same_table():
    columns = {"student": [1, 1, 2], "skill": [["a", "b"], ["a"], None], "correct": [1, 0, 1]}
    X, y = make_sequences(pl.DataFrame(columns))
    assert X["skill"].tolist() == [("a", "b"), "a", None]
    pd.testing.assert_frame_equal(X, make_sequences(pd.DataFrame(columns))[0])
    assert y.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    "times",
    [
        ["2024-10-01", "2024-9-30", "2024-10-02"],
        ["10", "9", "11"],
        pd.to_datetime(["2024-10-01", "2024-09-30", "2024-10-02"]).tz_localize("Asia/Tokyo"),
        pd.to_timedelta([2, 1, 3], "s"),
        pd.array([2, 1, 3], "Int64"),
        [1_726_218_100_000, 1_726_218_000, 1_726_218_200],
        [2**60 + 1, 2**60, 2**60 + 2],
    ],
)
def test_times_sort_as_times(times):
    X, _ = make_sequences(frame(skill=["b", "a", "c"], correct=1, time=times))
    assert earlier(X, "skill") == [["a"], [], ["a", "b"]]


@pytest.mark.parametrize("time", [0, None])
def test_a_constant_or_empty_time_keeps_the_file_order(time):
    X, _ = make_sequences(frame(skill=["b", "a", "c"], correct=1, time=time))
    assert earlier(X, "skill") == [[], ["b"], ["b", "a"]]


def test_labels_are_never_parsed():
    labels = ["1_13", "007", 7, "a.*", "a;b", None]
    X, y = make_sequences(frame(skill=labels, correct=[0, 1, 0, 1, 0, 1]))
    assert X["skill"].tolist() == labels
    assert PFAClassifier().fit(X, y).skills_.tolist() == [7, "007", "1_13", "a.*", "a;b", None]


def test_an_id_is_found_whether_it_arrives_as_number_or_text():
    X, y = make_sequences(frame(skill=[7, 8, 7, 8], correct=[1, 0, 1, 0]))
    model = PFAClassifier(alpha=1).fit(X, y)
    first = X.iloc[[0] * 5].assign(skill=pd.array([7, "7", 7.0, "07", "x"], object))
    number, text, decimal, padded, unseen = chances(model, first)
    assert number == text == decimal != padded == unseen


def test_every_spelling_of_a_set_is_the_same():
    cells = [["b", "a"], ("a", "b", "a"), {"a", "b"}, np.array(["a", "b"]), "b|a", " a | b|"]
    X, _ = make_sequences(frame(skill=cells, correct=1), skill_sep="|")
    assert X["skill"].tolist() == [("a", "b")] * 6


def test_rows_that_share_a_response_are_one_answer():
    log = frame(response=[7, 8, 7, 7, None, None], skill=list("abbacc"), correct=[1, 0, 1, 1, 0, 0])
    X, y = make_sequences(log)
    assert X["skill"].to_dict() == {0: ("a", "b"), 1: "b", 4: "c", 5: "c"}
    assert y.tolist() == [1, 0, 0, 0]
    assert earlier(X) == [[], [1], [1, 0], [1, 0, 0]]


def test_students_may_number_their_responses_alike():
    log = frame(student=[1, 1, 2, 2], response=1, skill=list("abab"), correct=[1, 1, 0, 0])
    assert make_sequences(log)[1].to_dict() == {0: 1, 2: 0}


def test_neighbours_on_one_item_fold_until_a_skill_comes_round():
    log = frame(item=[1, 1, 1, 1, 2, 2, 3, 3], skill=list("ababaabc"), correct=[1] * 7 + [0])
    assert make_sequences(log)[0]["skill"].tolist() == [("a", "b"), ("a", "b"), "a", "a", "b", "c"]
    assert len(make_sequences(log.assign(time=range(8)))[0]) == 8


def test_a_file_grouped_by_skill_folds_by_time_and_item():
    log = frame(skill=list("aabb"), time=[1, 2, 1, 2], item=[5, 6, 5, 6], correct=[0, 1, 0, 1])
    X, _ = make_sequences(log)
    assert X["skill"].tolist() == [("a", "b")] * 2
    assert earlier(X) == [[], [0]]


def test_tied_times_without_items_are_pointed_out():
    log = frame(skill=list("abab"), time=[1, 1, 2, 2], correct=[0, 0, 1, 1])
    with pytest.warns(UserWarning, match="2 rows repeat.*response=.*item="):
        assert len(make_sequences(log)[0]) == 4


def test_unanswered_rows_are_dropped_with_a_count_or_kept_as_questions():
    log = frame(skill=list("abcd"), correct=[1, None, 0, None], time=[1, 2, 3, None])
    with pytest.warns(UserWarning, match="Dropped 2 rows"):
        assert make_sequences(log)[1].to_dict() == {0: 1, 2: 0}
    X, y = make_sequences(log, unanswered="keep")
    assert earlier(X, "skill") == [[], ["a"], ["a"], ["a", "c"]]
    assert y.isna().tolist() == [False, True, False, True]


def test_a_pass_mark_is_inclusive():
    log = frame(skill="a", correct=[0.69, 0.7, 1])
    assert make_sequences(log, pass_mark=0.7)[1].tolist() == [0, 1, 1]


def test_later_edits_of_the_log_change_nothing():
    log = frame(skill=[1, 2], correct=[1, 0], time=[1.0, 2.0])
    X, y = make_sequences(log)
    log.loc[0, ["skill", "correct", "time"]] = 0
    assert X["history"][1].to_frame().iloc[0].tolist() == [1, 1, 1]
    assert (X["skill"][0], y[0]) == (1, 1)


GOOD = frame(skill=["a", "b"], correct=[0, 1])


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (GOOD.rename(columns={"skill": "Skill_ID"}), {}, "no column 'skill'.*skill='Skill_ID'"),
        (GOOD, {"item": "problem"}, "no column 'problem'"),
        (GOOD.iloc[:0], {}, "empty"),
        (GOOD.assign(correct=[0.5, 1]), {}, "0.5.*pass_mark"),
        (GOOD.assign(correct=[2, 1]), {}, "pass_mark"),
        (GOOD.assign(correct=None), {}, "None of the log's 2 rows"),
        (GOOD.assign(student=[None, 1]), {}, "no student"),
        (GOOD.assign(time=[None, 1]), {}, "no time.*time=None"),
        (GOOD, {"features": ["correct"]}, "outcome stays out of X"),
        (GOOD, {"item": "correct"}, "must stay out of X"),
        (GOOD, {"unanswered": "skip"}, "'drop' or 'keep'"),
        (GOOD.assign(response="b"), {}, "differ in outcome.*response=None"),
        (frame(student=[1, 1, 2], skill="a", correct=1, response=1), {}, "response=None"),
        (pd.concat([GOOD, GOOD["skill"]], axis=1), {}, "several columns"),
    ],
)
def test_a_bad_log_is_explained(log, options, message):
    with pytest.raises(ValueError, match=message):
        make_sequences(log, **options)


def test_a_path_is_not_a_log():
    with pytest.raises(TypeError, match="read_log"):
        make_sequences("log.csv")


def coin_flips():
    rng = np.random.default_rng(0)
    item, step = rng.integers(9, size=400), np.arange(400)
    outcome = rng.integers(2, size=400)
    return frame(student=step // 20, item=item, skill=item % 3, time=step, correct=outcome)


@pytest.mark.parametrize(
    "layout",
    [
        lambda log: log.drop(columns="time"),
        lambda log: log.assign(time=log["time"] // 10),
        lambda log: log.assign(response=range(len(log))),
    ],
    ids=["no times", "coarse times", "ids of rows"],
)
def test_copies_are_folded_wherever_they_stand(layout):
    log = coin_flips()
    with pytest.warns(UserWarning, match="Folded"):
        X, y = make_sequences(layout(pd.concat([log, log.assign(skill=log["skill"] + 3)])))
    assert X["skill"].tolist() == [(skill, skill + 3) for skill in log["skill"]]
    assert y.tolist() == log["correct"].tolist()


def test_duplicated_records_cannot_see_each_other():
    twice = pd.concat([coin_flips()] * 2)
    with pytest.warns(UserWarning, match="Folded 400 rows"):
        pd.testing.assert_frame_equal(make_sequences(twice)[0], make_sequences(coin_flips())[0])
    with pytest.warns(UserWarning, match="do not see each other"):
        history = make_sequences(twice, item=None)[0]["history"].tolist()
    assert history[:400] == history[400:]


@pytest.mark.parametrize(
    "copies",
    [
        lambda log: pd.concat([log, log]).drop(columns="time"),
        lambda log: pd.concat([log, log.assign(time=log["time"] + 0.003)]),
        lambda log: pd.concat([log, log.assign(time=log["time"] + 0.003, skill=9)]),
    ],
    ids=["no times", "later stamp", "later stamp and other skill"],
)
def test_neighbouring_copies_are_folded_whatever_their_time(copies):
    log = coin_flips().assign(item=np.arange(400) % 30)
    with pytest.warns(UserWarning, match="Folded 400 rows"):
        _, y = make_sequences(copies(log).sort_index(kind="stable"))
    assert y.tolist() == log["correct"].tolist()


def test_students_who_never_waver_are_not_copies():
    log = coin_flips().assign(item=np.arange(400) // 2, skill=0, correct=np.arange(400) // 20 % 2)
    assert len(make_sequences(log)[0]) == 400


def test_copies_that_cannot_be_told_from_retries_are_pointed_out():
    rng = np.random.default_rng(0)
    log = coin_flips().assign(item=rng.integers(100, size=400), skill=rng.integers(5, size=400))
    with pytest.warns(UserWarning, match="as if most were copies"):
        make_sequences(pd.concat([log, log.assign(skill=log["skill"] + 5)]), time=None)


def in_parts(seed, n_items, copied=0):
    """Coin flips on two skills an item. The first `copied` items repeat one answer."""
    rng = np.random.default_rng(seed)
    item = np.repeat(np.arange(1000) % n_items, 2)
    flips = rng.integers(2, size=2000)
    correct = np.where(item < copied, np.repeat(flips[::2], 2), flips)
    return frame(student=np.arange(2000) // 20, skill=["a", "b"] * 1000, item=item, correct=correct)


@pytest.mark.parametrize("n_items", [10, 1000])
def test_parts_with_their_own_marks_are_not_folded_where_they_happen_to_agree(n_items):
    assert len(make_sequences(in_parts(0, n_items))[0]) == 2000


@pytest.mark.parametrize("copied", [2, 5])
def test_each_item_has_parts_or_copies(copied):
    X, _ = make_sequences(in_parts(1, 10, copied))
    assert X.groupby("item").size().tolist() == [100] * copied + [200] * (10 - copied)


def test_retries_on_several_skills_are_no_sign_of_parts():
    item = np.arange(400) // 4
    X, y = make_sequences(frame(skill=["a", "b"] * 200, item=item, correct=[0, 0, 1, 1] * 100))
    assert (X["skill"].tolist(), y.tolist()) == ([("a", "b")] * 200, [0, 1] * 100)


def test_long_ids_in_polars_stay_exact_beside_a_gap():
    ids = [2**60 + 1, 2**60 + 2, None]
    log = pl.DataFrame({"student": 1, "skill": ids, "response": ids, "correct": [1, 1, 0]})
    assert PFAClassifier().fit(*make_sequences(log)).skills_.tolist() == ids


def test_arrow_is_told_to_take_the_log():
    with pytest.raises(TypeError, match="Store the log"):
        make_sequences(GOOD)[0].to_parquet()


def test_real_retries_and_shared_item_numbers_are_not_copies():
    log = coin_flips().assign(skill=np.arange(400) // 10 % 2, time=np.arange(400) // 10)
    assert len(make_sequences(log)[0]) == 400
    assert len(make_sequences(log.assign(item=np.arange(400) % 10), time=None)[0]) == 400


def test_pandas_can_sort_and_group_sets_among_single_skills():
    X, _ = make_sequences(frame(skill=[3, [1, 2], 1, [2, 1]], correct=1))
    assert X.sort_values("skill")["skill"].tolist() == [1, (1, 2), (1, 2), 3]
    assert X.groupby("skill").size().tolist() == [1, 2, 1]


def test_likely_slips_are_pointed_out():
    with pytest.warns(UserWarning, match="pass_mark=50 fails every answer"):
        make_sequences(GOOD, pass_mark=50)
    X, y = make_sequences(GOOD)
    with pytest.warns(UserWarning, match=r"y\.loc\[X\.index\]"):
        PFAClassifier().fit(X[::-1], y)
