"""What a new process pays before its first result, beyond importing scikit-learn and pandas."""

import json
import os
import subprocess
import sys
import tempfile

_PROGRAM = """
import json, time, numpy as np, pandas as pd, sklearn.base
rows = np.random.default_rng(0).integers([50, 10, 2], size=(2000, 3))
log = pd.DataFrame(rows, columns=["student", "skill", "correct"])
marks = [time.perf_counter()]
import sklearn_kt
marks.append(time.perf_counter())
from sklearn_kt import {model}Classifier as Model, make_sequences
marks.append(time.perf_counter())
Model().fit(*make_sequences(log))
marks.append(time.perf_counter())
print(json.dumps(np.diff(marks).tolist()))
"""


def run():
    for model in "BKT", "PFA", "DKT", "DKVMN":
        with tempfile.TemporaryDirectory() as cache:
            for process in "first ever", "later":
                output = subprocess.check_output(
                    [sys.executable, "-c", _PROGRAM.format(model=model)],
                    env=os.environ | {"NUMBA_CACHE_DIR": cache},
                )
                steps = ["import sklearn_kt", "import the model", "first fit"]
                seconds = dict(zip(steps, json.loads(output), strict=True))
                yield {"model": model, "process": process, **seconds}
