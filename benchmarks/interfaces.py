"""Everything else that users call, in milliseconds, on a small and a large simulated log."""

import pickle
import tempfile

import numpy as np
from sklearn.model_selection import cross_val_score

import sklearn_kt as kt
from benchmarks.jobs.harness import timed
from sklearn_kt import probes
from sklearn_kt.datasets import make_students

SIZES = {"2,500 answers": 25, "100,000": 1_000, "1,000,000": 10_000}
_LARGEST_FOR_SLOW_WORK = 100_000


def calls(log, models, folder):
    X, y = kt.make_sequences(log)
    text = log.astype({"student": str, "skill": str})
    sets = text.assign(skill=text["skill"] + ";x" + (log["skill"] % 7).astype(str))
    with_sets = kt.make_sequences(sets, skill_sep=";")[0]
    half = np.random.default_rng(0).permutation(len(X))[::2]
    yield "make_sequences", lambda: kt.make_sequences(log)
    yield "make_sequences, text ids", lambda: kt.make_sequences(text)
    yield "make_sequences, skill sets", lambda: kt.make_sequences(sets, skill_sep=";")
    yield "take half of X", lambda: X.iloc[half]
    yield "pickle half of X", lambda: pickle.dumps(X.iloc[half])
    yield "SpreadShuffler", lambda: kt.SpreadShuffler().transform(X)
    yield "SkillMerger", lambda: kt.SkillMerger().transform(with_sets)
    yield "HistoryFeatures", lambda: kt.HistoryFeatures().fit_transform(X, y)
    yield "audit", lambda: kt.audit(X, y)
    for name, model in models.items():
        yield f"{name}, one row", lambda model=model: model.predict_proba(X.iloc[[-1]])
    for n_jobs in 1, 2:
        yield (
            f"cross_val_score, BKT, n_jobs={n_jobs}",
            lambda n_jobs=n_jobs: cross_val_score(kt.BKTClassifier(), X, y, n_jobs=n_jobs),
        )
    if len(X) > _LARGEST_FOR_SLOW_WORK:
        return
    for n_jobs in 1, 2:
        yield (
            f"cross_val_score, DKT, n_jobs={n_jobs}",
            lambda n_jobs=n_jobs: cross_val_score(kt.DKTClassifier(), X, y, n_jobs=n_jobs),
        )
    for name, model in models.items():
        if name != "BoostedKT":
            yield f"{name}, predict_skills", lambda model=model: model.predict_skills(X)
    dkt = models["DKT"]
    yield "ActivationProbe", lambda: kt.ActivationProbe(dkt).transform(X)
    yield "update_diagnostics", lambda: probes.update_diagnostics(dkt, X, y)
    if len(X) < _LARGEST_FOR_SLOW_WORK:  # these do not depend on the log
        yield "OracleSimulator", lambda: kt.OracleSimulator(dkt).run([7, 8, 24])
        yield "skill_influence", lambda: probes.skill_influence(dkt)
        for name, model in models.items():
            yield f"{name}, save", lambda model=model: kt.save(model, f"{folder}/model")
            yield f"{name}, load", lambda: kt.load(f"{folder}/model")


def run():
    X, y = kt.make_sequences(make_students(200, 100, 100, random_state=0))
    names = "BKT", "PFA", "DKT", "DKVMN", "BoostedKT"
    models = {name: getattr(kt, f"{name}Classifier")().fit(X, y) for name in names}
    table = {}
    with tempfile.TemporaryDirectory() as folder:
        for size, n_students in SIZES.items():
            for work, call in calls(
                make_students(n_students, 100, 100, random_state=1), models, folder
            ):
                if work not in table:
                    call()  # compiles, or starts the workers
                table.setdefault(work, {"work": work})[size] = 1000 * timed(call, 0.2)[0]
    return table.values()
