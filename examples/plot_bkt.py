"""
Bayesian Knowledge Tracing
==========================

Fit BKT to simulated students, compare its parameters with the true ones, and draw the learning
curves and one student's mastery.
"""

# %%
# The simulator knows the truth, so we can see how near the fit comes.
import matplotlib.pyplot as plt

from sklearn_kt import BKTClassifier, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.probes import MasteryDisplay, SkillCurveDisplay

log, truth = make_students(1000, 3, 36, return_params=True, random_state=0)
X, y = make_sequences(log.assign(skill=log["skill"].map({0: "add", 1: "halve", 2: "round"})))
train = X["student"] < 700
model = BKTClassifier().fit(X[train], y[train])
print(model.params_.round(2), truth.round(2), sep="\n")

# %%
# On held-out students, the dots should scatter around the lines. A skill whose dots jump up and
# down is often several skills under one name.
SkillCurveDisplay.from_estimator(model, X[~train], y[~train], max_attempts=15)

# %%
# The solid line is what a tutor could know before each attempt. The dotted one looks back from the
# end, and so shows when the student most likely learnt the skill.
MasteryDisplay.from_estimator(model, X, y, student=702, smooth=True)
plt.show()
