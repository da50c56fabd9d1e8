import numpy as np
import pandas as pd
import pytest

from sklearn_kt import BKTClassifier, make_sequences

VARIANTS = {
    "plain": {},
    "forget": {"forget": True},
    "intervening": {"forget": "intervening"},
    "group": {"prior_by": "group"},
    "first": {"prior_by": "first_answer"},
    "learn": {"learn_by": "video", "forget": True},
    "pair": {"pair_by": "item"},
    "guess": {"guess_by": "item"},
    "ability": {"ability": True},
    "all": {
        "forget": "intervening",
        "prior_by": "first_answer",
        "pair_by": "video",
        "guess_by": "item",
        "ability": True,
    },
}


@pytest.fixture(params=VARIANTS.values(), ids=VARIANTS)
def settings(request):
    return request.param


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


@pytest.fixture
def fitted(mixed, settings):
    return BKTClassifier(**settings).fit(*mixed[:2])
