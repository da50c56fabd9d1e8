"""Time a tracer's calls, after short and long histories, beside an update of pyBKT's Roster."""

import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import sklearn_kt as kt
from benchmarks.processes import pybkt_python, run_job
from sklearn_kt import make_best_lr
from sklearn_kt.datasets import make_students

N_SKILLS = 100
HISTORIES = 100, 100_000


def seconds_a_call(call: Callable[[int, int], object], n_calls: int) -> float:
    """The median of five rounds, after one that meets every skill."""
    rng = np.random.default_rng(0)
    for skill in range(N_SKILLS):
        call(skill, 1)
    rounds = []
    for _ in range(5):
        answers = rng.integers([N_SKILLS, 2], size=(n_calls, 2)).tolist()
        start = time.perf_counter()
        for skill, correct in answers:
            call(skill, correct)
        rounds.append((time.perf_counter() - start) / n_calls)
    return float(np.median(rounds))


def time_model(name: str, model: Any, n_calls: int) -> list[dict]:
    tracer = kt.Tracer(model)

    def update(skill: int, correct: int) -> None:
        tracer.update(0, skill, correct)

    def update_and_predict(skill: int, correct: int) -> None:
        tracer.update(0, skill, correct)
        tracer.predict(0, skill)

    rows = []
    for length in HISTORIES:
        tracer.forget(0)
        tracer.update_many(make_students(1, N_SKILLS, length, random_state=1))
        state = tracer.get_state(0)
        for work, call in ("update", update), ("update and prediction", update_and_predict):
            tracer.set_state(0, state)
            seconds = seconds_a_call(call, n_calls)
            rows.append(
                {"work": f"{name} {work}, after {length:,} answers", "ours_seconds": seconds}
            )
    return rows


def run() -> list[dict]:
    log = make_students(200, N_SKILLS, 100, random_state=0)
    X, y = kt.make_sequences(log)
    with tempfile.NamedTemporaryFile() as file:
        log[log["skill"] == 0].to_csv(file.name)
        roster = run_job(
            "pybkt_model", pybkt_python(), train=file.name, test=file.name, roster=True
        )
    models = {
        "BKT": (kt.BKTClassifier(), 2000),
        "PFA": (kt.PFAClassifier(), 2000),
        "DKT": (kt.DKTClassifier(max_epochs=1, random_state=0), 1000),
        "DKVMN": (kt.DKVMNClassifier(max_epochs=1, random_state=0), 1000),
        "Boosted": (kt.BoostedKTClassifier(random_state=0), 200),
        "Best-LR": (make_best_lr(), 50),
        "SAKT": (kt.SAKTClassifier(max_epochs=1, random_state=0), 20),
    }
    return [
        row | {"peer_seconds": roster["update"]}
        for name, (model, n_calls) in models.items()
        for row in time_model(name, model.fit(X, y), n_calls)
    ]
