"""Each publisher's conventions, on made-up rows in its shape."""

import numpy as np
import pandas as pd
import pytest

from sklearn_kt.datasets import read_log, summarize_log


def answers(log):
    return list(log[["student", "skill", "correct"]].itertuples(index=False, name=None))


def tabbed(text):
    return text.replace("|", "\t")


ASSISTMENTS_2009 = """
    order_id,user_id,problem_id,correct,skill_id,skill_name,answer_id,answer_text
    30,5,103,1,1,Área,,7
    9,5,101,0,1,Área,,"1,5"
    9,5,101,0,1,Área,,"1,5"
    9,5,101,0,13,Mean,,"1,5"
    12,6,101,1,13,Mean,,2
    20,5,102,1,,,,x
"""


def test_assistments_2009_is_ordered_and_folded(save):
    log = read_log(save(ASSISTMENTS_2009, encoding="latin-1"))
    assert answers(log) == [(5, (1, 13), 0), (5, None, 1), (5, 1, 1), (6, 13, 1)]
    assert list(log) == ["student", "skill", "correct", "item", "response"]
    assert log["response"].tolist() == [9, 20, 30, 12]
    summary = summarize_log(log)
    assert (summary.format, summary.rows_read, summary.rows_folded) == ("ASSISTments 2009", 6, 2)
    assert (summary.n_students, summary.n_skills, summary.n_without_skill) == (2, 2, 1)
    assert summary.lengths == {"min": 1, "median": 2, "mean": 2, "max": 3}
    assert "folded     2" in str(summary)


def test_assistments_2009_by_skill_name(save):
    log = read_log(save(ASSISTMENTS_2009, encoding="latin-1"), skill="Skill Name")
    assert log["skill"].tolist() == [("Mean", "Área"), None, "Área", "Mean"]


def test_assistments_2009_collapsed(save):
    text = ",order_id,user_id,problem_id,correct,skill_id\n1,2,5,7,1,113\n2,1,5,8,0,1_13\n"
    assert answers(read_log(save(text))) == [(5, (1, 13), 0), (5, 113, 1)]


def test_records_of_one_answer_must_agree(save):
    path = save(ASSISTMENTS_2009.replace("9,5,101,0,13", "9,5,101,1,13"))
    with pytest.raises(ValueError, match=r"log.csv, line 5: .* line 3, .*'correct'"):
        read_log(path)


def test_assistments_2012(save):
    path = save("""
        problem_log_id,skill,problem_id,user_id,start_time,correct,actions,problemlogid,skill_id
        8,Mean,21,5,2012-09-28 15:11:27.5,0.75,"- - start
          - ""x"", 3
        ",8,4.0
        9,,22,5,2012-09-28 15:10:00,1,"",9,
    """)
    log = read_log(path)
    assert log["correct"].tolist() == [1, 0]
    assert log["skill"].tolist() == [pd.NA, 4]
    assert log["time"][1] == pd.Timestamp("2012-09-28 15:11:27.5")


def test_assistments_2015(save):
    log = read_log(save("user_id,log_id,sequence_id,correct\n5,100,70,0.95\n5,99,71,1\n"))
    assert answers(log) == [(5, 71, 1), (5, 70, 0)]
    assert "time" not in log


def test_assistments_2017_keeps_first_attempts(save):
    path = save("""
        studentId,action_num,skill,problemId,startTime,correct,attemptCount
        8,4,noskill,2,1100000090,1,1
        8,1,area,1,1100000000,0,1
        8,2,mean,1,1100000000,0,1
        8,3,area,1,1100000030,1,2
    """)
    log = read_log(path)
    assert answers(log) == [(8, ("area", "mean"), 0), (8, None, 1)]
    assert log["time"][0] == pd.Timestamp("2004-11-09 11:33:20")
    assert summarize_log(log).rows_dropped == {"later attempt": 1}


KDD = tabbed("""\
Row|Anon Student Id|Problem Name|Step Name|Step Start Time|First Transaction Time|\
Correct First Attempt|KC(Default)
1|s|P|"5 = x|2005-01-02 10:00:00.0|2005-01-02 10:09:00.0|1|b, c; d~~a
2|s|P|R1||2005-01-02 10:05:00.0|0|say "to"
3|s|P|y = 6"|2005-01-02 10:07:00.0||1|
4|s|P|R1||2005-01-02 10:05:00.0|0|say "to"
""")


def test_kdd_cup(save):
    log = read_log(save(KDD))
    assert answers(log) == [("s", 'say "to"', 0), ("s", None, 1), ("s", ("a", "b, c; d"), 1)]
    assert log["item"].tolist() == ["P / R1", 'P / y = 6"', 'P / "5 = x']
    assert log["time"].dt.minute.tolist() == [5, 7, 9]


def test_kdd_cup_test_file_holds_questions(save):
    header = KDD.partition("\n")[0]
    log = read_log(save(tabbed(f"{header}\n2|s|P|R2||||b\n1|s|P|R1||||a\n")))
    assert log["skill"].tolist() == ["a", "b"]
    assert log["correct"].isna().all()
    assert "time" not in log


def test_datashop_student_step(save):
    path = save(
        tabbed("""
        Row|Anon Student Id|Problem Name|Step Name|First Attempt|KC (Single-KC)|KC (Fine)|KC (Wide)
        1|s|P|a|hint|Single-KC|x~~y|u
        2|s|P|b|correct|Single-KC|.|v
        3|s|P|c|incorrect|Single-KC|y|v
        """)
    )
    log = read_log(path)
    assert answers(log) == [("s", ("x", "y"), 0), ("s", None, 1), ("s", "y", 0)]
    assert summarize_log(log).kc_model == "Fine"
    assert read_log(path, kc_model="wide")["skill"].tolist() == ["u", "v", "v"]
    with pytest.raises(ValueError, match=r"no KC model 'Other'.*'Fine', 'Wide'"):
        read_log(path, kc_model="Other")


def test_datashop_transactions(save):
    path = save(
        tabbed("""
        Anon Student Id|Time|Problem Name|Step Name|Attempt At Step|Outcome|KC (All)|KC (M)|KC (M)
        s|2010-01-01 10:00:00|P|||||| 
        s|2010-01-01 10:00:01|P|a|1|HINT|all|x|y
        s|2010-01-01 10:00:02|P|a|2|CORRECT|all|x|y
        s|2010-01-01 10:00:03|P||| CORRECT|||
        s|2010-01-01 10:00:04|P|b|1|CORRECT|all|y|
        """)  # noqa: W291
    )
    log = read_log(path)
    assert answers(log) == [("s", ("x", "y"), 0), ("s", "y", 1)]
    assert summarize_log(log).rows_dropped == {"not an attempt at a step": 2, "later attempt": 1}


def test_pybkt(save):
    text = "order_id,user_id,skill_name,correct\n2,a,x,1\n1,a,x,0\n1,a,y,0\n1,b,x,-1\n"
    log = read_log(save(text))
    assert log["skill"].tolist() == [("x", "y"), "x", "x"]
    np.testing.assert_array_equal(log["correct"], [0, 1, np.nan])


def test_an_order_that_restarts_for_each_skill_folds_nothing(save):
    text = "order_id,user_id,skill_name,correct\n1,a,x,1\n2,a,x,0\n1,a,y,0\n2,a,y,0\n"
    assert len(read_log(save(text))) == 4


def test_gervet(save):
    log = read_log(
        save(tabbed("user_id|item_id|timestamp|correct|skill_id\n1|9|0|1|3\n1|8|0|1|2\n"))
    )
    assert log.to_numpy().tolist() == [[1, 3, 1, 9, 0], [1, 2, 1, 8, 0]]
    assert summarize_log(log).format == "Gervet"


def test_pykt_repeats_padding_and_windows(save):
    path = save("""
        fold,uid,questions,concepts,responses,timestamps,selectmasks,is_repeat
        3,7,"1,2,2","5,5,6","1,0,0","1600000000000,1600000001000,1600000001000","1,1,1","0,0,1"
        3,7,"2,2,2","5,6,5","0,0,0","1600000001000,1600000001000,1600000002000","-1,-1,1","0,1,0"
        0,8,"1,-1,-1","5_6,-1,-1","1,-1,-1","1600000000000,-1,-1","1,-1,-1","0,-1,-1"
    """)
    log = read_log(path, keep="fold")
    assert answers(log) == [(7, 5, 1), (7, (5, 6), 0), (7, 5, 0), (8, (5, 6), 1)]
    assert log["fold"].tolist() == [3, 3, 3, 0]
    assert log["time"].dt.second.tolist() == [40, 41, 42, 40]
    assert summarize_log(log).rows_dropped == {"padding": 2, "overlap between windows": 2}


def test_pykt_lists_must_match(save):
    with pytest.raises(ValueError, match=r"line 3: 1 entries for skill but 2 outcomes"):
        read_log(save('uid,concepts,responses\n1,"1,2","0,1"\n2,"1","0,1"\n'))


def test_pykt_evaluation_windows_are_refused(save):
    with pytest.raises(ValueError, match=r"Read test\.csv"):
        read_log(save('uid,concepts,responses,qidxs\n1,"1,2","0,1","0,1"\n'))


def test_pykt_six_lines(save):
    log = read_log(save("u7,2\n8,9\n1_13,4\n1,0\nNA\nNA\nu8,1\n8\n1_13\n0\nNA\nNA\n"))
    assert answers(log) == [("u7", (1, 13), 1), ("u7", 4, 0), ("u8", (1, 13), 0)]
    assert log["item"].tolist() == [8, 9, 8]


@pytest.mark.parametrize(
    "text",
    [
        "2\n4,5\n1,0\n1\n4\n0\n",
        "2\n4,5,\n1,0,\n1\n4,\n0,",
        "2,\r\n4,5\r\n1,0\r\n\r\n1,\r\n4,\r\n0,\r\n",
        "\ufeffMy students\n2;\n4;5\n1;0\n1;\n4;\n0;\n",
        '"2"\n"4","5"\n"1","0"\n"1"\n"4"\n"0"\n',
        "2\n4, 5\n1.0, 0.0\n1\n4\n0\n0\n\n\n",
    ],
)
def test_three_line(save, text):
    assert answers(read_log(save(text))) == [(0, 4, 1), (0, 5, 0), (1, 4, 0)]


def test_three_line_with_numbered_students(save):
    log = read_log(save("".join(f"{n}\n4,5\n1,0\n" for n in range(12))))
    assert (len(log), log["student"].nunique()) == (24, 12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n4,5\n1,0\n2\n4,5\n", "line 5: the file ends inside"),
        ("2\n4,5\n1,0\n2\n4,5\n1", "line 6: 1 entries, but line 4 announces 2"),
        ("3\n4,5\n1,0\n", "line 2: 2 entries, but line 1 announces 3"),
        ("2\n4,5\n2\n4,5\n1,0\n", "line 4: expected the length"),
        ("2\n1,0\n4,5\n", "line 3: the outcome is not between 0 and 1"),
    ],
)
def test_broken_three_line(save, text, message):
    with pytest.raises(ValueError, match=f"log.csv, {message}"):
        read_log(save(text))


def test_several_files_keep_their_students_apart(save):
    log = read_log([save("1\n4\n1\n1\n4\n0\n", "a.csv"), save("1\n007\n1\n", "b.csv")])
    assert answers(log) == [(0, "4", 1), (1, "4", 0), (2, "007", 1)]


def test_an_answer_is_folded_across_files(save):
    header = "order_id,user_id,problem_id,correct,skill_id\n"
    log = read_log(
        [save(header + "2,5,7,1,1\n", "a"), save(header + "2,5,7,1,3\n1,5,8,0,3\n", "b")]
    )
    assert answers(log) == [(5, 3, 0), (5, (1, 3), 1)]
