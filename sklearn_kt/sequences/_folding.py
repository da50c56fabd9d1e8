"""Rows that repeat one answer, once for each of its skills or as a duplicated record.

Everything here takes rows that are sorted by student and then by time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import run_offsets, stable_order
from sklearn_kt.sequences._labels import Coded, object_array
from sklearn_kt.sequences._skills import skill_cell, skills_in

_TELLING_DISAGREEMENTS = 10


@dataclass(frozen=True)
class Rows:
    """What tells one answer from another. A missing item or response has the code -1."""

    student: np.ndarray
    skill: Coded
    correct: np.ndarray
    time: np.ndarray | None = None
    item: np.ndarray | None = None
    response: np.ndarray | None = None

    @property
    def timed(self) -> bool:
        return self.time is not None and self.time.min() != self.time.max()

    def follows_tie(self) -> np.ndarray:
        """Whether each row but the first has the student and time of the row before."""
        tied = self.student[1:] == self.student[:-1]
        return tied if self.time is None else tied & (self.time[1:] == self.time[:-1])


def first_rows(rows: Rows) -> np.ndarray | None:
    """For each row the first row of the same answer, or ``None`` if no answer is repeated."""
    first = None if rows.response is None else _first_by_response(rows, rows.response)
    return first if rows.item is None else _first_by_neighbours(rows, rows.item, first)


def _first_by_neighbours(
    rows: Rows, item: np.ndarray, first: np.ndarray | None
) -> np.ndarray | None:
    repeats = rows.follows_tie() & (item[1:] == item[:-1]) & (item[1:] >= 0)
    repeats &= rows.skill.codes[1:] != rows.skill.codes[:-1]
    if rows.response is not None:
        repeats &= (rows.response[1:] < 0) & (rows.response[:-1] < 0)
    later = np.flatnonzero(repeats) + 1
    agrees = rows.correct[later] == rows.correct[later - 1]
    if (~agrees).sum() >= _TELLING_DISAGREEMENTS:
        agrees &= ~_have_parts(rows, item, later)[item[later]]
    if not agrees.any():
        return first
    first = np.arange(len(rows.student)) if first is None else first
    first[later[agrees]] = _heads_of_attempts(rows.skill.codes, later[agrees])
    return first


def _heads_of_attempts(skills: np.ndarray, later: np.ndarray) -> np.ndarray:
    """For rows that each continue the row before, the first row of the same attempt."""
    heads, previous, seen = [], -1, set()
    for row, code in zip(later.tolist(), skills[later].tolist(), strict=True):
        if row != previous + 1:
            head, seen = row - 1, {skills[row - 1]}
        if code in seen:  # a skill comes round again: the next attempt at the item
            head, seen = row, set()
        seen.add(code)
        heads.append(head)
        previous = row
    return np.array(heads)


def _have_parts(rows: Rows, item: np.ndarray, later: np.ndarray) -> np.ndarray:
    """Whether each item's rows are marked one by one, as copies of an answer never are.

    Folding just the parts that agree would leave others that are certain to differ: a leak.
    """
    later = later[_heads_of_attempts(rows.skill.codes, later) != later]
    lower, higher = np.sort([rows.correct[later], rows.correct[later - 1]], axis=0)
    # Only a pair with a wrong answer tells, since the parts of an easy item agree too.
    telling, differing = (
        np.bincount(item[later[pairs]], minlength=item.max() + 1)
        for pairs in (lower == 0, (lower == 0) & (higher == 1))
    )
    if differing.sum() < _TELLING_DISAGREEMENTS:
        return np.zeros(len(telling), bool)
    overall = differing.sum() / telling.sum()
    return (differing + 3 * overall) / (telling + 3) > 0.25  # a rare item follows the others


def _first_by_response(rows: Rows, response: np.ndarray) -> np.ndarray | None:
    known = np.flatnonzero(response >= 0)
    if len(known) == response.max() + 1:
        return None
    known = known[stable_order(response[known])]
    key = response[known].astype(np.int64) * (int(rows.student.max()) + 1) + rows.student[known]
    runs = run_offsets(key)
    if len(runs) - 1 == len(known):
        return None
    first = np.arange(len(response))
    first[known] = np.repeat(known[runs[:-1]], np.diff(runs))

    fix = (
        "The response column must hold the id of one answer, not what the student answered. "
        "If it holds something else, pass response=None."
    )
    for name, values in (("outcome", rows.correct), ("item", rows.item), ("time", rows.time)):
        if values is not None and (values != values[first]).any():
            raise ValueError(f"Rows of one student share a response but differ in {name}. {fix}")
    # A right option, or a copy of the outcome, agrees with the outcome too. Unlike an id, it
    # recurs across students and within one skill.
    recurs = len(runs) - 1 > response.max() + 1
    if recurs and pd.Index(first * len(rows.skill.labels) + rows.skill.codes).has_duplicates:
        raise ValueError(f"The same responses recur across students and within a skill. {fix}")
    return first


def fold_skills(skill: Coded, first: np.ndarray) -> Coded:
    """The column in which each answer's first row has the skills of all of its rows."""
    later = np.flatnonzero(first != np.arange(len(first)))
    later = later[stable_order(first[later])]
    runs = run_offsets(first[later])
    heads = first[later[runs[:-1]]]
    others = skill.codes[later].tolist()
    groups: dict[tuple[int, ...], int] = {}
    group_of_head = [
        groups.setdefault((code, *others[begin:end]), len(groups))
        for code, (begin, end) in zip(
            skill.codes[heads].tolist(), pairwise(runs.tolist()), strict=True
        )
    ]
    cells = object_array(_union(skill.labels[list(group)]) for group in groups)
    codes = skill.codes.copy()
    codes[heads] = len(skill.labels) + np.array(group_of_head, np.int32)
    return Coded(codes, np.concatenate([skill.labels, cells])).map(lambda cell: cell)


def _union(cells: np.ndarray) -> object:
    return skill_cell([label for cell in cells for label in skills_in(cell) if label is not None])
