import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from sklearn_kt import make_sequences

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real logs, which are not part of the project."""
    if "SKLEARN_KT_DATA" not in os.environ:
        pytest.skip("SKLEARN_KT_DATA does not name a folder of real logs")
    return Path(os.environ["SKLEARN_KT_DATA"])


@pytest.fixture(scope="session")
def mixed():
    """X, y and their log: skill sets, missing classes, and outcomes with some structure."""
    rng, n = np.random.default_rng(0), 900
    student = np.sort(rng.integers(60, size=n))
    cells = ["a", "b", "c", ("a", "b"), ("b", "c")]
    attempt = pd.Series(student).groupby(student).cumcount()
    log = pd.DataFrame(
        {
            "student": student,
            "response": np.arange(n),
            "skill": [cells[i] for i in rng.integers(5, size=n)],
            "item": [[1, 2, 3, None][i] for i in rng.integers(4, size=n)],
            "video": rng.choice(["p", "q"], n),
            "group": np.array(["x", "y", "z"])[student % 3],
            "correct": (rng.random(n) < 0.1 + 0.1 * (student % 4) + 0.03 * attempt).astype(int),
        }
    )
    return *make_sequences(log, features=["video", "group"]), log
