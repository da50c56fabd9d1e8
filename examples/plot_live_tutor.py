"""
A tutor that keeps its students in SQLite
=========================================

A web service holds nothing between requests. This one loads a saved model once. For each answer
it reads the student's state from a database, updates it and writes it back.
"""

# %%
# Train on last term's log, and save the model.
import sqlite3
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_kt import BKTClassifier, Tracer, load, make_sequences, save
from sklearn_kt.datasets import make_students

log, truth = make_students(500, n_skills=4, return_params=True, random_state=0)
folder = tempfile.TemporaryDirectory()
model_file = Path(folder.name, "bkt.safetensors")
save(BKTClassifier().fit(*make_sequences(log)), model_file)

# %%
# The service. ``BEGIN IMMEDIATE`` takes SQLite's write lock before the state is read, so two
# processes that serve one student cannot lose each other's answer.
tracer = Tracer(load(model_file))
database = sqlite3.connect(Path(folder.name, "tutor.db"))
database.execute("CREATE TABLE states (student TEXT PRIMARY KEY, state BLOB NOT NULL)")


def record(student, skill, correct):
    """Store an answer, and return the student's mastery of every skill."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        row = database.execute("SELECT state FROM states WHERE student = ?", [student]).fetchone()
        try:
            if row:
                tracer.set_state(student, row[0])
            tracer.update(student, skill, correct)
            state = tracer.get_state(student)
            database.execute("REPLACE INTO states VALUES (?, ?)", [student, state])
            return tracer.mastery(student)
        finally:
            tracer.forget(student)


# %%
# A simulated student practises their weakest skill until all four are mastered.
rng = np.random.default_rng(1)
knows = rng.random(4) < truth["prior"]
trace = [tracer.mastery("student-1")]
while trace[-1].min() < 0.95:
    skill = trace[-1].idxmin()
    true = truth.loc[skill]
    correct = rng.random() < (1 - true["slip"] if knows[skill] else true["guess"])
    knows[skill] |= rng.random() < true["learn"]
    trace.append(record("student-1", skill, correct))

(size,) = database.execute("SELECT length(state) FROM states").fetchone()
print(f"Mastered after {len(trace) - 1} answers. The stored state has {size} bytes.")
database.close()
folder.cleanup()

# %%
ax = pd.DataFrame(trace).reset_index(drop=True).plot(drawstyle="steps-post", ylim=(0, 1.02))
ax.axhline(0.95, color="grey", linestyle=":")
ax.set(xlabel="Answers", ylabel="Chance of mastery", title="Practising the weakest skill")
plt.show()
