"""
Figures 2 and 3: how answers move the predictions
=================================================

One student's answers, from the bottom up. BKT moves only the skill that was answered. DKT moves
whole rows, at times against the answer.
"""

import matplotlib.pyplot as plt

from sklearn_kt import BKTClassifier, DKTClassifier, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.probes import prediction_changes

X, y = make_sequences(make_students(800, 15, 25, ability=1, stay=0.7, random_state=0))

figure, axes = plt.subplots(1, 2, figsize=(11, 5), layout="constrained")
for ax, model in zip(axes, [BKTClassifier(), DKTClassifier(random_state=0)], strict=True):
    prediction_changes(model.fit(X, y), X, y, student=2).plot(ax)
    ax.set_xlabel(f"skill, as {type(model).__name__} predicts it")
plt.show()
