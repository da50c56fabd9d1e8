import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_kt.datasets import read_ednet, read_log, summarize_log

SAMPLES = [
    b'student,skill,time,correct\na,"x,y",13/01/2024,1\nb,z,2024-01-02,no\n',
    b"order_id,user_id,problem_id,correct,skill_id\n2,5,7,1,1_13\n1,5,8,0,3\n1,5,8,0,4\n",
    b"Anon Student Id\tTime\tStep Name\tAttempt At Step\tOutcome\tKC (a)\ns\t5\tp\t1\tHINT\tx~~y\n",
    b'uid,questions,concepts,responses,is_repeat\n1,"1,1,2","3,4,3","0,0,1","0,1,0"\n',
    b"2\n4,5\n1,0\n1\n4\n0\n",
    b"u7,2\n8,9\n1_13,4\n1,0\nNA\nNA\n",
    gzip.compress(b"2\n4,5\n1,0\n", mtime=0),
    b"timestamp,solving_id,question_id,user_answer,elapsed_time\n1565000000000,1,q1,a,9\n",
]
PIECES = [b"", b",", b"\n", b"\r", b'"', b"\t", b";", b"0", b"-1", b"_", b"x", b" ", b"\xe9", b"\0"]
EDITS = st.lists(
    st.tuples(st.integers(0, 90), st.sampled_from([0, 1, 2, 99]), st.sampled_from(PIECES)),
    max_size=3,
)


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
@settings(max_examples=40)
@given(edits=EDITS)
def test_damaged_files_are_accounted_for_or_refused_by_name(save, sample, edits):
    content = sample
    for from_end, n_removed, piece in edits:
        at = len(content) - from_end % (len(content) + 1)
        content = content[:at] + piece + content[at + n_removed :]
    path = save(content, "u1.csv")
    try:
        if b"solving_id" in sample:
            log = read_ednet(path, save("question_id,correct_answer,tags\nq1,a,1;2\n"))
        else:
            log = read_log(path)
    except ValueError as error:
        if edits and str(path) in str(error):
            return
        raise
    summary = summarize_log(log)
    assert summary.rows_read == len(log) + summary.rows_folded + sum(summary.rows_dropped.values())
    assert log["student"].notna().all()


@given(
    labels=st.lists(st.text('ab,;"\n|é ', max_size=6).map("<{}>".format), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_labels_written_by_the_csv_module_come_back(save, labels, separator, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([["student", "correct", "skill"], *([label, 1, label] for label in labels)])
    log = read_log(save(text.getvalue().encode()))
    assert log["student"].tolist() == log["skill"].tolist() == labels
