"""Against pyBKT 1.4.3, as record_pybkt.py recorded it."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from sklearn_kt import BKTClassifier, make_sequences
from sklearn_kt.datasets import make_students

FOLDER = Path(__file__).parent / "recorded"
PARAMS = pd.read_csv(FOLDER / "params.csv", index_col=[0, 1, 2, 3]).sort_index()
PREDICTIONS = pd.read_csv(FOLDER / "predictions.csv.gz", index_col=0)
X, Y = make_sequences(pd.read_csv(FOLDER / "log.csv.gz"), features=["video", "group"])
OURS = {
    "plain": {},
    "forgets": {"forget": True},
    "multilearn": {"learn_by": "video"},
    "multigs": {"guess_by": "item"},
    "multipair": {"pair_by": "item"},
    "multiprior": {"prior_by": "group"},
    "first_answer": {"prior_by": "first_answer"},
    "combined": {"learn_by": "video", "guess_by": "item", "forget": True},
}


def compared_rows(variant):
    """The test rows, without the first answers where pyBKT lets those predict themselves."""
    test = X.loc[PREDICTIONS.index]
    later = test.groupby(["student", "skill"]).cumcount() > 0
    return test.index[later | (variant != "first_answer")]


@pytest.mark.parametrize("variant", OURS)
def test_its_parameters_give_its_predictions(variant):
    model, rows = (
        BKTClassifier.from_pybkt(PARAMS.loc[variant], **OURS[variant]),
        compared_rows(variant),
    )
    theirs = PREDICTIONS.loc[rows]
    assert_allclose(model.predict_proba(X.loc[rows])[:, 1], theirs[variant], atol=1e-6, rtol=0)
    mastery = theirs[f"{variant} mastery"].dropna()
    assert_allclose(model.predict_mastery(X.loc[mastery.index]), mastery, atol=1e-6, rtol=0)


@pytest.mark.parametrize("variant", OURS)
def test_held_out_log_loss_is_no_worse(variant):
    train, rows = X.index.difference(PREDICTIONS.index), compared_rows(variant)
    model = BKTClassifier(**OURS[variant]).fit(X.loc[train], Y[train])
    theirs = log_loss(Y[rows], PREDICTIONS.loc[rows, variant])
    assert log_loss(Y[rows], model.predict_proba(X.loc[rows])) < theirs + 0.001


@pytest.mark.parametrize("variant", OURS)
def test_tables_go_there_and_back(variant):
    theirs = PARAMS.loc[variant]
    back = BKTClassifier.from_pybkt(theirs, **OURS[variant]).to_pybkt()
    pd.testing.assert_frame_equal(back.sort_index(), theirs, check_index_type=False)

    model, rows = BKTClassifier(**OURS[variant]).fit(X, Y), X.loc[compared_rows(variant)]
    copy = BKTClassifier.from_pybkt(model.to_pybkt().reset_index(), **OURS[variant])
    assert_allclose(copy.predict_proba(rows), model.predict_proba(rows))


def test_text_pairs_and_numeric_skills_survive():
    log = pd.read_csv(FOLDER / "log.csv.gz")
    log = log.assign(skill=log["item"] // 10, item=log["video"].map({"a": "it's [a]", "b": "07"}))
    X, y = make_sequences(log)
    model = BKTClassifier(pair_by="item", guess_by="item").fit(X, y)
    copy = BKTClassifier.from_pybkt(model.to_pybkt(), pair_by="item", guess_by="item")
    assert_allclose(copy.predict_proba(X), model.predict_proba(X))


def test_an_imported_model_can_go_on_learning():
    model = BKTClassifier.from_pybkt(PARAMS.loc["forgets"])
    before = log_loss(Y, model.predict_proba(X))
    assert model.forget
    assert log_loss(Y, model.partial_fit(X, Y).predict_proba(X)) < before


@pytest.mark.parametrize(
    ("params", "settings", "message"),
    [
        (PARAMS.loc["multigs"], {}, "guess_by="),
        (PARAMS.loc["multipair"], {"learn_by": "item"}, "learn_by is set"),
        (PARAMS.loc["multiprior"], {"prior_by": "first_answer"}, "not by the first answer"),
        (PARAMS.loc["forgets"], {"forget": False}, "forget=False"),
        (PARAMS.loc["plain"].iloc[:-1], {}, "lacks .* 'halve'"),
        (PARAMS.loc["plain"] * 100, {}, "one probability"),
        ({"add": {"prior": 0.5}}, {}, r"Model.params\(\)"),
    ],
)
def test_unusable_tables_are_refused(params, settings, message):
    with pytest.raises(ValueError, match=message):
        BKTClassifier.from_pybkt(params, **settings)


def test_what_pybkt_lacks_is_not_exported():
    with pytest.raises(ValueError, match="forget='intervening'"):
        BKTClassifier(forget="intervening").fit(X, Y).to_pybkt()


def test_a_missing_skill_survives_the_table(tmp_path):
    table, y = make_sequences(make_students(60, 3, random_state=0).replace({"skill": {2: None}}))
    model = BKTClassifier().fit(table, y)
    model.to_pybkt().to_csv(tmp_path / "params.csv")
    imported = BKTClassifier.from_pybkt(pd.read_csv(tmp_path / "params.csv"))
    assert_allclose(imported.predict_proba(table), model.predict_proba(table))


def test_the_wrong_column_of_classes_is_pointed_out():
    imported = BKTClassifier.from_pybkt(PARAMS.loc["multigs"], guess_by="video")
    with pytest.warns(UserWarning, match="'video' has none of the labels"):
        imported.predict(X)


def test_classes_that_tell_the_outcome_are_pointed_out():
    log = make_students(60, random_state=0)
    table, y = make_sequences(log.assign(hints=1 - log["correct"]), features=["hints"])
    with pytest.warns(UserWarning, match="'hints' always has the same outcome"):
        BKTClassifier(guess_by="hints").fit(table, y)
