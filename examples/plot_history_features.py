"""
History features and boosting
=============================

Compare the models that build on :class:`~sklearn_kt.HistoryFeatures` with BKT, on simulated
students who differ in ability and meet items of differing difficulty.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.calibration import CalibrationDisplay
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from sklearn_kt import (
    BKTClassifier,
    BoostedKTClassifier,
    HistoryFeatures,
    make_best_lr,
    make_das3h,
    make_irt,
    make_sequences,
)
from sklearn_kt.datasets import make_students

log = make_students(600, items_per_skill=10, ability=0.7, times=True, random_state=0)
X, y = make_sequences(log)
old = X["student"] < 300

# %%
# Any classifier can follow the features. Each model is scored on students that it has not seen.

models = {
    "BKT": BKTClassifier(),
    "IRT": make_irt(),
    "Best-LR": make_best_lr(),
    "DAS3H": make_das3h(),
    "Features + trees": make_pipeline(
        HistoryFeatures(), HistGradientBoostingClassifier(max_depth=3, random_state=0)
    ),
    "BoostedKT": BoostedKTClassifier(),
}
chances = {
    name: model.fit(X[old], y[old]).predict_proba(X[~old])[:, 1] for name, model in models.items()
}
auc = pd.Series({name: roc_auc_score(y[~old], values) for name, values in chances.items()})

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
left.plot(auc, auc.index, "o")
left.set(xlabel="AUC on new students", title="Accuracy")
left.grid(axis="y")
CalibrationDisplay.from_predictions(
    y[~old], chances["BoostedKT"], n_bins=10, strategy="quantile", name="BoostedKT", ax=right
)
right.set(xlabel="Predicted chance", ylabel="Share of right answers", title="Calibration")

# %%
# The features of one student, in log-odds. Each uses only the answers before it.

features = HistoryFeatures().set_output(transform="pandas").fit(X[old], y[old])
table = features.transform(X[X["student"] == 300]).reset_index(drop=True)
table[["ability", "skill_level", "difficulty"]].plot(xlabel="Answer", ylabel="Log-odds")
plt.show()
