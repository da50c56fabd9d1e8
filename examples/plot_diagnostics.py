"""
Diagnose a model, then cure it
==============================

A right answer should not lower the prediction for its own skill. Count how often it does, with
and without a penalty, and see what else the model does with a student's answers.
"""

import matplotlib.pyplot as plt

from sklearn_kt import DKTClassifier, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.probes import order_sensitivity, skill_influence, update_diagnostics

X, y = make_sequences(make_students(600, n_skills=12, ability=0.7, random_state=0))
train = X["student"] < 500
plain = DKTClassifier(random_state=0).fit(X[train], y[train])
cured = DKTClassifier(wrong_way_penalty=0.1, random_state=0).fit(X[train], y[train])

figure, axes = plt.subplots(1, 2, figsize=(11, 4), sharey=True, layout="constrained")
for ax, (name, model) in zip(axes, {"plain": plain, "with a penalty": cured}.items(), strict=True):
    update_diagnostics(model, X[~train], y[~train]).plot(ax)
    ax.set_xlabel(name)

# %%
# What one right answer on a skill does to every other.
skill_influence(plain).plot()

# %%
# The same histories, with their skills interleaved in another way.
order_sensitivity(plain, X[~train], y[~train]).plot()
plt.show()
