import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_kt.datasets import make_students


def test_rates_follow_the_parameters():
    truth = {"prior": 0.2, "learn": 0.5, "guess": 0.1, "slip": 0.2, "forget": 0.25}
    log, params = make_students(40_000, 1, 3, return_params=True, random_state=0, **truth)
    assert params.loc[0].to_dict() == truth
    # Mastery goes 0.2, 0.55, 0.6375, and the rate is 0.1 + 0.7 x mastery.
    rates = log["correct"].to_numpy().reshape(-1, 3).mean(axis=0)
    assert_allclose(rates, [0.24, 0.485, 0.546], atol=0.01)


@pytest.mark.parametrize(("ability", "low", "high"), [(0, -0.1, 0.1), (2, 0.5, 1)])
def test_ability_links_the_skills(ability, low, high):
    log = make_students(1000, 2, 40, ability=ability, random_state=0)
    assert low < log.pivot_table("correct", "student", "skill").corr().iloc[0, 1] < high


def test_items_times_lengths_and_seed():
    options = {"items_per_skill": 3, "times": True, "random_state": 1}
    log = make_students(3, 4, [5, 1, 9], **options)
    assert log.groupby("student").size().tolist() == [5, 1, 9]
    assert (log["item"] // 3 == log["skill"]).all()
    assert log.groupby("student")["time"].is_monotonic_increasing.all()
    pd.testing.assert_frame_equal(log, make_students(3, 4, [5, 1, 9], **options))


def test_a_probability_past_one_is_refused():
    with pytest.raises(ValueError, match="slip is a probability"):
        make_students(slip=2)
