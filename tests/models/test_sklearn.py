"""The models inside scikit-learn's own tools."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_kt import PFAClassifier, SkillMerger, SpreadShuffler, StudentKFold, make_sequences
from tests.support import MODELS, SKLEARN, chances, training_log

X, y = make_sequences(training_log(n_students=90))
CV = StudentKFold(3)
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@every_model
def test_pipeline_in_a_parallel_search(model):
    pipeline = make_pipeline(SkillMerger(), SpreadShuffler(), model)
    grid = {"skillmerger__mapping": [None, {0: 1}]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, cv=CV, scoring="roc_auc", n_jobs=n_jobs, error_score="raise")
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for n_jobs in (1, 2)
    )
    assert_allclose(parallel, serial, atol=1e-4)
    assert (serial > 0.55).all()


@every_model
def test_cross_val_predict_matches_a_loop(model):
    predicted = cross_val_predict(model, X, y, cv=CV, method="predict_proba")[:, 1]
    for train, test in CV.split(X):
        fold = clone(model).fit(X.iloc[train], y.iloc[train])
        assert_allclose(predicted[test], chances(fold, X.iloc[test]))


@every_model
def test_learning_curve(model):
    scores = learning_curve(model, X, y, cv=CV, train_sizes=[0.5, 1], scoring="roc_auc")[2]
    assert (scores.mean(axis=1) > 0.55).all()


@every_model
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(model, cv=CV),
        lambda model: StackingClassifier([("a", model), ("b", PFAClassifier())], cv=CV),
        lambda model: VotingClassifier([("a", model), ("b", PFAClassifier())], voting="soft"),
        lambda model: BaggingClassifier(model, n_estimators=2, random_state=0),
    ],
    ids=["calibration", "stacking", "voting", "bagging"],
)
def test_meta_estimators(model, wrap):
    assert roc_auc_score(y, chances(wrap(model).fit(X, y), X)) > 0.6


def test_the_classical_models_load_no_torch():
    code = """
import sys
from sklearn_kt import BKTClassifier, PFAClassifier, datasets, make_sequences
X, y = make_sequences(datasets.make_students(10))
BKTClassifier().fit(X, y), PFAClassifier().fit(X, y)
print("torch" in sys.modules, "matplotlib" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False False\n"


class OneAnswerStudents(ClassifierMixin, BaseEstimator):
    """Turns each numeric row into a student with one answer, on a skill made of its signs.

    Weights, fitting and prediction are the model's; checks on the numeric array are this class's.
    """

    def __init__(self, model):
        self.model = model

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True
        return tags

    def _table(self, X):
        skills = (X[:, :3] > 0.5) @ 2 ** np.arange(X[:, :3].shape[1])
        return make_sequences(
            pd.DataFrame({"student": range(len(X)), "skill": skills, "correct": 0})
        )[0]

    def fit(self, X, y, sample_weight=None):
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, y = np.unique(y, return_inverse=True)
        self.model_ = clone(self.model).fit(self._table(X), y, sample_weight)
        return self

    def predict_proba(self, X):
        check_is_fitted(self)
        return self.model_.predict_proba(self._table(validate_data(self, X, reset=False)))

    def predict(self, X):
        check_is_fitted(self)
        return self.classes_[self.model_.predict(self._table(validate_data(self, X, reset=False)))]


def expected_failures(adapter):
    check = "check_sample_weight_equivalence_on_dense_data"
    if SKLEARN < (1, 7):
        return {check: "this version gives a binary classifier different labels in its two fits"}
    if type(adapter.model).__name__ in ("BKTClassifier", "PFAClassifier"):
        return {}
    reason = "the adapter makes a repeated row a new student, which changes the random splits"
    return {check: reason}


@estimator_checks.parametrize_with_checks(
    [OneAnswerStudents(model) for model in MODELS.values()],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks_through_the_adapter(estimator, check):
    check(estimator)


@every_model
@pytest.mark.parametrize(
    "check",
    ["no_attributes_set_in_init", "parameters_default_constructible", "set_params"],
)
def test_estimator_checks_on_the_model_itself(model, check):
    getattr(estimator_checks, f"check_{check}")(type(model).__name__, model)
