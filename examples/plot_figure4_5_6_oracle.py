"""
Figures 4 to 6: the oracle student
==================================

Three made-up students each get one skill right 100 times. Do they end in the same state?
"""

import matplotlib.pyplot as plt

from sklearn_kt import DKTClassifier, OracleSimulator, make_sequences
from sklearn_kt.datasets import make_students

X, y = make_sequences(make_students(1000, n_skills=25, ability=2, random_state=0))
run = OracleSimulator(DKTClassifier(random_state=0).fit(X, y)).run([7, 8, 24], n_steps=100)

# %%
# Figure 4: the paths of the activation vector.
run.plot("trajectories")

# %%
# Figure 5: t-SNE does not keep distances, so measure them in the full space. The steps shrink
# as the state settles. A single oracle state would bring the dashed line down with them.
run.plot("distances")

# %%
# Figure 6: practice on one skill lifts the predictions for the others.
run.plot("predictions", n_steps=20)
print(f"spillover {run.spillover:.2f}, separation {run.separation:.2f}")
print(f"separation of the predictions alone {run.within('predictions').separation:.2f}")
plt.show()
