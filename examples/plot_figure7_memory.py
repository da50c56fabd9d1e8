"""
Figure 7: the memory of DKVMN
=============================

Which slots does an answer change, and does a joint skill use the slots of its parts?
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from sklearn_kt import DKVMNClassifier, MemoryProbe, SkillMerger, make_sequences
from sklearn_kt.datasets import make_students

log = make_students(500, n_skills=8, random_state=0)
# Every third question also carries the next skill's tag.
log["skill"] = [[s, (s + 1) % 8] if n % 3 == 0 else [s] for n, s in enumerate(log["skill"])]
X, y = make_sequences(log)
model = make_pipeline(SkillMerger(), DKVMNClassifier(memory_size=10, random_state=0)).fit(X, y)
probe = MemoryProbe(model)

figure, axes = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
probe.changes(3).plot(axes[0])
probe.changes((3, 4)).plot(axes[1])

# %%
# The same question over every joint skill and part, against joint skills without that part.
print(probe.containment().summary.round(2))

# %%
# The slots of every skill, and one student's mastery of them.
probe.plot()
probe.mastery(X, y, student=0).plot()
plt.show()
