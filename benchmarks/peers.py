"""Fit and predict, beside pyBKT, pyKT and a PFA written with pandas."""

import tempfile
from contextlib import contextmanager

import numpy as np
import pandas as pd

from benchmarks.data import load
from benchmarks.processes import pybkt_python, pykt_source, run_job

DATA = ["0910_b", "CAT", "EdNet", "50 students"]
VARIANTS = {
    "forgetting": ({"forget": True}, {"forgets": True}),
    "multilearn": ({"learn_by": "kind"}, {"multilearn": "kind"}),
    "multigs": ({"guess_by": "kind"}, {"multigs": "kind"}),
    "multipair": ({"pair_by": "kind"}, {"multipair": "kind"}),
    "multiprior": ({"prior_by": "first_answer"}, {"multiprior": True}),
}


@contextmanager
def files(name):
    """The same two files for everyone: a set of skills is one skill, and `kind` a made-up class."""
    log = pd.concat(load(name), keys=["train", "test"])
    log["skill"] = log["skill"].factorize()[0]
    log["kind"] = np.random.default_rng(0).integers(3, size=len(log))
    with tempfile.TemporaryDirectory() as folder:
        paths = {part: f"{folder}/{part}.csv" for part in ("train", "test")}
        for part, path in paths.items():
            log.loc[part, ["student", "skill", "correct", "kind"]].to_csv(path, index=False)
        yield paths


def row(name, work, key, ours, peer_name, peer):
    figures = {"data": name, "work": work, "peer": peer_name}
    figures |= {"ours_seconds": ours[key], "peer_seconds": peer[key]}
    for measure in ("peak_mb", "auc", "log_loss") if key != "predict" else ():
        known = key == "fit" or measure == "peak_mb"
        figures |= {
            f"{side}_{measure}": result.get(measure) if known else None
            for side, result in (("ours", ours), ("peer", peer))
        }
    return figures


def classical(name, paths):
    ours, peer = (
        run_job("ours", **paths, model="BKT"),
        run_job("pybkt_model", pybkt_python(), **paths),
    )
    for key in "fit", "predict":
        yield row(name, f"BKT {key}", key, ours, "pyBKT", peer)
    for variant, (our_options, options) in VARIANTS.items() if name == DATA[0] else ():
        ours = run_job("ours", **paths, model="BKT", **our_options)
        peer = run_job("pybkt_model", pybkt_python(), **paths, **options)
        yield row(name, f"BKT fit, {variant}", "fit", ours, "pyBKT", peer)
    ours, peer = run_job("ours", **paths, model="PFA"), run_job("pandas_pfa", **paths)
    yield row(name, "PFA fit", "fit", ours, "pandas", peer)


def neural(name, paths, full):
    def pykt(model, sizes, epochs, n_batches):
        settings = {"model": model, "sizes": sizes, "epochs": epochs, "n_batches": n_batches}
        return run_job("pykt_model", **paths, source=pykt_source(), **settings)

    def ours(model, **parameters):
        return run_job("ours", **paths, model=model, random_state=0, **parameters)

    def same_size(model, label, peer, **sizes):
        # A whole fit of one epoch on all rows, its set-up included.
        result = ours(model, max_epochs=1, validation_fraction=0, **sizes)
        result["epoch"] = result["fit"]
        for key in "epoch", "predict":
            yield row(name, f"{model} {key}, {label}", key, result, "pyKT", peer)

    peer = pykt("DKT", [200], 17, None if full and name == DATA[0] else 10)
    yield row(name, "DKT default fit", "fit", ours("DKT"), "pyKT, 17 epochs", peer)
    yield from same_size("DKT", "200 units", peer, hidden_size=200, embedding_size=200)
    peer = pykt("DKVMN", [64, 20], 82, 6)
    yield row(name, "DKVMN default fit", "fit", ours("DKVMN"), "pyKT 64 x 20, 82 epochs", peer)
    peer = pykt("DKVMN", [200, 50], 1, 2)
    yield from same_size("DKVMN", "200 x 50", peer, hidden_size=200, memory_size=50)


def run(data=DATA, full=False):
    for name in data:
        with files(name) as paths:
            yield from classical(name, paths)
            yield from neural(name, paths, full)
