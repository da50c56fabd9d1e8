"""One model on a simulated log in the shape of EdNet."""

import time

import numpy as np

import sklearn_kt as kt
from benchmarks.jobs.harness import memory_mb, serve
from sklearn_kt.datasets import make_students


def job(n_answers, model, n_students=None, items_per_skill=0, **parameters):
    model = getattr(kt, f"{model}Classifier")(**parameters)
    options = {"items_per_skill": items_per_skill, "random_state": 0}
    X, y = kt.make_sequences(make_students(30, **options))
    model.fit(X, y).predict(X)
    before = memory_mb("VmRSS")

    # EdNet has 121 answers a student, with a median near 11 and tens of thousands at most.
    shares = (
        np.random.default_rng(0).lognormal(0, 2.2, n_students or n_answers // 121).clip(0, 4000)
    )
    lengths = np.maximum(1, np.round(shares / shares.sum() * n_answers)).astype(int)
    log = make_students(len(lengths), 1495, lengths, **options)
    marks = [time.perf_counter()]
    X, y = kt.make_sequences(log)
    marks.append(time.perf_counter())
    model.fit(X, y)
    marks.append(time.perf_counter())
    model.predict_proba(X)
    marks.append(time.perf_counter())
    seconds = dict(zip(["make_sequences", "fit", "predict"], np.diff(marks), strict=True))
    return {**seconds, "bytes_an_answer": (memory_mb() - before) * 2**20 / len(log)}


if __name__ == "__main__":
    serve(job)
