import runpy
from functools import cache
from pathlib import Path

import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_kt as kt

_MAKE = runpy.run_path(str(Path(__file__).parent / "saved" / "make.py"))
_MODELS = {
    **_MAKE["MODELS"],
    "first-answer-bkt": lambda: kt.BKTClassifier(prior_by="first_answer", learn_by="hints"),
    "boosted-dkt": lambda: kt.BoostedKTClassifier(recurrent=True),
    "renamed-pfa": lambda: make_pipeline(
        kt.SkillMerger({"s1": "s2", "s3": ["s0", "x"]}), "passthrough", kt.PFAClassifier()
    ),
    "forest": lambda: make_pipeline(
        kt.HistoryFeatures(),
        make_pipeline(StandardScaler(), RandomForestClassifier(3, max_depth=3, random_state=0)),
    ).set_output(transform="pandas"),
    "histogram-trees": lambda: make_pipeline(
        kt.HistoryFeatures(), HistGradientBoostingClassifier(max_iter=3)
    ),
}


@pytest.fixture(scope="session")
def make_log():
    return _MAKE["make_log"]


@pytest.fixture(scope="session")
def table():
    """From a log like those of ``make_log`` to ``X, y``."""
    return lambda log, **options: kt.make_sequences(log, features=_MAKE["FEATURES"], **options)


@pytest.fixture(scope="session")
def fitted(make_log, table):
    """A model by its name. It is shared, so copy it before changing it."""
    return cache(lambda name: _MODELS[name]().fit(*table(make_log())))


@pytest.fixture(scope="session", params=list(_MODELS))
def model(request, fitted):
    return fitted(request.param)
