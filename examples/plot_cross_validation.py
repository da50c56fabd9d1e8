"""
Cross-validate four models
==========================

The sequence table goes straight into scikit-learn. Its default folds split rows and
``StudentKFold`` splits students, and the two agree, because no row can see its own outcome.
"""

import pandas as pd
from sklearn.model_selection import cross_val_score

import sklearn_kt as kt

X, y = kt.make_sequences(kt.datasets.make_students(200, ability=1, random_state=0))
models = {
    "BKT": kt.BKTClassifier(),
    "PFA": kt.PFAClassifier(),
    "DKT": kt.DKTClassifier(16, random_state=0),
    "DKVMN": kt.DKVMNClassifier(16, random_state=0),
}
scores = pd.DataFrame(
    {
        split: {
            name: cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean()
            for name, model in models.items()
        }
        for split, cv in {"default folds": 3, "StudentKFold": kt.StudentKFold(3)}.items()
    }
)
print(scores.round(3))
scores.plot.barh(xlim=(0.5, 0.9), xlabel="AUC")
