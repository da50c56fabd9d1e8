"""Repeated answers that no column proves, but that their outcomes give away.

Two real answers often differ. Rows that nearly always agree, on wrong answers as well as on right
ones, are copies of one answer.
"""

import warnings

import numpy as np
import pandas as pd

from sklearn_kt.sequences._folding import Rows
from sklearn_kt.sequences._twins import MIN_AGREEMENT, twin_skills

Array = np.ndarray

_SAMPLE = 300_000
_CONVINCING_TIES = 20
_OF_EACH_OUTCOME = 10
_SUSPICIOUS = 0.85


def fold_copies(rows: Rows, first: Array | None) -> Array | None:
    """``first`` with the copies on one item added, however far apart the log put them."""
    if rows.item is None:
        return first
    found = _scattered_copies(rows, rows.item) or _neighbouring_copies(rows, rows.item)
    if found is None:
        return first
    suspects, heads = found
    every = np.arange(len(rows.student))
    merged = every.copy() if first is None else first.copy()
    n_folded = (merged != every).sum()
    merged[suspects] = np.where(heads != suspects, heads, merged[suspects])
    while (merged[merged] != merged).any():
        merged = merged[merged]
    if n_more := (merged != every).sum() - n_folded:
        warnings.warn(
            f"Folded {n_more:,} rows that repeat the student, item and outcome of another, "
            "since such rows nearly always agree in this log. Pass response= (the answer's id) to "
            "be sure, and time= if the rows are not in the order of the answers.",
            stacklevel=3,
        )
    return merged


def _scattered_copies(rows: Rows, item: Array) -> tuple[Array, Array] | None:
    """Rows that may be copies, and the first row of the answer of each."""
    suspects = _suspects(rows, item)
    if len(suspects) == 0 or (heads := _heads(rows, suspects[:_SAMPLE])) is None:
        return None
    heads = _heads(rows, suspects) if len(suspects) > _SAMPLE else heads
    return None if heads is None else (suspects, heads)


def _neighbouring_copies(rows: Rows, item: Array) -> tuple[Array, Array] | None:
    """The same for rows that follow one on their item, as when each has its own time stamp."""
    later = np.flatnonzero(item[1:] == item[:-1]) + 1
    later = later[(rows.student[later] == rows.student[later - 1]) & (item[later] >= 0)]
    agrees = rows.correct[later] == rows.correct[later - 1]
    same_skill = rows.skill.codes[later] == rows.skill.codes[later - 1]
    copies = np.zeros(len(later), bool)
    for kind in same_skill, ~same_skill:
        if _agreement(rows.correct[later[kind]], agrees[kind]) >= MIN_AGREEMENT:
            copies |= kind & agrees
    if not copies.any():
        return None
    others = (item[1:] != item[:-1]) & (rows.student[1:] == rows.student[:-1])
    if _n_agreeing(rows.correct, others, 0.9):  # these students hardly ever change their outcome
        return None
    return later[copies], later[copies] - 1


def _agreement(correct: Array, agrees: Array) -> float:
    """The share of pairs that agree, or 0 if too few of them do on either outcome."""
    outcomes = correct[agrees]
    enough = min((outcomes == 0).sum(), (outcomes == 1).sum()) >= _OF_EACH_OUTCOME
    return len(outcomes) / len(agrees) if enough else 0.0


def _suspects(rows: Rows, item: Array) -> Array:
    """The rows at tied times, or without times those whose item comes with various skills."""
    if rows.timed:
        tied = rows.follows_tie()
        return np.flatnonzero((np.append(tied, False) | np.append(False, tied)) & (item >= 0))
    some_skill, varied = np.zeros(item.max() + 2, np.int32), np.zeros(item.max() + 2, bool)
    some_skill[item] = rows.skill.codes
    varied[item[some_skill[item] != rows.skill.codes]] = True
    return np.flatnonzero(varied[item] & (item >= 0))


def _heads(rows: Rows, suspects: Array) -> Array | None:
    """For each suspect the first row of its answer, if the outcomes show that there are copies."""
    columns = {"student": rows.student, "item": rows.item, "time": rows.time}
    keys = [values[suspects] for values in columns.values() if values is not None]
    skill, positions = rows.skill.codes[suspects], pd.Series(suspects)

    def agreeing(heads: Array, evidence: Array) -> Array | None:
        agrees = rows.correct[heads] == rows.correct[suspects]
        outcomes = rows.correct[suspects[evidence]]
        if (share := _agreement(outcomes, agrees[evidence])) >= MIN_AGREEMENT:
            return np.where(agrees, heads, suspects)
        if share and min(agrees[evidence][outcomes == x].mean() for x in (0, 1)) >= _SUSPICIOUS:
            warnings.warn(
                f"Rows of one student on one item agree in {share:.0%} of {len(outcomes):,} cases, "
                "as if most were copies of one answer, which would show a model its outcome. They "
                "are kept. If they are copies, pass response= (the answer's id).",
                stacklevel=6,
            )
        return None

    records = positions.groupby([*keys, skill], sort=False)
    heads = records.transform("first").to_numpy()
    duplicates = agreeing(heads, heads != suspects) if rows.timed else None
    if duplicates is None:  # a record that comes again is the next attempt
        keys.append(records.cumcount().to_numpy())
    heads = positions.groupby(keys, sort=False).transform("first").to_numpy()
    per_skill = agreeing(heads, rows.skill.codes[heads] != skill)
    return duplicates if per_skill is None else per_skill


def blind_rows(rows: Rows) -> Array | None:
    """Warn of copies in a log without items. Return the rows to keep from seeing the one before."""
    fix = (
        "If they are one answer, a model that sees one row has seen the next row's outcome. Pass "
        "response= (the answer's id) or item= so that they are folded, or give each answer one "
        "row with a list of skills."
    )
    tied = rows.follows_tie()
    if rows.timed:
        other_skill = tied & (rows.skill.codes[1:] != rows.skill.codes[:-1])
        n_agreeing = _n_agreeing(rows.correct, other_skill, 0.9)
        if not n_agreeing and (rows.correct[1:][tied] == 0).sum() >= _OF_EACH_OUTCOME:
            n_agreeing = _n_agreeing(rows.correct, tied, MIN_AGREEMENT)  # duplicated records
        if n_agreeing:
            convincing = n_agreeing >= _CONVINCING_TIES
            warnings.warn(
                f"{n_agreeing:,} rows repeat the student, time and outcome of the row before. {fix}"
                + (" Until then, answers at one time do not see each other." if convincing else ""),
                stacklevel=3,
            )
            return np.append(False, tied) if convincing else None
    twins = twin_skills(rows.skill[:_SAMPLE], rows.correct[:_SAMPLE], tied[: _SAMPLE - 1])
    if not twins.empty:
        warnings.warn(
            f"Neighbouring rows nearly always share their outcome for {len(twins):,} pairs of "
            f"skills, such as {twins['skill'][0]!r} and {twins['next_skill'][0]!r}. {fix}",
            stacklevel=3,
        )
    return None


def _n_agreeing(correct: Array, follows: Array, share: float) -> int:
    """How many of the marked rows repeat the outcome before, if at least this share does."""
    agreeing = int((follows & (correct[1:] == correct[:-1])).sum())
    return agreeing if agreeing >= share * follows.sum() else 0
