"""
Compare models on the same students
===================================

These simulated students learn as BKT assumes, but also differ in ability. We check the log, then
ask whether modelling that ability pays, and whether the gain is more than luck.
"""

# %%
# Audit the log first: a leak would make every later figure worthless.
import matplotlib.pyplot as plt

from sklearn_kt import BKTClassifier, PFAClassifier, audit, compare, make_sequences
from sklearn_kt.datasets import make_students

X, y = make_sequences(make_students(300, ability=0.8, random_state=0))
print(audit(X, y))

# %%
# Every model gets the same folds of students, beside a baseline that knows only the skills.
models = {
    "PFA": PFAClassifier(),
    "BKT": BKTClassifier(),
    "BKT with ability": BKTClassifier(ability=True),
}
result = compare(models, X, y)
print(result)

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
result.plot(ax=left)
result.plot_calibration(ax=right)
plt.show()

# %%
# Paired differences are much sharper than the models' own intervals, since every resample of the
# students is the same for all models.
print(result.differences(reference="BKT").round(3))
