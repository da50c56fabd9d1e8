"""Write a small saved file of each model, with its predictions, for later releases to open.

    python tests/serving/saved/make.py [NAME ...]

It writes the folder of the present format. The files of a released format are never rewritten.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline

import sklearn_kt as kt
from sklearn_kt.datasets import make_students
from sklearn_kt.serving._file import FORMAT

TINY = {"hidden_size": 8, "max_epochs": 2, "random_state": 0}
MODELS = {
    "pfa": lambda: kt.PFAClassifier(),
    "bkt": lambda: kt.BKTClassifier(),
    "bkt-variants": lambda: kt.BKTClassifier(
        forget="intervening", prior_by="group", pair_by="item", guess_by="item", ability=True
    ),
    "dkt": lambda: kt.DKTClassifier(embedding_size=4, **TINY),
    "dkt-attention": lambda: kt.DKTClassifier(
        embedding_size=4, attention=True, use_items=True, window=6, **TINY
    ),
    "dkvmn": lambda: kt.DKVMNClassifier(memory_size=3, **TINY),
    "sakt": lambda: kt.SAKTClassifier(window=6, **TINY),
    "boosted": lambda: kt.BoostedKTClassifier(max_trees=5, max_depth=3, random_state=0),
    "best-lr": kt.make_best_lr,
    "das3h": kt.make_das3h,
    "irt": kt.make_irt,
    "merged-bkt": lambda: make_pipeline(kt.SkillMerger(), kt.BKTClassifier()),
}
FEATURES = ["group", "hints"]


def make_log(n_students=40, n_skills=4, n_answers=15, seed=0):
    """Simulated answers with every kind of column, and some on two skills."""
    log = make_students(
        n_students, n_skills, n_answers, items_per_skill=2, ability=1.0, random_state=seed
    )
    skills = [f"s{skill}" for skill in log["skill"]]
    return log.assign(
        skill=[["s0", skill] if row % 7 == 0 else skill for row, skill in enumerate(skills)],
        time=1e9 + log.groupby("student").cumcount() ** 2 * 600.0,
        group=["even" if student % 2 == 0 else "odd" for student in log["student"]],
        hints=log.index % 3 * 1.0,
    )


def main(names):
    folder = Path(__file__).parent / f"format-{FORMAT}"
    folder.mkdir(exist_ok=True)
    if not (folder / "log.json").exists():  # with skills and items that the models never saw
        rows = make_log(2, 5, 12, seed=1).to_dict("list")
        (folder / "log.json").write_text(json.dumps(rows) + "\n")
    log = pd.DataFrame(json.loads((folder / "log.json").read_text()))
    X, _ = kt.make_sequences(log, features=FEATURES)
    training = make_log(300)
    step = training.groupby("student").cumcount()
    training.loc[step.between(4, 6), "correct"] = 0  # a slump, so that boosting keeps some trees
    for name in names:
        model = MODELS[name]().fit(*kt.make_sequences(training, features=FEATURES))
        assert getattr(model, "n_trees_", 1) > 0
        kt.save(model, folder / f"{name}.safetensors")
        chances = model.predict_proba(X)[:, 1].astype(float).round(7).tolist()
        (folder / f"{name}.chances.json").write_text(json.dumps(chances) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
