import pandas as pd
import pytest

from sklearn_kt import datasets
from sklearn_kt.sequences import make_sequences


@pytest.mark.parametrize(
    ("name", "n_answers", "n_correct"),
    [
        ("raw/assistments2009_excerpt.csv", 1548, 1014),
        ("raw/assistments2009_duplicates.csv", 10, 7),
        ("raw/algebra_2005_2006_master.txt", 3967, 3123),
        ("raw/cognitive_tutor.csv", 18220, 13602),
        ("raw/ds96_student_step.txt", 951, 660),
        ("raw/ds76_tx.txt", 351, 226),
        ("gervet/algebra05/preprocessed_data_test.csv", 129998, 97966),
        ("pykt-assist2015/test.csv", 138458, 101145),
    ],
)
def test_counts(data_folder, name, n_answers, n_correct):
    _, y = make_sequences(datasets.read_log(data_folder / name))
    assert (len(y), y.sum()) == (n_answers, n_correct)


def test_assistments_against_plain_pandas(data_folder):
    path = data_folder / "raw/assistments2009_excerpt.csv"
    expected = pd.read_csv(path).groupby("order_id")["skill_id"].agg(lambda ids: set(ids.dropna()))
    log = datasets.read_log(path)
    assert log.groupby("student")["response"].is_monotonic_increasing.all()
    for response, skill in zip(log["response"], log["skill"], strict=True):
        assert (set(skill) if isinstance(skill, tuple) else {skill} - {None}) == expected[response]


def test_ednet(data_folder, tmp_path):
    questions = data_folder / "ednet/questions.csv"
    _, y = make_sequences(datasets.read_ednet(data_folder / "ednet/KT1", questions))
    assert (len(y), y.sum()) == (1082, 753)
    pd.read_csv(questions).assign(student=1, correct=1).to_csv(tmp_path / "every.csv")
    assert datasets.read_ednet(tmp_path / "every.csv", questions)["skill"].nunique() == 1495


def test_checksums_are_those_of_the_published_files(data_folder):
    options = {"data_home": data_folder / "xiong", "download_if_missing": False}
    sizes = datasets.fetch_assistments_2009("b", **options)["split"].value_counts()
    assert sizes.to_dict() == {"train": 262296, "test": 65691}
    for name, checksum in datasets._fetch._SHA256.items():
        assert datasets._fetch.pooch.file_hash(data_folder / "xiong" / name) == checksum
