from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from sklearn_kt import PFAClassifier, make_sequences
from sklearn_kt.datasets import make_students
from tests.support import chances


def log_with_sets():
    log = make_students(300, 3, 20, random_state=0)
    skills = [(s, (s + 1) % 3) if row % 3 == 0 else (s,) for row, s in enumerate(log["skill"])]
    return log.assign(skill=skills)


def plain_design(log, transform):
    seen, design = Counter(), np.zeros((len(log), 3, 3))
    for row, (student, skills, correct) in enumerate(log.itertuples(index=False)):
        for skill in skills:
            design[row, skill] = 1, *transform([seen[student, skill, 1], seen[student, skill, 0]])
            seen[student, skill, correct] += 1
    return design.reshape(len(log), -1)


@pytest.mark.parametrize(("counts", "transform"), [("log", np.log1p), ("raw", np.array)])
def test_it_is_the_logistic_regression_on_counts(counts, transform):
    log = log_with_sets()
    X, y = make_sequences(log)
    design = plain_design(log, transform)
    reference = LogisticRegression(C=1e9, fit_intercept=False, tol=1e-10, max_iter=999).fit(
        design, y
    )
    model = PFAClassifier(counts, alpha=1e-6).fit(X, y)
    assert_allclose(model.params_.to_numpy().ravel(), reference.coef_[0], atol=2e-3)
    assert_allclose(chances(model, X), chances(reference, design), atol=1e-3)


def test_predictions_by_hand():
    log = pd.DataFrame(
        {"student": 1, "skill": ["a", "a", ("a", "b"), "c"], "correct": [1, 0, 1, 0]}
    )
    X, y = make_sequences(log)
    model = PFAClassifier("raw").fit(X[:3], y[:3])
    model.params_.loc["a"], model.params_.loc["b"] = [0.5, 0.3, -0.1], [-1.5, 9, 9]
    assert_allclose(chances(model, X), expit([0.5, 0.8, 0.7 - 1.5, -0.5]))


def test_partial_fit_comes_close_to_one_fit_on_everything():
    X, y = make_sequences(log_with_sets())
    half = X["student"] < 150
    in_turn = PFAClassifier().partial_fit(X[half], y[half]).partial_fit(X[~half], y[~half])
    assert_allclose(in_turn.params_, PFAClassifier().fit(X, y).params_, atol=0.01)


def test_skills_are_drawn_together_only_as_far_as_they_are_alike():
    def spread(**truth):
        log = make_students(60, 30, 60, prior=0, learn=0, random_state=0, **truth)
        return PFAClassifier().fit(*make_sequences(log)).params_["easiness"].std()

    assert spread(guess=0.5) < 0.1
    assert spread(guess=np.linspace(0.1, 0.9, 30)) == pytest.approx(1.2, abs=0.25)


def test_raw_counts_in_the_thousands_converge():
    X, y = make_sequences(make_students(3, 2, 5000, random_state=0))
    assert chances(PFAClassifier("raw").fit(X, y), X).mean() == pytest.approx(y.mean(), abs=1e-3)
