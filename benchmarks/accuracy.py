"""Test AUC with default parameters, every answer scored."""

import time

from sklearn.metrics import roc_auc_score

from benchmarks.data import NAMES, load
from sklearn_kt import DKTClassifier, make_sequences
from sklearn_kt._catalogue import DEFAULT_MODELS, make_models

_EXTRA = {"assistments09": ["SAKT", "Best-LR"], "statics": ["Best-LR"]}


def run(data=NAMES):
    for name in data:
        (X, y), (X_test, y_test) = map(make_sequences, load(name))
        models = make_models([*DEFAULT_MODELS, *_EXTRA.get(name, ())], seed=0)
        if name in _EXTRA:
            models["DKT, items"] = DKTClassifier(use_items=True, random_state=0)
        figures = {"data": name, "answers": len(X)}
        for label, model in models.items():
            start = time.perf_counter()
            model.fit(X, y)
            if label == "Boosted":
                figures["Boosted fit seconds"] = time.perf_counter() - start
            figures[label] = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
        yield figures
