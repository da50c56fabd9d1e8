"""Cross-validation and searches in other processes."""

import os
from contextlib import contextmanager
from unittest import mock

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline

import sklearn_kt as kt
from sklearn_kt._compute.threads import n_threads
from sklearn_kt.datasets import make_students


@contextmanager
def no_thread_limit():
    """Workers inherit a limit from the environment, which would hide a missing one."""
    with mock.patch.dict(os.environ):  # this also undoes the limits that Dask writes there
        os.environ.pop("OMP_NUM_THREADS", None)
        yield


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    with (
        no_thread_limit(),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_search_on_dask_scores_as_a_local_one(client):
    X, y = kt.make_sequences(make_students(60, 4, 20, items_per_skill=2, random_state=0))
    models = [
        kt.PFAClassifier(),
        kt.BKTClassifier(),
        kt.DKTClassifier(8, max_epochs=2, random_state=0),
    ]

    def scores(model, X, y):
        return {"brier": np.mean((model.predict_proba(X)[:, 1] - y) ** 2), "process": os.getpid()}

    def search(n_jobs):
        pipeline = Pipeline([("spread", kt.SpreadShuffler()), ("model", None)])
        options = {"cv": kt.StudentKFold(2), "refit": False, "error_score": "raise"}
        grid = GridSearchCV(pipeline, {"model": models}, scoring=scores, n_jobs=n_jobs, **options)
        return grid.fit(X, y).cv_results_

    with joblib.parallel_config(backend="dask"):
        remote = search(-1)
    local = search(None)
    for split in "split0", "split1":
        assert_allclose(remote[f"{split}_test_brier"], local[f"{split}_test_brier"], rtol=1e-6)
        assert set(remote[f"{split}_test_process"]) <= set(client.run(os.getpid).values())


def test_models_fitted_on_dask_come_back_whole(client):
    X, y = kt.make_sequences(make_students(60, 4, 20, random_state=0))
    with joblib.parallel_config(backend="dask"):
        remote = cross_validate(kt.BKTClassifier(), X, y, cv=2, n_jobs=-1, return_estimator=True)
    local = cross_validate(kt.BKTClassifier(), X, y, cv=2, return_estimator=True)
    assert_allclose(remote["test_score"], local["test_score"])
    for there, here in zip(remote["estimator"], local["estimator"], strict=True):
        assert_allclose(there.predict_proba(X), here.predict_proba(X))
    assert set(client.run(n_threads).values()) == {1}


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
@pytest.mark.parametrize("rows", [slice(None), slice(50_000, None)], ids=["whole", "part"])
def test_n_jobs_shares_the_cores_and_one_copy_of_the_log(rows):
    X, y = kt.make_sequences(make_students(4000, 5, 100, random_state=0))

    def look(model, X, y):
        codes = X["history"].array.log.columns["skill"].codes
        file = os.stat(codes.filename).st_ino if isinstance(codes, np.memmap) else 0
        return {"threads": n_threads(), "file": file, "accuracy": model.score(X, y)}

    def run(n_jobs):
        options = {"scoring": look, "n_jobs": n_jobs, "error_score": "raise"}
        return cross_validate(
            kt.PFAClassifier(), X[rows], y[rows], cv=kt.StudentKFold(3), **options
        )

    with no_thread_limit():
        workers = run(2)
    assert set(workers["test_threads"]) == {joblib.cpu_count() // 2}
    assert_allclose(workers["test_accuracy"], run(None)["test_accuracy"])
    assert 0 not in workers["test_file"]
    assert len(set(workers["test_file"])) == 1
