import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_kt as kt
from sklearn_kt.datasets import make_students

NAMES = np.array(["add", "$x$", "_half", "take away", "times"], object)

MODELS = {
    "pfa": lambda: kt.PFAClassifier(),
    "bkt": lambda: kt.BKTClassifier(),
    "bkt by item": lambda: kt.BKTClassifier(guess_by="item"),
    "dkt": lambda: kt.DKTClassifier(12, max_epochs=3, random_state=0),
    "dkt with items and attention": lambda: kt.DKTClassifier(
        12, use_items=True, attention=True, max_epochs=1, random_state=0
    ),
    "dkvmn": lambda: kt.DKVMNClassifier(12, 4, max_epochs=3, random_state=0),
    "features": lambda: make_pipeline(
        kt.HistoryFeatures(), StandardScaler(), LogisticRegression()
    ).set_output(transform="pandas"),
}


@pytest.fixture(scope="session")
def log():
    log = make_students(60, 5, 20, ability=1, items_per_skill=3, times=True, random_state=0)
    return log.assign(skill=NAMES[log["skill"]]).sample(frac=1, random_state=0)


@pytest.fixture(scope="session")
def table(log):
    return kt.make_sequences(log)


@pytest.fixture(scope="session")
def fitted(table):
    """The model of a name in MODELS, fitted once."""
    models = {}

    def get(name):
        if name not in models:
            models[name] = MODELS[name]().fit(*table)
        return models[name]

    return get


@pytest.fixture(params=MODELS)
def model(request, fitted):
    return fitted(request.param)


@pytest.fixture(scope="session")
def ask():
    """A slow reference: predict_proba for each skill after a log of one student's answers."""

    def ask(model, answers, skills, time=pd.NaT):
        questions = pd.DataFrame({"skill": list(skills), "item": np.nan, "time": time})
        log = pd.concat([answers, questions], ignore_index=True).assign(student=0)
        X, _ = kt.make_sequences(log, unanswered="keep")
        return model.predict_proba(X.iloc[len(answers) :])[:, 1]

    return ask
