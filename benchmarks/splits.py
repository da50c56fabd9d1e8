"""AUC on 0910_b under the default folds, which split rows, and under folds of whole students."""

from sklearn.model_selection import cross_val_score

from benchmarks.data import load
from sklearn_kt import StudentKFold, make_sequences
from sklearn_kt._catalogue import make_models


def run():
    X, y = make_sequences(load("0910_b")[0])
    splits = {"default": None, "StudentKFold": StudentKFold()}
    for name, model in make_models(["BKT", "PFA", "DKT", "DKVMN"], seed=0).items():
        yield {"model": name} | {
            split: cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean()
            for split, cv in splits.items()
        }
