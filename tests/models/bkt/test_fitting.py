import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, roc_auc_score

from sklearn_kt import BKTClassifier, make_sequences
from sklearn_kt.datasets import make_students, read_log
from sklearn_kt.models.bkt._ability import AbilityLoss


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X))


def simulate(prior=0.3, learn=0.15, guess=0.2, slip=0.1, forget=0.0, n_skills=1):
    """Students with hidden states. A parameter may be a list by class, or by pair."""
    rng, n, length = np.random.default_rng(0), 24_000 // n_skills**2, 12 * n_skills
    group, item = rng.integers(2, size=n), rng.integers(2, size=(length, n))
    skill, rows = rng.integers(n_skills, size=(length, n)), np.arange(n)
    known, correct = rng.random((n_skills, n)) < np.resize(prior, 2)[group], []
    begun = np.zeros_like(known)
    for t in range(length):
        now = known[skill[t], rows]
        chance = np.where(now, 1 - np.resize(slip, 2)[item[t]], np.resize(guess, 2)[item[t]])
        correct.append(rng.random(n) < chance)
        begun[skill[t], rows] = True
        known &= ~begun | (rng.random(known.shape) >= forget)
        known[skill[t], rows] |= ~now & (
            rng.random(n) < np.resize(learn, (2, 2))[item[t - 1], item[t]]
        )
    columns = {"student": np.tile(rows, length), "group": np.tile(group, length)}
    columns |= {"skill": skill.ravel(), "item": item.ravel(), "correct": np.ravel(correct)}
    return make_sequences(pd.DataFrame(columns).reset_index(names="response"), features=["group"])


@pytest.mark.parametrize(
    ("truth", "settings"),
    [({}, {}), ({"forget": 0.05}, {"forget": True}), ({"ability": 0.8}, {"ability": True})],
)
def test_true_parameters_are_recovered(truth, settings):
    log, params = make_students(6000, 3, 40, **truth, return_params=True, random_state=0)
    model = BKTClassifier(**settings).fit(*make_sequences(log))
    assert_allclose(model.params_, params, atol=0.025)
    assert model.ability_std_ == pytest.approx(truth.get("ability", 0), abs=0.04)


@pytest.mark.parametrize(
    ("truth", "settings"),
    [
        ({"prior": [0.1, 0.6]}, {"prior_by": "group"}),
        ({"learn": [0.05, 0.3]}, {"learn_by": "item"}),
        ({"learn": [0.05, 0.3, 0.15, 0.4]}, {"pair_by": "item"}),
        ({"guess": [0.1, 0.35], "slip": [0.2, 0.05]}, {"guess_by": "item"}),
        (
            {"prior": [0.1, 0.6], "learn": [0.05, 0.3], "guess": [0.1, 0.35]},
            {"prior_by": "group", "learn_by": "item", "guess_by": "item"},
        ),
    ],
)
def test_true_parameters_of_classes_are_recovered(truth, settings):
    model = BKTClassifier(**settings).fit(*simulate(**truth))
    for name, values in truth.items():
        frame = model.class_params_["guess" if name == "slip" else name].dropna()
        assert_allclose(frame[name], values, atol=0.03)


def test_forgetting_by_intervening_answers_is_recovered():
    model = BKTClassifier(forget="intervening").fit(*simulate(forget=0.03, n_skills=3))
    assert_allclose(model.params_["forget"], 0.03, atol=0.004)
    assert_allclose(model.params_["learn"], 0.15, atol=0.02)


def test_a_first_answer_sets_the_prior_but_does_not_predict_itself():
    X, y = simulate()
    model, plain = BKTClassifier(prior_by="first_answer").fit(X, y), BKTClassifier().fit(X, y)
    assert np.ptp(model.predict_proba(X[:24_000])[:, 1]) == 0
    # These students are plain BKT's, for whom the first outcome says no more than Bayes' rule.
    assert_allclose(model.predict_proba(X), plain.predict_proba(X), atol=0.03)


def test_the_fit_is_the_optimum_for_the_given_rows(mixed):
    log = mixed[2].assign(skill=np.arange(900) % 2)
    X, y = make_sequences(log)
    rows = np.random.default_rng(0).random(900) < 0.6
    X, y = (
        X[rows],
        y[rows].to_numpy() ^ (np.arange(rows.sum()) % 9 == 0),
    )  # y may differ from the histories
    model = BKTClassifier(forget="intervening", shrinkage=0, allow_degenerate=True, tol=1e-7)
    ours = loss(model.fit(X, y), X, y)

    def objective(values):
        model.params_.iloc[:] = values.reshape(2, 5)
        return -np.log(model.predict_proba(X)[np.arange(len(y)), y]).mean()

    start = model.params_.to_numpy().ravel()
    assert (
        minimize(objective, start, bounds=[(0, 1)] * 10, options={"maxiter": 8}).fun > ours - 1e-4
    )


def test_the_likelihood_and_its_gradient_are_those_of_the_predictions(fitted, mixed):
    X, y = mixed[0].iloc[::2], mixed[1].iloc[::2].to_numpy(np.int8)
    (batch, _), model = fitted._batch(X), fitted._recurrence()
    objective = AbilityLoss(model.table, batch, y, np.ones(len(y)))
    value, slopes, _ = objective(model.values, model.spread)
    assert value / len(y) == pytest.approx(loss(fitted, X, y), abs=1e-5)
    nudge = np.random.default_rng(0).normal(size=slopes.shape) * model.values * (1 - model.values)
    up, down = (objective(model.values + h * nudge, model.spread)[0] for h in (0.01, -0.01))
    assert (slopes * nudge).sum() == pytest.approx((up - down) / 0.02, rel=0.02, abs=0.02)


def test_held_out_answers_in_histories_are_no_targets():
    log = pd.DataFrame({"student": np.arange(400) // 2, "skill": "a", "correct": 1})
    log.loc[1::8, "correct"] = 0
    X, y = make_sequences(log)
    # Were the first answers, all right, targets too, the chance would be 0.875.
    fixed = {"prior": 1, "learn": 0, "guess": 0}
    model = BKTClassifier(fixed=fixed, shrinkage=0).fit(X[1::2], y[1::2])
    assert model.params_.loc["a", "slip"] == pytest.approx(0.25, abs=1e-3)


def test_a_weight_of_two_is_a_repeated_row(mixed, settings):
    X, y, _ = mixed
    weight = np.random.default_rng(0).integers(3, size=len(y))
    rows = np.repeat(np.arange(len(y)), weight)
    weighted = BKTClassifier(**settings).fit(X, y, sample_weight=weight)
    repeated = BKTClassifier(**settings).fit(X.iloc[rows], y.iloc[rows])
    atol = 1e-3 if weighted.ability else 1e-12
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=atol)


def test_huge_weights_give_maximum_likelihood():
    X, y = make_sequences(make_students(random_state=0))
    heavy = BKTClassifier().fit(X, y, sample_weight=1e60)
    assert loss(heavy, X, y) == pytest.approx(
        loss(BKTClassifier(shrinkage=0).fit(X, y), X, y), abs=1e-4
    )


def test_the_order_of_students_and_the_threads_do_not_matter(monkeypatch):
    log = make_students(800, 6, 50, random_state=0)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    first = BKTClassifier().fit(*make_sequences(log))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    backward = log.sort_values("student", ascending=False, kind="stable")
    assert first.params_.equals(BKTClassifier().fit(*make_sequences(backward)).params_)


def test_seeds_repeat_and_agree(mixed):
    X, y, _ = mixed
    first, again, other = (BKTClassifier(random_state=seed).fit(X, y) for seed in (0, 0, 1))
    assert first.params_.equals(again.params_)
    assert_allclose(first.params_, other.params_, atol=0.02)


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(0, 1)), max_size=60),
    st.sampled_from([{}, {"shrinkage": 0}, {"prior_by": "first_answer"}]),
)
def test_a_right_answer_never_lowers_mastery(rows, settings):
    log = pd.DataFrame([(0, 0, 1), (0, 0, 0), *rows], columns=["student", "skill", "correct"])
    model = BKTClassifier(**settings).fit(*make_sequences(log))
    X, _ = make_sequences(pd.DataFrame({"student": 0, "skill": np.arange(12) // 3, "correct": 1}))
    assert (np.diff(model.predict_mastery(X).reshape(4, 3)) >= -1e-9).all()


def test_declining_students_need_allow_degenerate():
    X, y = make_sequences(make_students(500, 1, 20, guess=0.9, slip=0.8, random_state=0))
    for allowed in (False, True):
        params = BKTClassifier(allow_degenerate=allowed).fit(X, y).params_.loc[0]
        assert (params["guess"] + params["slip"] > 1 + 1e-9) == allowed


def test_rare_and_unseen_skills_stay_near_the_pooled_estimate():
    truth = {"prior": 0.7, "learn": 0.3, "guess": 0.3, "slip": 0.05}
    log = make_students(2000, 3, 20, **truth, random_state=0)
    rare = pd.DataFrame({"student": -1, "skill": 9, "correct": [1, 1, 1]})
    model = BKTClassifier().fit(*make_sequences(pd.concat([log, rare])))
    assert_allclose(model.pooled_params_, [*truth.values(), 0], atol=0.04)
    assert_allclose(model.params_.loc[9], model.pooled_params_, atol=0.05)


def test_fixed_values_and_bounds_hold(mixed):
    fixed = {"slip": 0.1, "prior": {"a": 0.25}, "guess": {("b", 2): 0.05}}
    model = BKTClassifier(guess_by="item", fixed=fixed, bounds={"learn": (0.4, 0.6)}, ability=True)
    params, classes = model.fit(*mixed[:2]).params_, model.class_params_["guess"]
    assert {*params["slip"], *classes["slip"]} == {0.1}
    assert params.index[params["prior"] == 0.25].tolist() == ["a"]
    assert classes.loc[classes["guess"] == 0.05, ["skill", "class"]].values.tolist() == [["b", 2]]
    assert params["learn"].between(0.4, 0.6).all()
    frozen = BKTClassifier(fixed=params[["guess", "learn"]]).fit(*mixed[:2])
    assert frozen.params_[["guess", "learn"]].equals(params[["guess", "learn"]])


def test_the_search_begins_at_the_initial_values(mixed):
    initial = {"prior": 0.9, "learn": 0.6, "guess": 0.4, "slip": 0.3}
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = BKTClassifier(initial=initial, max_iter=1).fit(*mixed[:2])
    assert_allclose(model.params_.loc["a"], [*initial.values(), 0], atol=1e-6)


def test_a_setting_for_an_absent_skill_warns(mixed):
    with pytest.warns(UserWarning, match=r"fixed\['slip'\] names \['typo'\]"):
        BKTClassifier(fixed={"slip": {"typo": 0.1}}).fit(*mixed[:2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learn_by": "video", "pair_by": "item"}, "learn_by='video' and pair_by='item'"),
        ({"fixed": {"slip": 0.4}, "bounds": {"slip": (0, 0.3)}}, "fixed.'slip'. lies outside bou"),
        ({"initial": {"slip": {"b": 0.4}}, "bounds": {"slip": (0, 0.3)}}, "skill 'b': initial"),
        ({"initial": {"slip": 0.4}, "fixed": {"slip": 0.3}}, "initial.'slip'. differs from fixed"),
        ({"fixed": {"forget": 0.1}}, "forget=False"),
        ({"fixed": {"guess": 0.6, "slip": 0.6}}, r"slip \+ guess .* allow_degenerate"),
        ({"bounds": {"slip": (0.3, 0.1)}}, r"must be \(low, high\)"),
        ({"bounds": {"slip": 0.3}}, "must be a pair"),
        ({"fixed": {"slip": 10}}, "must be a probability"),
        ({"fixed": {"slips": 0.1}}, "names 'slips'"),
        ({"guess_by": "template"}, "guess_by='template' .* features="),
        ({"prior_by": "correct"}, "first_answer"),
        ({"prior_by": "student"}, "features="),
    ],
)
def test_wrong_settings_are_named(mixed, settings, message):
    with pytest.raises(ValueError, match=message):
        BKTClassifier(**settings).fit(*mixed[:2])


@pytest.mark.parametrize("settings", [{}, {"guess_by": "item", "forget": True}, {"ability": True}])
def test_weekly_fits_come_close_to_one_fit(settings):
    log = make_students(1500, 5, 48, items_per_skill=3, ability=0.5, random_state=0)
    X, y = make_sequences(log)
    test, week = X["student"] >= 1000, X.groupby("student").cumcount() // 12
    train = ~test & ((X["skill"] > 0) | (week > 0))  # skill 0 is new in the second week
    weekly = BKTClassifier(**settings)
    for number in range(4):
        weekly.partial_fit(X[rows := train & (week == number)], y[rows])
    whole, last = clone(weekly).fit(X[train], y[train]), clone(weekly).fit(X[rows], y[rows])
    weekly_loss, whole_loss, last_loss = (loss(m, X[test], y[test]) for m in (weekly, whole, last))
    assert weekly.skills_.tolist() == [1, 2, 3, 4, 0]
    assert weekly_loss < min(whole_loss + 0.001, last_loss)


def test_partial_fit_leaves_other_skills_alone(fitted, mixed):
    before, classes = fitted.params_, fitted.class_params_
    new = mixed[2].iloc[:30].assign(skill="d", item=7, correct=1)
    fitted.partial_fit(*make_sequences(new, features=["video", "group"]))
    assert_allclose(fitted.params_.iloc[:3], before, atol=1e-4)
    for family, frame in classes.items():
        kept = fitted.class_params_[family].iloc[: len(frame)]
        assert_allclose(kept[family], frame[family], atol=1e-4)
    assert fitted.params_.loc["d", "prior"] > before["prior"].min()


def test_partial_fit_refuses_another_variant(mixed):
    model = BKTClassifier().fit(*mixed[:2]).set_params(forget=True)
    with pytest.raises(ValueError, match="forget has changed"):
        model.partial_fit(*mixed[:2])


def test_one_student_with_100_000_answers():
    log, truth = make_students(1, 1, 100_000, forget=0.05, return_params=True, random_state=0)
    params = BKTClassifier(forget=True).fit(*make_sequences(log)).params_
    assert_allclose(params.iloc[:, 1:], truth.iloc[:, 1:], atol=0.02)


def test_auc_on_assistments(data_folder):
    train, (X, y) = (
        make_sequences(read_log(data_folder / f"xiong/0910_b_{part}.csv"))
        for part in ("train", "test")
    )
    assert roc_auc_score(y, BKTClassifier().fit(*train).predict_proba(X)[:, 1]) > 0.70
