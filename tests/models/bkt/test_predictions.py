from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from scipy.stats import norm

from sklearn_kt import BKTClassifier, make_sequences
from sklearn_kt.sequences import skills_in

TEXTBOOK = {"prior": 0.4, "learn": 0.1, "guess": 0.2, "slip": 0.1}


def one_student(outcomes, skills="a"):
    return make_sequences(pd.DataFrame({"student": 0, "skill": skills, "correct": outcomes}))


def reference(model, log):
    """Each row's chance of a right answer and of mastery, from the public tables alone."""
    classes = {
        (family, *(None if pd.isna(x) else x for x in row[: -1 if family == "prior" else -2])): row
        for family, frame in model.class_params_.items()
        for row in frame.itertuples(index=False)
    }

    def get(family, skill, *labels):
        own = model.params_.loc[skill] if skill in model.skills_ else model.pooled_params_
        return classes.get((family, skill, *labels), own)

    grid = np.linspace(-3.25, 3.25, 16)
    results = []
    for _, rows in log.groupby("student"):
        levels, states = norm.pdf(grid) / norm.pdf(grid).sum(), {}
        for now, row in enumerate(rows.astype(object).fillna("missing").to_dict("records")):
            chances, masteries, likelihood, right = [], [], 0, row["correct"]
            for skill in skills_in(row["skill"]):
                if skill in states:
                    known, then, previous = states[skill]
                    if model.forget == "intervening":
                        known = known * (1 - get("", skill).forget) ** (now - then - 1)
                    pair = previous, row.get(model.pair_by)
                else:
                    known, pair = get("prior", skill, row.get(model.prior_by, "")).prior, [None] * 2
                emit = get("guess", skill, row.get(model.guess_by))
                guess = expit(logit(emit.guess) + model.ability_std_ * grid)
                succeed = expit(logit(1 - emit.slip) + model.ability_std_ * grid)
                chances.append(levels @ (known * succeed + (1 - known) * guess))
                masteries.append((levels * known).sum())
                if skill not in states and model.prior_by == "first_answer":
                    known = get("prior", skill, right).prior
                yes = known * (succeed if right else 1 - succeed)
                no = (1 - known) * (guess if right else 1 - guess)
                likelihood += yes + no
                move = get("learn", skill, *(pair if model.pair_by else [row.get(model.learn_by)]))
                known = (yes * (1 - move.forget) + no * move.learn) / (yes + no)
                states[skill] = known, now, row.get(model.pair_by)
            levels = levels * likelihood / (levels @ likelihood)
            results.append((np.mean(chances), np.mean(masteries)))
    return np.transpose(results)


def test_numbers_worked_by_hand():
    X, y = one_student([1, 0, 1])
    model = BKTClassifier(fixed=TEXTBOOK).fit(X, y)
    # Right: 0.36 / 0.48 = 0.75, then learning gives 0.775. Wrong: 0.0775 / 0.2575.
    mastery = np.array([0.4, 0.775, 0.1 + 0.9 * 0.0775 / 0.2575])
    assert_allclose(model.predict_mastery(X), mastery)
    assert_allclose(model.predict_proba(X)[:, 1], 0.2 + 0.7 * mastery)


def test_intervening_answers_are_each_a_chance_to_forget():
    X, y = one_student([1, 0, 0, 1], list("abba"))
    model = BKTClassifier(forget="intervening", fixed={**TEXTBOOK, "forget": 0.2}).fit(X, y)
    assert model.predict_mastery(X)[3] == pytest.approx((0.75 * 0.8 + 0.25 * 0.1) * 0.8**2)


def test_every_variant_agrees_with_a_plain_reference(fitted, mixed):
    log = mixed[2].iloc[:150].copy()
    log.loc[::7, "skill"], log.loc[::11, "skill"], log.loc[::5, "item"] = "new", "newer", 99
    X, _ = make_sequences(log, features=["video", "group"])
    chances, mastery = reference(fitted, log)
    assert_allclose(fitted.predict_proba(X)[:, 1], chances, atol=1e-8)
    assert_allclose(fitted.predict_mastery(X), mastery, atol=1e-8)
    rows = np.random.default_rng(0).integers(150, size=40)
    assert_allclose(fitted.predict_proba(X.iloc[rows])[:, 1], chances[rows], atol=1e-8)


def test_a_scan_goes_on_from_a_state(fitted, mixed):
    X = mixed[0][mixed[0]["student"] == 0]
    batch, recurrence = fitted._batch(X)[0], fitted._recurrence()
    scan, state, chances = recurrence.bind(batch.questions), recurrence.start(), []
    for t in range(len(X) - 1):
        one = {name: getattr(batch, name)[t : t + 1] for name in ("answered", "correct", "asked")}
        ends = np.arange(2)
        one = replace(batch, **one, starts=ends, query_starts=ends, step=batch.step[:1])
        chance, state = scan(one, state)
        chances.extend(chance)
    assert_allclose(chances, fitted.predict_proba(X)[:-1, 1])


def test_mastery_can_fall_after_a_long_run_of_successes():
    X, y = one_student([1] * 60 + [0] * 60)
    mastery = BKTClassifier(fixed=TEXTBOOK).fit(X, y).predict_mastery(X)
    assert mastery[60] == 1
    assert mastery[-1] < 0.2


def test_impossible_answers_give_no_nan():
    X, y = one_student([1, 0, 1, 0])
    for value in (0, 1):
        fixed = {"prior": value, "learn": value, "guess": 0, "slip": 0}
        model = BKTClassifier(fixed=fixed, ability=bool(value)).fit(X, y)
        assert np.isfinite([model.predict_proba(X)[:, 1], model.smooth_mastery(X, y)]).all()


def test_predictions_follow_edited_parameters():
    X, y = one_student([1, 0])
    model = BKTClassifier().fit(X, y)
    model.params_.loc["a", "prior"] = 0.125
    assert model.predict_mastery(X)[0] == 0.125
    model.params_.loc["a", "prior"] = 12.5
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_mastery(X)


@pytest.mark.parametrize("ability", [False, True])
def test_smoothing_agrees_with_a_sum_over_all_paths(ability):
    outcomes, skills = [0, 1, 0, 0, 1, 1, 1], "abaabab"
    X, y = one_student(outcomes, list(skills))
    fixed = {**TEXTBOOK, "forget": 0.05}
    model = BKTClassifier(forget="intervening", ability=ability, fixed=fixed).fit(X, y)
    grid, paths = np.linspace(-3.25, 3.25, 16), np.array(list(product([0, 1], repeat=7)))
    joint = np.tile(norm.pdf(grid), (len(paths), 1))
    for t, skill in enumerate(skills):
        last = skills.rfind(skill, 0, t)
        known = 0.4 if last < 0 else np.where(paths[:, last], 0.95, 0.1) * 0.95 ** (t - last - 1)
        right = expit(logit(np.where(paths[:, t], 0.9, 0.2))[:, None] + model.ability_std_ * grid)
        joint *= np.where(paths[:, t], known, 1 - known)[:, None] * abs(1 - outcomes[t] - right)
    expected = joint.sum(axis=1) @ paths / joint.sum()
    assert_allclose(model.smooth_mastery(X, y), expected, atol=1e-5)
    assert_allclose(model.smooth_mastery(X.iloc[[6, 2]], [1, 0]), expected[[6, 2]], atol=1e-5)


def test_smoothing_keeps_students_apart(fitted, mixed):
    X, y, _ = mixed
    rows = X["student"] == 7
    assert_allclose(fitted.smooth_mastery(X, y)[rows], fitted.smooth_mastery(X[rows], y[rows]))


def test_samples_follow_the_model(fitted):
    log = fitted.sample(1500, 10, random_state=0)
    X, y = make_sequences(log, features=[name for name in ("video", "group") if name in log])
    chances = pd.Series(fitted.predict_proba(X)[:, 1])
    assert (y - chances).groupby(chances.rank() // 3751).mean().abs().max() < 0.025
    pd.testing.assert_frame_equal(log, fitted.sample(1500, 10, random_state=0))


def test_sampling_keeps_a_plan():
    fixed = {"prior": 0, "learn": 1, "guess": 0, "slip": 0}
    model = BKTClassifier(fixed=fixed).fit(*one_student([0, 1], list("ab")))
    plan = pd.DataFrame({"student": [1, 2, 1, 1, 2], "skill": list("aabaa")}, index=list("vwxyz"))
    expected = plan.assign(response=range(5), correct=[0, 0, 0, 1, 1])
    pd.testing.assert_frame_equal(model.sample(plan=plan), expected)
