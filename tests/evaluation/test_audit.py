import numpy as np
import pandas as pd
import pytest

from sklearn_kt import audit, make_sequences
from sklearn_kt.datasets import make_students, read_log

pytestmark = pytest.mark.filterwarnings("ignore:Neighbouring rows", "ignore:.*rows repeat")

LOG = make_students(200, 4, 80, ability=0.5, random_state=0)
SHORT = make_students(100, 5, 40, items_per_skill=4, ability=1, random_state=0)
TIMED = LOG.assign(time=LOG.index)


def run(log, **options):
    return audit(*make_sequences(log, **options))


def twice(log, copy):
    return pd.concat([log, copy], ignore_index=False).sort_index(kind="stable")


@pytest.mark.parametrize(
    "log",
    [
        LOG,
        TIMED.sample(frac=1, random_state=0),
        make_students(100, 1, 200, ability=2, random_state=0),
        make_students(100, 3, 300, stay=0.98, slip=0.02, guess=0.05, learn=0.02, random_state=0),
        make_students(100, 5, 50, items_per_skill=3, times=True, random_state=0),
        # One short test for many students, some of whom agree throughout by chance.
        make_students(5000, 1, 12, ability=1, random_state=0),
    ],
)
def test_a_clean_log_has_no_finding(log):
    found = run(log)
    assert found.findings.empty
    assert str(found) == "15 of 15 checks found nothing."


@pytest.mark.parametrize(
    ("check", "log", "answers"),
    [
        ("twin_skills", twice(LOG, LOG.query("skill == 0").assign(skill=9)), sum(LOG.skill == 0)),
        ("duplicates", twice(TIMED, TIMED.iloc[:7]), 7),
        ("copied_students", pd.concat([LOG, LOG.query("student == 3").assign(student=-1)]), 80),
        ("sorted_outcomes", LOG.sort_values("correct", kind="stable"), None),
        ("sorted_outcomes", SHORT.sort_values(["student", "skill", "correct"]), None),
        ("doubled_records", pd.concat([SHORT, SHORT]), None),
        ("doubled_records", pd.concat([LOG, LOG.query("student == 3")]), 80),
        ("copied_students", pd.concat([SHORT, SHORT.assign(student=-1 - SHORT.student)]), None),
        ("repeated_rows", twice(LOG, LOG), None),
    ],
)
def test_leaks(check, log, answers):
    found = run(log)
    assert check in found.leaks
    assert check not in found.passed
    if answers:
        assert found.leaks == [check]
        assert found.findings.loc[check, "answers"] == answers


def test_details_name_the_culprits_whatever_the_order_of_the_rows():
    log = twice(LOG, LOG.query("skill == 0").assign(skill=9))
    X, y = make_sequences(pd.concat([log, log.query("student == 3").assign(student="copy")]))
    rows = np.random.default_rng(0).permutation(len(X))
    details = audit(X.iloc[rows], y.iloc[rows]).details
    assert details["twin_skills"][["skill", "next_skill"]].to_numpy().tolist() == [[0, 9]]
    assert details["copied_students"]["same_as"].to_dict() == {"copy": 3}


def test_repeats_that_make_sequences_dealt_with_are_no_leak():
    log = twice(TIMED, TIMED.assign(skill=TIMED["skill"] + 10))
    assert run(log).leaks == []
    assert run(log.assign(response=log.index)).findings.empty


def test_honest_logs_that_are_very_regular_do_not_leak():
    easy = np.random.default_rng(0).random(1000) < 0.96
    day = np.arange(1000) // 10 % 4
    quiz = pd.DataFrame({"student": np.arange(1000) // 40, "skill": day, "time": day})
    assert run(quiz.assign(correct=easy)).leaks == []
    drill = make_students(25, 1, 60, prior=0, learn=0.05, guess=0.01, slip=0.01, random_state=0)
    assert "copied_students" in run(drill).passed


def test_a_coarse_clock_gives_ties_not_duplicates():
    found = run(LOG.assign(time=LOG.index // 10))
    assert found.findings["answers"].to_dict() == {"tied_times": len(LOG) * 9 // 10}


@pytest.mark.parametrize(
    ("check", "log", "answers"),
    [
        ("reversed_order", LOG[::-1], len(LOG)),
        (
            "similar_skills",
            LOG.assign(skill=np.array(["Area", "area ", "b", "c"])[LOG.skill]),
            sum(LOG.skill < 2),
        ),
        ("few_students", LOG.query("student < 10"), 800),
        ("missing_skills", LOG.assign(skill=LOG.skill.mask(LOG.skill == 0)), sum(LOG.skill == 0)),
        ("tiny_skills", LOG.assign(skill=LOG.skill.mask(LOG.index < 5, 9)), 5),
        (
            "one_outcome_skills",
            LOG.assign(correct=LOG.correct | (LOG.skill == 1)),
            sum(LOG.skill == 1),
        ),
        ("one_answer_students", LOG.assign(student=LOG.student.mask(LOG.index == 0, -1)), 1),
    ],
)
def test_warnings_and_notes(check, log, answers):
    assert run(log).findings["answers"].to_dict() == {check: answers}


def test_a_column_that_gives_the_outcome_away():
    log = LOG.assign(
        hints=1 - LOG.correct, mark=np.array(["x", "ok"])[LOG.correct], day=LOG.index % 7
    )
    table = run(log, features=["hints", "mark", "day"]).details["telling_columns"]
    assert table["auc"].to_dict() == {"hints": 1, "mark": 1}


def test_unanswered_rows_and_a_single_row():
    log = LOG.assign(correct=LOG.correct.mask(LOG.index % 80 == 79))
    assert run(log, unanswered="keep").findings.empty
    assert "one_answer_students" in run(LOG.head(1)).details


@pytest.mark.parametrize(
    ("name", "leaks"), [("0910_b", ["twin_skills"]), ("0910_c", []), ("CAT", [])]
)
def test_real_logs(data_folder, name, leaks):
    assert run(read_log(data_folder / "xiong" / f"{name}_train.csv")).leaks == leaks
