import copy
import datetime as dt
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sklearn_kt as kt
from sklearn_kt import Tracer
from sklearn_kt.datasets import make_students

SKILLS = st.sampled_from(["s0", "s1", "s2", "s3", "new", 7, None])
ANSWERS = st.fixed_dictionaries(
    {
        "student": st.sampled_from(["ann", 2]),
        "skill": SKILLS | st.lists(SKILLS, min_size=1, max_size=3),
        "correct": st.integers(0, 1),
        "item": st.sampled_from([0, 1, 2, 5, 900, "other", None]),
        "time": st.sampled_from([1.0, 600.0, 5e3, 1e5, 1e6]),
        "group": st.sampled_from(["even", "odd", "third", None]),
        "hints": st.sampled_from([0.0, 1.0, 4.5, np.nan]),
    }
)


def arguments(tracer, row):
    """The row without the extra columns that the model does not read."""
    return {k: v for k, v in row.items() if k not in ("group", "hints") or k in tracer._columns}


def follow(tracer, log):
    """Predict each row, then take in its answer."""
    chances = []
    for row in log.to_dict("records"):
        row = arguments(tracer, row)
        correct = row.pop("correct")
        chances.append(tracer.predict(**row))
        tracer.update(**row, correct=correct)
    return chances


@settings(max_examples=10)
@given(st.lists(ANSWERS, min_size=4, max_size=14), st.integers(0, 4))
def test_every_way_in_agrees_with_predict_proba(model, table, answers, cut):
    log = pd.DataFrame(answers, dtype=object).astype({"hints": float, "time": float})
    log["time"] = 1e9 + log["time"].cumsum()
    expected = model.predict_proba(table(log)[0])[:, 1]

    first, second = Tracer(model), Tracer(model)
    assert_allclose(follow(first, log[:cut]), expected[:cut], atol=1e-5)
    middle = (cut + len(log)) // 2
    first.update_many(log[cut:middle])
    for student in first.students:
        second.set_state(student, first.get_state(student))
    assert_allclose(follow(second, log[middle:]), expected[middle:], atol=1e-5)


def test_a_shuffled_log_gives_the_states_of_single_updates(model, make_log):
    log = make_log(3, 6, 10, seed=2)
    one_by_one, at_once = Tracer(model), Tracer.from_log(model, log.sample(frac=1, random_state=0))
    follow(one_by_one, log)
    assert sorted(at_once.students) == [0, 1, 2]
    for student in range(3):
        assert_allclose(at_once.predict(student), one_by_one.predict(student), atol=1e-5)


@pytest.mark.parametrize("name", ["pfa", "bkt-variants", "dkt-attention", "dkvmn", "das3h"])
def test_every_skill_at_once_is_each_skill_alone(fitted, make_log, name):
    tracer = Tracer.from_log(fitted(name), make_log(1, seed=3))
    context = arguments(tracer, {"time": 1.1e9, "group": "odd"})
    chances = tracer.predict(0, **context)
    assert chances.index.tolist() == ["s0", "s1", "s2", "s3"]
    alone = [tracer.predict(0, skill, **context) for skill in chances.index]
    assert type(alone[0]) is float
    assert_allclose(chances, alone, atol=1e-6)


def test_bkt_mastery_by_hand(make_log, table):
    fixed = {"prior": 0.5, "learn": 0.2, "guess": 0.25, "slip": 0.25}
    tracer = Tracer(kt.BKTClassifier(fixed=fixed).fit(*table(make_log())))
    tracer.update("ann", "s1", True)  # 0.375 / 0.5 = 0.75, and a fifth of the rest is learnt
    assert_allclose(tracer.mastery("ann"), [0.5, 0.8, 0.5, 0.5], atol=1e-6)
    assert tracer.predict("ann", "s1") == pytest.approx(0.8 * 0.75 + 0.2 * 0.25)
    assert tracer.mastered("ann", 0.79) == ["s1"]
    assert tracer.mastered("ann") == []
    with pytest.raises(ValueError, match="from 0 to 1"):
        tracer.mastered("ann", 95)


def test_mastery_elsewhere_is_the_chance_of_a_right_answer(fitted, make_log):
    tracer = Tracer.from_log(fitted("dkt"), make_log(1))
    assert tracer.mastery(0, "s1") == tracer.predict(0, "s1")


def test_asking_remembers_nothing_and_forgetting_starts_afresh(fitted):
    tracer = Tracer(fitted("pfa"))
    fresh = tracer.predict("ann", "new")
    assert "ann" not in tracer
    tracer.update("ann", "new", 1)
    assert tracer.predict("ann", "new") > fresh
    assert tracer.predict("ann", "newer") == tracer.predict("bob", "new") == fresh
    tracer.forget("ann")
    tracer.forget("nobody")
    assert tracer.students == []
    assert tracer.predict("ann", "new") == fresh


def test_spellings_of_times_and_outcomes(fitted):
    moment = dt.datetime(2001, 9, 9, 1, 46, 40)
    times = [
        *(1e9, 10**9, "1000000000", moment, pd.Timestamp(moment), np.datetime64(moment)),
        *("2001-09-09T03:46:40+02:00", "9 Sep 2001 01:46:40"),
    ]
    outcomes = [1, True, 1.0, np.True_, np.int8(1), "1", "Correct", "true"]
    tracer = Tracer(fitted("das3h"))
    for student, (time, correct) in enumerate(zip(times, outcomes, strict=True)):
        tracer.update(student, "s1", correct, time=time)
    assert len({tracer.get_state(student) for student in tracer.students}) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"correct": 0.5}, "pass mark"),
        ({"correct": None}, "correct must be"),
        ({"correct": [1]}, "correct must be"),
        ({"time": "soon"}, "not a date"),
        ({"time": np.inf}, "finite"),
        ({"hints": "many"}, "hints must be"),
        ({"hint": 1}, "no column 'hint'"),
        ({"student": np.nan}, "student is missing"),
        ({"item": [1]}, "unhashable"),
        ({"skill": {"a": 1}}, "unhashable"),
    ],
)
def test_a_rejected_update_changes_nothing(fitted, change, message):
    tracer = Tracer(fitted("histogram-trees"))
    tracer.update("ann", "s1", 1)
    before = tracer.get_state("ann")
    with pytest.raises((ValueError, TypeError), match=message):
        tracer.update(**{"student": "ann", "skill": "new", "correct": 1, **change})
    assert tracer.students == ["ann"]
    assert tracer.get_state("ann") == before


def test_a_batch_is_all_or_nothing(fitted, monkeypatch):
    tracer = Tracer(fitted("pfa"))
    with pytest.raises(ValueError, match="must be 0 or 1"):
        tracer.update_many([("ann", "s1", 1), ("bob", "s1", 0.5)])

    def interrupted(students, log):
        yield students[0]
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(tracer._engine, "replayed", interrupted)
        with pytest.raises(KeyboardInterrupt):
            tracer.update_many([("ann", "s1", 1), ("bob", "s1", 0)])
    tracer.update_many([])
    assert tracer.students == []
    tracer.update_many(
        [{"who": "ann", "skill": "s1", "correct": 0.7}], student="who", pass_mark=0.6
    )
    tracer.update("bob", "s1", 1)
    assert tracer.get_state("ann") == tracer.get_state("bob")


def test_a_log_must_have_the_models_columns(fitted):
    with pytest.raises(ValueError, match="column 'item'"):
        Tracer.from_log(fitted("best-lr"), [("ann", "s1", 1)])


def test_threads_lose_no_update(fitted):
    shared, alone = Tracer(fitted("pfa")), Tracer(fitted("pfa"))

    def work(number):
        for _ in range(200):
            shared.update("ann", "s1", number % 2)
            shared.predict("ann", "s1")
        shared.update_many([("ann", "s2", 1), ("bob", "s2", 1)])

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(6)))
    finally:
        sys.setswitchinterval(interval)
    alone.update_many([("ann", "s1", 0), ("ann", "s1", 1)] * 600 + [("ann", "s2", 1)] * 6)
    assert shared.get_state("ann") == alone.get_state("ann")


@pytest.mark.parametrize("name", ["bkt", "dkt", "best-lr"])
def test_a_refit_does_not_reach_the_tracer(fitted, make_log, table, name):
    model = copy.deepcopy(fitted(name))
    tracer = Tracer.from_log(model, make_log(1))
    before = tracer.predict(0)
    model.fit(*table(make_log(n_skills=6, seed=5)))
    assert tracer.predict(0).equals(before)
    assert pickle.loads(pickle.dumps(tracer)).predict(0).equals(before)


def test_callbacks_are_not_copied(fitted):
    model = copy.copy(fitted("dkt")).set_params(callbacks=[sys.stdout])
    assert Tracer(model).model.callbacks is None
    assert model.callbacks == [sys.stdout]


@pytest.mark.parametrize("name", ["pfa", "bkt", "dkt", "dkvmn", "sakt", "boosted"])
def test_a_new_week_goes_from_a_file_to_a_new_tracer(fitted, make_log, table, tmp_path, name):
    old = fitted(name)
    kt.save(old, tmp_path / "model")
    log = make_log(n_skills=5, n_answers=30, seed=4)
    X, y = table(log)
    week = X["time"] > X["time"].median()
    model = kt.load(tmp_path / "model").partial_fit(X[week], y[week])
    assert_allclose(
        model.predict_proba(X), copy.deepcopy(old).partial_fit(X[week], y[week]).predict_proba(X)
    )

    tracer = Tracer.from_log(model, log[~week])
    assert tracer.skills.tolist() == ["s0", "s1", "s2", "s3", "s4"]
    rows = week & (log["student"] < 2)
    assert_allclose(follow(tracer, log[rows]), model.predict_proba(X[rows])[:, 1], atol=1e-5)
    with pytest.raises(ValueError, match="another model"):
        tracer.set_state(0, Tracer(old).get_state(0))


def test_what_cannot_run_live_is_refused_by_name(fitted, make_log, table):
    pfa, (X, y) = fitted("pfa"), table(make_log())
    for step in kt.SpreadShuffler(), FunctionTransformer():
        with pytest.raises(ValueError, match=rf"\({type(step).__name__}\) cannot run live"):
            Tracer(make_pipeline(kt.SkillMerger(), step, pfa))
    with pytest.raises(ValueError, match="CalibratedClassifierCV cannot run live"):
        Tracer(CalibratedClassifierCV(pfa))
    with pytest.raises(TypeError, match="RidgeClassifier has no predict_proba"):
        Tracer(make_pipeline(kt.HistoryFeatures(), RidgeClassifier()).fit(X, y))
    with pytest.raises(TypeError, match="not str"):
        Tracer("model.safetensors")
    with pytest.raises(NotFittedError):
        Tracer(clone(pfa))


def test_states_survive_saving_and_pickling_the_model(model, make_log, tmp_path):
    tracer = Tracer.from_log(model, make_log(1, 6))
    kt.save(model, tmp_path / "model")
    for same in kt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        other = Tracer(same)
        other.set_state("anyone", memoryview(tracer.get_state(0)))
        assert other.predict("anyone", "s5") == tracer.predict(0, "s5")


def test_damaged_states_are_refused(fitted, make_log):
    tracer = Tracer.from_log(fitted("das3h"), make_log(1, n_answers=2))
    state = tracer.get_state(0)
    for at in range(len(state)):
        for damaged in state[:at], state[:at] + bytes([state[at] ^ 1]) + state[at + 1 :]:
            with pytest.raises(ValueError, match=r"damaged|another model"):
                tracer.set_state(0, damaged)
    with pytest.raises(TypeError, match="bytes"):
        tracer.set_state(0, state.hex())
    assert tracer.get_state(0) == state


def test_a_merger_is_part_of_the_model(fitted):
    renamed = make_pipeline(kt.SkillMerger({"s1": "s2"}), fitted("pfa"))
    with pytest.raises(ValueError, match="another model"):
        Tracer(renamed).set_state(0, Tracer(fitted("pfa")).get_state(0))


def test_a_state_grows_with_the_skills_met_not_with_those_known():
    log = make_students(60, 1495, 200, stay=0.0, random_state=0)
    tracer = Tracer(kt.BKTClassifier(tol=1.0).fit(*kt.make_sequences(log)))
    tracer.update_many([("ann", skill, 1) for skill in range(0, 1400, 70)])
    assert len(tracer.skills) > 1490
    assert len(tracer.get_state("ann")) < 400


def test_states_outlive_saving_a_model_with_pairs_of_text_items(tmp_path):
    log = make_students(30, 2, items_per_skill=2, random_state=0).astype({"item": str})
    model = kt.BKTClassifier(pair_by="item").fit(*kt.make_sequences(log))
    kt.save(model, tmp_path / "model")
    before, after = Tracer.from_log(model, log), Tracer(kt.load(tmp_path / "model"))
    after.set_state(0, before.get_state(0))
    assert after.predict(0, 1, item="2") == before.predict(0, 1, item="2")


def test_milliseconds_and_dates_are_the_same_clock():
    log = make_students(40, 2, times=True, random_state=0)
    tracer = Tracer(kt.BoostedKTClassifier().fit(*kt.make_sequences(log)))
    start = pd.Timestamp("2025-03-01", tz="UTC")
    for student, time in ("date", start), ("number", start.timestamp() * 1000):
        tracer.update(student, 0, 1, time=time)
    later = start + pd.Timedelta(days=40)
    assert tracer.predict("number", 0, time=later) == tracer.predict("date", 0, time=later)


def test_a_new_skill_can_be_mastered():
    tracer = Tracer(kt.BKTClassifier().fit(*kt.make_sequences(make_students(random_state=0))))
    tracer.update_many([("s", "new", 1)] * 8)
    assert tracer.mastered("s") == ["new"]


def test_text_is_split_as_in_training():
    log = make_students(30, 3, 10, random_state=0)
    log["skill"] = [f"s{skill}; s{(skill + n) % 3}" for n, skill in enumerate(log["skill"])]
    X, y = kt.make_sequences(log, skill_sep=";")
    model = kt.PFAClassifier().fit(X, y)
    tracer = pickle.loads(pickle.dumps(Tracer.from_log(model, log[:3], skill_sep=";")))
    tracer.update_many(log[3:6])
    for row in log[6:9].itertuples():
        tracer.update(0, row.skill, row.correct)
    assert tracer.predict(0, log["skill"][9]) == pytest.approx(model.predict_proba(X)[9, 1])
    with pytest.warns(UserWarning, match="one new skill.*skill_sep=';'"):
        Tracer(model).update(0, "s0;s1", 1)


def test_one_row_as_a_dict_is_a_log():
    model = kt.PFAClassifier().fit(*kt.make_sequences(make_students(30, 3, 10, random_state=0)))
    row, tracer = {"student": "a", "skill": [1, 2], "correct": 1}, Tracer(model)
    tracer.update(**row)
    assert Tracer.from_log(model, row).get_state("a") == tracer.get_state("a")
