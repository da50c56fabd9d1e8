"""
Figure 1: what DKT takes from a first answer
============================================

Each point is the LSTM's activation vector after one answer. Where students differ mainly in one
ability, the points gather by outcome. Where skills are independent, the skill counts for more.
"""

import matplotlib.pyplot as plt

from sklearn_kt import ActivationProbe, DKTClassifier, make_sequences
from sklearn_kt.datasets import make_students

figure, axes = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for ax, ability in zip(axes, [2, 0], strict=True):
    X, y = make_sequences(make_students(400, n_skills=20, ability=ability, random_state=0))
    model = DKTClassifier(random_state=0).fit(X, y)
    ActivationProbe(model).first_steps().plot(ax)
    ax.set_xlabel("one shared ability" if ability else "independent skills")
plt.show()
