"""One of our models, from X and y through the public API."""

import warnings

from sklearn.base import clone

import sklearn_kt as kt
from benchmarks.jobs.harness import scores, serve, timed


def job(train, test, model, **parameters):
    warnings.filterwarnings("ignore", "Neighbouring rows")
    (X, y), (X_test, y_test) = (kt.make_sequences(log, features=["kind"]) for log in (train, test))
    model = getattr(kt, f"{model}Classifier")(**parameters)
    clone(model).fit(X[:600], y[:600]).predict(X[:9])  # start-up has a benchmark of its own
    fit, _ = timed(lambda: model.fit(X, y))
    predict, chances = timed(lambda: model.predict_proba(X_test))
    return {"fit": fit, "predict": predict, **scores(y_test, chances[:, 1])}


if __name__ == "__main__":
    serve(job)
