"""The checks of an audit. Each returns a finding, or None."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import ranges
from sklearn_kt.evaluation._answers import Answers, log_orders, plural
from sklearn_kt.evaluation._metrics import pooled_auc
from sklearn_kt.sequences import Coded, code_column, label_index, twin_skills

_FEW = 30
_FAIRLY_SURE, _BEYOND_CHANCE = 7, 20  # log-odds


class Finding(NamedTuple):
    answers: int
    message: str
    details: pd.DataFrame


def _twin_skills(log: Answers) -> Finding | None:
    twins = twin_skills(log.skill, log.correct, log.follows)
    if twins.empty:
        return None
    n, first, second = twins["neighbours"].sum(), twins["skill"][0], twins["next_skill"][0]
    message = (
        f"{log.count(n)} nearly always repeat the outcome of the row before, in "
        f"{plural(len(twins), 'pair')} of skills such as {first!r} and {second!r}. This is how a "
        "log looks when an answer is written once for each of its skills, which shows a model the "
        "outcome that it is to predict. Give each answer one row, or name a column of answer ids."
    )
    return Finding(n, message, twins)


def _duplicates(log: Answers) -> Finding | None:
    if log.time is None or "response" in log.rows:
        return None
    moments = pd.DataFrame({"student": log.student, "time": log.time, "question": log.question})
    copies = moments.assign(correct=log.correct).duplicated().to_numpy()
    # With a coarse clock, real attempts are tied too, but they often differ in outcome.
    if not copies.any() or copies.sum() < 0.95 * moments.duplicated().sum():
        return None
    # On an easy quiz they agree by being right, so see whether wrong answers are copied too.
    shares = (
        pd.Series(log.correct).groupby([moments[name] for name in moments]).agg(["size", "sum"])
    )
    with_wrong = shares.query("size > 1 and sum < size")["sum"]
    if (with_wrong > 0).sum() > 0.2 * len(with_wrong):
        return None
    message = (
        f"Copies of an earlier row, alike in student, time, question and outcome, make up "
        f"{log.count(copies.sum())}. A model that sees one has seen the other's outcome. Drop them."
    )
    return Finding(copies.sum(), message, log.rows[copies])


def _repeated_rows(log: Answers) -> Finding | None:
    """Duplicated records in a log without the times to prove it."""
    repeats = log.follows & (np.diff(log.question) == 0) & (np.diff(log.correct) == 0)
    starts = np.flatnonzero(np.r_[True, ~repeats, True])
    sizes, firsts = np.diff(starts), starts[:-1]
    columns = {"answers": sizes, "runs": 1, "alone": sizes == 1, "right": log.correct[firsts] == 1}
    table = pd.DataFrame(columns).groupby(log.skill.codes[firsts]).sum()
    # Where both outcomes occur, real students leave many answers that are unlike their neighbours.
    varied = table["right"].between(_FEW, table["runs"] - _FEW)
    table = table[varied & (table["alone"] < 0.02 * table["runs"])].drop(columns="right")
    if table.empty:
        return None
    table.index = label_index(log.skill.labels[table.index])
    n = (table["answers"] - table["runs"]).sum()
    message = (
        f"On {plural(len(table), 'skill')}, such as {table.index.tolist()[0]!r}, hardly any row "
        f"stands alone: {log.count(n)} repeat the question and outcome of the row before. Look "
        "for duplicated records, or name a column of answer ids."
    )
    return Finding(n, message, table)


def _evidence(log: Answers) -> np.ndarray:
    """Minus the log of the chance that another attempt would repeat each student's outcomes."""
    # Students on one test may agree by chance, above all if they follow its difficulty.
    share = (np.bincount(log.question, log.correct) + 1) / (np.bincount(log.question) + 2)
    surprise = log.by_student(-np.log(np.abs(1 - log.correct - share[log.question])))
    # Those who learn give long runs of one outcome, which differ only in where they change.
    changes = log.by_student(np.append(log.follows & (np.diff(log.correct) != 0), False))
    return np.min([surprise, log.log_orders(), log_orders(np.diff(log.starts) - 1, changes)], 0)


def _beyond_chance(matches: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """The matches that are certain alone, and the fairly sure ones too if they are common."""
    telling = evidence > _FAIRLY_SURE
    common = (matches & telling).sum() >= max(3, 0.2 * telling.sum())
    return matches & (telling if common else evidence > _BEYOND_CHANCE)


def _copied_students(log: Answers) -> Finding | None:
    sizes = np.diff(log.starts)
    keys = pd.DataFrame({"step": ranges(np.zeros_like(sizes), sizes), "asked": log.question})
    tests, digests = (
        pd.Series(
            np.add.reduceat(pd.util.hash_pandas_object(x, index=False).values, log.starts[:-1])
        )
        for x in (keys, keys.assign(y=log.correct))
    )
    rivals = tests.groupby(tests).transform("size").to_numpy()  # who got the same questions
    copies = _beyond_chance(digests.duplicated().to_numpy(), _evidence(log) - 2 * np.log(rivals))
    if not copies.any():
        return None
    first = log.students.index.to_series().groupby(digests.to_numpy()).transform("first")
    table = log.students.assign(same_as=first.to_numpy())[copies]
    message = (
        f"The whole record of another student recurs under {plural(len(table), 'id')}: "
        f"{log.count(sizes[copies].sum())}. A split by student cannot "
        "keep such copies apart. Drop them."
    )
    return Finding(sizes[copies].sum(), message, table)


def _doubled_records(log: Answers) -> Finding | None:
    sizes, answers = np.diff(log.starts), 2 * log.question + log.correct
    later = np.minimum(np.arange(len(answers)) + np.repeat(sizes // 2, sizes), len(answers) - 1)
    in_first_half = later < np.repeat(log.starts[1:], sizes)
    differences = log.by_student(in_first_half & (answers != answers[later]))
    doubled = _beyond_chance((differences == 0) & (sizes % 2 == 0), _evidence(log) / 2)
    if not doubled.any():
        return None
    table, n = log.students[doubled], sizes[doubled].sum() // 2
    message = (
        f"For {plural(len(table), 'student')} the second half of the record repeats the first, as "
        f"if an export had been appended twice: {log.count(n)}. Drop the second copy."
    )
    return Finding(n, message, table)


def _sorted_outcomes(log: Answers) -> Finding | None:
    # Students who learn also go from wrong to right on a skill, but with slips and guesses.
    for runs, (correct, starts), orders, fewest, share in (
        ("students", (log.correct, log.starts), 1000, 3, 0.8),
        ("runs of a student on a skill", log.practice, 10, _FEW, 0.98),
    ):
        firsts, sizes = starts[:-1], np.diff(starts)
        right = np.add.reduceat(correct, firsts, dtype=np.int64)
        changes = np.append(False, np.diff(correct) != 0)
        changes[firsts] = False
        telling = log_orders(sizes, right) > np.log(orders)
        in_order = telling & (np.add.reduceat(changes, firsts, dtype=np.int64) == 1)
        if in_order.sum() >= max(fewest, share * telling.sum()):
            message = (
                f"{in_order.sum():,} {runs} have all their wrong answers on one side of their "
                "right ones, as if the log had been sorted by outcome. Name its time column, or "
                "restore its order."
            )
            owners = np.unique(np.searchsorted(log.starts, firsts[in_order], "right") - 1)
            return Finding(sizes[in_order].sum(), message, log.students.iloc[owners])
    return None


def _telling_columns(log: Answers) -> Finding | None:
    areas = {}
    for name in log.rows.columns.drop(["student", "skill", "time", "response"], errors="ignore"):
        column = code_column(name, log.rows[name])
        if not isinstance(column, Coded):
            areas[name] = pooled_auc(log.correct, pd.Series(column).rank(na_option="top"))
        elif name != "item" and len(column.labels) * _FEW < len(column):
            shares = pd.Series(log.correct).groupby(column.codes).transform("mean")
            areas[name] = pooled_auc(log.correct, shares)
    table = pd.DataFrame({"auc": areas}, dtype=float).rename_axis("column").sub(0.5).abs().add(0.5)
    table = table[table["auc"] > 0.95]
    if table.empty or len(log.correct) < _FEW:
        return None
    message = (
        f"The column {table.index[0]!r} alone gives an AUC of {table['auc'].iloc[0]:.2f}, so it is "
        "probably known only after the answer. A model may read it in histories, but not in X."
    )
    return Finding(len(log.correct), message, table)


def _tied_times(log: Answers) -> Finding | None:
    if log.time is None:
        return None
    tied = np.append(False, (np.diff(log.student) == 0) & (np.diff(log.time) == 0))
    if not tied.any():
        return None
    message = (
        f"A time is tied with the student's previous one in {log.count(tied.sum())}, so the order "
        "of the rows decides which came first. If they were handed in together, a live system "
        "would not have known one outcome when predicting the next."
    )
    return Finding(tied.sum(), message, log.rows[tied])


def _reversed_order(log: Answers) -> Finding | None:
    correct, runs = log.practice
    change = correct[runs[1:] - 1] - correct[runs[:-1]]
    rose, fell = int((change > 0).sum()), int((change < 0).sum())
    if fell < 1.5 * rose or fell - rose < 4 * np.sqrt(rose + fell + 1):
        return None
    message = (
        f"From a student's first answer on a skill to their last, the outcome falls {fell:,} times "
        f"and rises {rose:,} times. If the log lists the newest answer first, name its time column."
    )
    return Finding(len(correct), message, pd.DataFrame({"rose": [rose], "fell": [fell]}))


def _similar_skills(log: Answers) -> Finding | None:
    spellings = [" ".join(str(skill).casefold().split()) for skill in log.skills.index]
    alike = pd.Index(spellings).duplicated(keep=False)
    if not alike.any():
        return None
    table = log.skills.assign(spelling=spellings)[alike].sort_values("spelling", kind="stable")
    first, second = table.index.tolist()[:2]
    message = (
        f"{len(table):,} skills, such as {first!r} and {second!r}, differ only in "
        "case, spacing or type, and are modelled apart. Respell those that are the same."
    )
    return Finding(table["answers"].sum(), message, table.drop(columns="spelling"))


def _few_students(log: Answers) -> Finding | None:
    sizes = log.students["answers"].to_numpy(np.float64)
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    if effective >= _FEW:
        return None
    message = f"The log has only {plural(len(sizes), 'student')}"
    if effective < len(sizes) / 2:
        message = f"A few long records make {len(sizes):,} students count as about {effective:.0f}"
    message += (
        ", so scores and their intervals are rough, and flexible models have little to go on."
    )
    return Finding(len(log.correct), message, log.students.sort_values("answers", ascending=False))


def _thin(
    kind: str, which: Callable[[pd.DataFrame], Any], message: str
) -> Callable[[Answers], Finding | None]:
    """A check that picks some of the "skills" or "students" by their counts."""

    def check(log: Answers) -> Finding | None:
        counts = getattr(log, kind)
        table = counts[which(counts)]
        if table.empty:
            return None
        n = min(table["answers"].sum(), len(log.correct))
        some = f"{len(table):,} of {plural(len(counts), kind[:-1])}"
        return Finding(n, message.format(some=some, answers=log.count(n)), table)

    return check


CHECKS: dict[str, tuple[str, Callable[[Answers], Finding | None]]] = {
    "twin_skills": ("leak", _twin_skills),
    "duplicates": ("leak", _duplicates),
    "repeated_rows": ("leak", _repeated_rows),
    "copied_students": ("leak", _copied_students),
    "doubled_records": ("leak", _doubled_records),
    "sorted_outcomes": ("leak", _sorted_outcomes),
    "telling_columns": ("warning", _telling_columns),
    "tied_times": ("warning", _tied_times),
    "reversed_order": ("warning", _reversed_order),
    "similar_skills": ("warning", _similar_skills),
    "few_students": ("warning", _few_students),
    "missing_skills": (
        "note",
        _thin(
            "skills",
            lambda skills: skills.index.isna(),
            "No skill is named in {answers}. They are modelled together, as one more skill.",
        ),
    ),
    "tiny_skills": (
        "note",
        _thin(
            "skills",
            lambda skills: skills["answers"] < _FEW,
            f"Fewer than {_FEW} answers were given on {{some}}. Their parameters are mostly those "
            "of the other skills, and their AUCs mostly noise.",
        ),
    ),
    "one_outcome_skills": (
        "note",
        _thin(
            "skills",
            lambda skills: (skills["answers"] >= _FEW) & (skills["right"] % skills["answers"] == 0),
            "The outcome never varies on {some}, with {answers}. That raises the pooled AUC of any "
            "model that tells skills apart.",
        ),
    ),
    "one_answer_students": (
        "note",
        _thin(
            "students",
            lambda students: students["answers"] == 1,
            "There is only one answer from {some}, and so nothing to trace.",
        ),
    ),
}
