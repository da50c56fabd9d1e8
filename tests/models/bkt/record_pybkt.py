"""Record pyBKT's parameters and predictions on simulated students, for test_pybkt.py.

pyBKT needs older libraries than this project, so run this in an environment of its own::

    pip install scikit-learn==1.7.2 pandas==2.3.3 numpy==2.2.6 requests setuptools wheel
    pip install --no-binary pybkt --no-build-isolation pybkt==1.4.3
    python tests/models/bkt/record_pybkt.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent / "recorded"
N_TRAIN, N_TEST, N_ANSWERS = 500, 150, 16
VARIANTS = {
    "plain": {},
    "forgets": {"forgets": True},
    "multilearn": {"multilearn": "video"},
    "multigs": {"multigs": "item"},
    "multipair": {"multipair": "item"},
    "multiprior": {"multiprior": "group"},
    "first_answer": {"multiprior": True},
    "combined": {"multilearn": "video", "multigs": "item", "forgets": True},
}


def simulate():
    """Students whose priors differ by group, learning by video, and guesses and slips by item."""
    rng, rows = np.random.default_rng(0), []
    for student in range(N_TRAIN + N_TEST):
        group = rng.integers(2)
        mastered = rng.random(2) < np.array([0.2, 0.35]) + 0.3 * group
        for skill, item, video in rng.integers([2, 3, 2], size=(N_ANSWERS, 3)):
            chance = 0.95 - 0.05 * item if mastered[skill] else 0.35 - 0.1 * item
            labels = ["add", "halve"][skill], 10 * skill + item, "ab"[video], "xy"[group]
            rows.append((student, *labels, int(rng.random() < chance)))
            mastered[skill] = rng.random() < (0.98 if mastered[skill] else 0.08 + 0.17 * video)
    return pd.DataFrame(rows, columns=["student", "skill", "item", "video", "group", "correct"])


def use_every_class():
    """Make pyBKT's C++ E-step compute what its pure-Python one does, which is too slow to fit with.

    In 1.4.3 it gives every class the rates of the first, unless they come as fixed ones.
    """
    from pyBKT.fit import E_step

    names = {"learn": "learns", "forget": "forgets", "guess": "guesses", "slip": "slips"}
    original = E_step.run

    def run(data, model, n_outputs, parallel, _):
        rates = {name: np.ascontiguousarray(model[plural]) for name, plural in names.items()}
        return original(data, model, n_outputs, parallel, rates)

    E_step.run = run


def main():
    from pyBKT.models import Model

    use_every_class()
    log = simulate()
    theirs = log.rename(columns={"student": "user_id", "skill": "skill_name"})
    theirs["order_id"] = range(len(log))
    train, test = theirs[log["student"] < N_TRAIN], theirs[log["student"] >= N_TRAIN]
    params, predictions = {}, {}
    for name, options in VARIANTS.items():
        model = Model(seed=0, num_fits=5, parallel=False)
        model.fit(data=train.copy(), **options)
        params[name] = model.params()
        predicted = model.predict(data=test.copy()).sort_index()
        predictions[name] = predicted["correct_predictions"]
        predictions[f"{name} mastery"] = predicted["state_predictions"].iloc[: 20 * N_ANSWERS]
    FOLDER.mkdir(exist_ok=True)
    packed = {"method": "gzip", "mtime": 0}
    log.to_csv(FOLDER / "log.csv.gz", index=False, compression=packed)
    pd.concat(params, names=["variant"]).to_csv(FOLDER / "params.csv")
    pd.DataFrame(predictions).round(7).to_csv(FOLDER / "predictions.csv.gz", compression=packed)


if __name__ == "__main__":
    main()
