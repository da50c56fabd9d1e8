import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sklearn_kt.datasets import _kt1, read_ednet, summarize_log

HEADER = "timestamp,solving_id,question_id,user_answer,elapsed_time\n"
T = 1_565_000_000_000
U2 = f"{T + 9000},2,q3,c,30\n{T},1,q1,a,10\n{T},1,q2,a,20\n{T},1,q2,a,20\n{T + 9500},3,q1,,40\n"


@pytest.fixture
def questions(save):
    text = "question_id,correct_answer,part,tags\nq1,a,1,15;2;15\nq2,b,1,2;15\nq3,c,5,-1\n"
    return save(text, "questions.csv")


@pytest.fixture
def kt1(save, monkeypatch):
    monkeypatch.setattr(_kt1, "_FILES_A_BATCH", 2)
    for number in range(10, 18):
        save(HEADER + f"{T},1,q2,b,{number}\n", f"KT1/u{number}.csv")
    return save(HEADER + U2, "KT1/u2.csv").parent


def test_answers_are_marked_and_ordered(kt1, questions):
    log = read_ednet(kt1, questions, keep=["elapsed_time", "part"])
    assert log["student"].tolist() == ["u2"] * 4 + [f"u{n}" for n in range(10, 18)]
    assert log["elapsed_time"].tolist() == [10, 20, 30, 40, *range(10, 18)]
    first = log[:4]
    np.testing.assert_array_equal(first["correct"], [1, 0, 1, np.nan])
    assert first["skill"].tolist() == [(2, 15), (2, 15), (-1,), (2, 15)]
    assert first["part"].tolist() == [1, 1, 5, 1]
    assert first["time"][2] == pd.Timestamp("2019-08-05 10:13:29")
    summary = summarize_log(log)
    assert (summary.rows_read, summary.rows_folded, summary.n_unanswered) == (13, 1, 1)


def test_sample_is_seeded_and_the_same_from_the_zip(kt1, questions, tmp_path):
    archive = shutil.make_archive(tmp_path / "EdNet-KT1", "zip", tmp_path, "KT1")
    contents = shutil.make_archive(tmp_path / "contents", "zip", tmp_path, "questions.csv")
    sample = read_ednet(kt1, questions, n_students=4)
    assert sample["student"].nunique() == 4
    assert_frame_equal(read_ednet(archive, contents, n_students=4), sample)
    other = read_ednet(kt1, questions, n_students=4, random_state=1)
    assert set(other["student"]) != set(sample["student"])
    with pytest.raises(ValueError, match="from 1 to 9"):
        read_ednet(kt1, questions, n_students=10)


@pytest.mark.parametrize(
    "content",
    [
        (HEADER + U2).replace("\n", "\r\n").encode(),
        (HEADER + U2).replace(",", ";").encode("utf-16"),
        (HEADER + U2).strip().encode(),
        (HEADER + "\n" + U2).encode(),
        (HEADER + U2 + ",,,,\n").encode(),
        (HEADER + U2.replace(",a,", ",A,")).encode(),
    ],
    ids=range(6),
)
def test_a_resaved_file_changes_nothing(kt1, questions, content):
    expected = read_ednet(kt1, questions)
    (kt1 / "u2.csv").write_bytes(content)
    assert_frame_equal(read_ednet(kt1, questions), expected)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (f"{T},2,q", "3 fields"),
        (f"{T},2,q9,a,5\n", "question_id 'q9' is not in"),
        (f"{T},2,q1,17,5\n", "user_answer is neither"),
        ("1e30,2,q1,a,5\n", "the timestamp is too large"),
        ("soon,2,q1,a,5\n", "Column 'timestamp' holds 'soon'"),
    ],
)
def test_errors_name_the_file_and_line(kt1, questions, row, message):
    (kt1 / "u13.csv").write_text(HEADER + f"{T},1,q1,a,5\n" + row)
    with pytest.raises(ValueError, match=f"u13.csv, line 3: {message}"):
        read_ednet(kt1, questions)


def test_one_table_of_all_students(save, questions):
    path = save("student,split,question_id,correct\n0,test,q3,1\n0,test,q1,0\n1,train,q2,1\n")
    assert read_ednet(path, questions, keep="split").to_numpy().tolist() == [
        [0, (-1,), 1, "q3", "test"],
        [0, (2, 15), 0, "q1", "test"],
        [1, (2, 15), 1, "q2", "train"],
    ]
    assert read_ednet(path, questions, n_students=1)["student"].nunique() == 1


def test_a_file_without_answers(save, questions):
    with pytest.raises(ValueError, match=r"u1\.csv holds no answers"):
        read_ednet(save(HEADER, "u1.csv"), questions)


def test_wrong_folder(tmp_path, questions):
    with pytest.raises(ValueError, match="no files named like u1"):
        read_ednet(tmp_path, questions)
