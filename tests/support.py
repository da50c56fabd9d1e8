"""Models and logs that several test files share."""

import numpy as np
import pandas as pd
import sklearn
from hypothesis import strategies as st
from sklearn.base import clone

import sklearn_kt as kt
from sklearn_kt.datasets import make_students

SKLEARN = tuple(map(int, sklearn.__version__.split(".")[:2]))
_SMALL = {"hidden_size": 8, "max_epochs": 2, "random_state": 0}


def small(model):
    """The model, made quick and repeatable."""
    return model.set_params(**{k: v for k, v in _SMALL.items() if k in model.get_params()})


# Every public model joins the shared tests by being public.
DEFAULTS = {name: getattr(kt, name)() for name in kt.__all__ if name.endswith("Classifier")}
MODELS = {name: small(clone(model)) for name, model in DEFAULTS.items()}
VARIANTS = {
    "raw PFA": kt.PFAClassifier("raw"),
    "DKT with items": small(kt.DKTClassifier(use_items=True)),
    "paper's untrained DKT": small(kt.DKTClassifier(embedding_size=None, train_recurrent=False)),
    "cured DKT": small(
        kt.DKTClassifier(attention=True, wrong_way_penalty=1, waviness_penalty=1, window=5)
    ),
    "short-sighted SAKT": small(kt.SAKTClassifier(window=3)),
}


def training_log(seed=0, n_students=40):
    return make_students(
        n_students, 4, 15, items_per_skill=2, times=True, ability=1, random_state=seed
    )


@st.composite
def logs(draw, max_size=25):
    """Interleaved students, with skill sets and with labels that `training_log` lacks."""
    skills = st.sampled_from([0, 1, 2, 3, "new", "newer", None, (0, 1), (1, 2, 3), (2, "new")])
    row = st.tuples(st.sampled_from("abc"), skills, st.integers(0, 9), st.integers(0, 1))
    rows = draw(st.lists(row, min_size=1, max_size=max_size))
    log = pd.DataFrame(rows, columns=["student", "skill", "item", "correct"])
    return log.assign(time=pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(len(log)), "h"))


def chances(model, X):
    return model.predict_proba(X)[:, 1]
