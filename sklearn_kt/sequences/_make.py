"""From a log of answers to the sequence table."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import offsets_of, run_offsets, stable_order, unsort
from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.sequences._columns import select_columns
from sklearn_kt.sequences._folding import Rows, first_rows, fold_skills
from sklearn_kt.sequences._history import HistoryArray
from sklearn_kt.sequences._labels import Coded, factorize
from sklearn_kt.sequences._log import AnswerLog, as_seconds, as_ticks, code_column
from sklearn_kt.sequences._outcomes import parse_outcomes
from sklearn_kt.sequences._skills import check_separator, code_skills, skill_column
from sklearn_kt.sequences._suspects import blind_rows, fold_copies
from sklearn_kt.sequences._times import parse_times

_UNANSWERED = -1


def make_sequences(
    log: Any,
    *,
    student: str = "student",
    skill: str = "skill",
    correct: str = "correct",
    item: str | None = "item",
    time: str | None = "time",
    response: str | None = "response",
    skill_sep: str | None = None,
    features: Sequence[str] = (),
    unanswered: Literal["drop", "keep"] = "drop",
    pass_mark: float | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Turn a log of answers into ``X, y``, in which every row is a whole sample.

    Each row carries what its student answered before it, so rows can be split, shuffled and
    repeated like those of any other table, and none can see its own outcome.

    Parameters
    ----------
    log : pandas or polars DataFrame
        One row an answer. Rows that repeat an answer, once for each skill, are folded into one.
    student, skill, correct : str
        The columns that say who answered, on what, and whether rightly. A skill is any text or
        number, or a list, tuple or set of them.
    item, time, response : str or None
        The columns of the question's id, the time (a date, or seconds) and the answer's id. Under
        their default names they are used where they exist; ``None`` ignores one. ``time`` orders
        each student's answers; ties, and logs without it, keep the order of the rows.
    skill_sep : str, optional
        Split the text of a skill into several skills at this separator.
    features : sequence of str
        Other columns to keep, in ``X`` and in the histories.
    unanswered : {"drop", "keep"}
        Rows without an outcome are dropped with a warning, or kept as questions to predict that
        enter no history. Their ``y`` is then NaN.
    pass_mark : float, optional
        The lowest score that counts as right. Without it, partial credit is refused.

    Returns
    -------
    X : DataFrame
        ``student``, ``skill``, ``history`` and the optional columns, in the log's order and with
        its index.
    y : Series
        1 for a right answer and 0 for a wrong one.

    Examples
    --------
    >>> import pandas as pd
    >>> log = pd.DataFrame(
    ...     {"student": ["a", "b", "a"], "skill": ["add", "add", "halve"], "correct": [0, 1, 1]}
    ... )
    >>> X, y = make_sequences(log)
    >>> X
      student  skill      history
    0       a    add  <0 earlier>
    1       b    add  <0 earlier>
    2       a  halve  <1 earlier>
    >>> X["history"][2].to_frame()
       correct skill
    0        0   add
    """
    if unanswered not in ("drop", "keep"):
        raise ValueError(f"unanswered must be 'drop' or 'keep', not {unanswered!r}.")
    check_separator(skill_sep)
    roles = {"student": student, "skill": skill, "correct": correct}
    X = select_columns(log, roles, {"item": item, "time": time, "response": response}, features)
    outcome = _binary_outcomes(X.pop("correct"), pass_mark)
    if unanswered == "drop" and (outcome == _UNANSWERED).any():
        X, outcome = _drop_unanswered(X, outcome)
    if "time" in X:
        X["time"] = parse_times(X["time"])

    times = _sortable_times(X["time"], outcome) if "time" in X else None
    order, students, times = _answer_order(_student_codes(X["student"]), times)

    def in_order(column: pd.Series) -> Any:
        if column.name == "skill":
            return code_skills(column, skill_sep)[order]
        if column.name == "response":
            return _known_codes(*factorize(column))[order]
        return code_column(column.name, column)[order]

    names = X.columns.drop("student")
    coded = run_parallel(in_order, [X[name] for name in names])
    columns = {"correct": outcome[order], **dict(zip(names, coded, strict=True))}
    items = _known_codes(columns["item"].codes, columns["item"].labels) if "item" in X else None
    responses = columns.pop("response", None)
    rows = Rows(students, columns["skill"], columns["correct"], times, items, responses)

    first = first_rows(rows)
    # Ids that never repeat may be those of rows, and prove nothing about answers.
    proven = responses is not None and first is not None
    first = first if proven else fold_copies(rows, first)
    blind = None if proven or items is not None else blind_rows(rows)
    kept = np.ones(len(X), bool) if first is None else first == np.arange(len(X))
    if first is not None:
        columns["skill"] = fold_skills(rows.skill, first)
    skills = columns["skill"]
    if skill_sep is not None or X["skill"].dtype.kind == "O" or first is not None:
        X["skill"] = _skill_column(X["skill"], skills, order, skill_sep)

    history = _histories(rows, columns, kept, blind)
    cells = [history.sequences, history.lengths]
    sequences, lengths = run_parallel(lambda values: unsort(values, order), cells)
    column = pd.Series(HistoryArray(history.log, sequences, lengths), X.index, copy=False)
    X.insert(2, "history", column)
    if first is not None:
        kept = unsort(kept, order)
        X, outcome = X[kept], outcome[kept]
    missing = outcome == _UNANSWERED
    y = np.where(missing, np.nan, outcome) if missing.any() else outcome.astype(np.int64)
    return X, pd.Series(y, index=X.index, name="correct", copy=False)


def _binary_outcomes(column: pd.Series, pass_mark: float | None) -> np.ndarray:
    if pass_mark is None and column.dtype in (bool, np.int64):
        values = column.to_numpy()
        if values.min() >= 0 and values.max() <= 1:
            return values.astype(np.int8)
    scores = parse_outcomes(column)
    missing = np.isnan(scores)
    if pass_mark is None:
        partial = (scores != 0) & (scores != 1) & ~missing
        if partial.any():
            raise ValueError(
                f"Outcomes must be 0 or 1, but {partial.sum():,} are not, such as "
                f"{scores[partial][0]:g}. Pass pass_mark=, the lowest score that counts as right."
            )
    elif pass_mark > 1 >= np.max(scores, initial=0, where=~missing) > 0:
        message = f"pass_mark={pass_mark} fails every answer, since the scores run from 0 to 1."
        warnings.warn(message, stacklevel=3)
    outcome = (scores >= scores.dtype.type(1 if pass_mark is None else pass_mark)).astype(np.int8)
    outcome[missing] = _UNANSWERED
    return outcome


def _drop_unanswered(X: pd.DataFrame, outcome: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    answered = outcome != _UNANSWERED
    hint = "Pass unanswered='keep' to keep them as questions to predict."
    if not answered.any():
        raise ValueError(f"None of the log's {len(X):,} rows has an outcome. {hint}")
    warnings.warn(f"Dropped {(~answered).sum():,} rows without an outcome. {hint}", stacklevel=3)
    return X[answered].copy(deep=False), outcome[answered]


def _known_codes(codes: np.ndarray, labels: Any) -> np.ndarray:
    missing = np.asarray(pd.isna(labels))
    if not missing.any():
        return codes
    return np.where(missing, -1, np.cumsum(~missing) - 1).astype(np.int32)[codes]


def _student_codes(column: pd.Series) -> np.ndarray:
    codes = _known_codes(*factorize(column))
    if codes.min() < 0:
        raise ValueError(
            f"{(codes < 0).sum():,} rows have no student, the first at index "
            f"{column.index[codes.argmin()]!r}. Fill them in or drop those rows."
        )
    return codes


def _sortable_times(column: pd.Series, outcome: np.ndarray) -> np.ndarray | None:
    """Times at their full precision. A question that has neither time nor answer comes last."""
    missing = column.isna().to_numpy()
    if missing.all():
        return None
    if (unplaced := missing & (outcome != _UNANSWERED)).any():
        raise ValueError(
            f"{unplaced.sum():,} answers have no time, the first at index "
            f"{column.index[unplaced.argmax()]!r}, so their order is unknown. Fill them in, drop "
            "those rows, or pass time=None to use the order of the rows."
        )
    if column.dtype.kind in "iuf" and 6e8 < column.min() < 5e9 < column.max():
        seconds = as_seconds(column.astype(np.float64))
        column = seconds if seconds.between(6e8, 5e9)[~missing].all() else column  # mixed units
    if missing.any():
        return column.rank(method="dense", na_option="bottom").to_numpy(np.int64)
    return as_ticks(column) if column.dtype.kind in "mM" else column.to_numpy()


def _answer_order(
    students: np.ndarray, times: np.ndarray | None
) -> tuple[np.ndarray | slice, np.ndarray, np.ndarray | None]:
    """The order by student and then time, and both columns in that order."""
    order = stable_order(students)
    sizes = np.bincount(students)
    by_student = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    if times is None:
        return order, by_student, None
    in_time = times[order]
    if ((in_time[1:] < in_time[:-1]) & (by_student[1:] == by_student[:-1])).any():
        order = np.argsort(times, kind="stable")
        order = order[stable_order(students[order])]
        in_time = times[order]
    return order, by_student, in_time


def _skill_column(
    given: pd.Series, skills: Coded, order: np.ndarray | slice, separator: str | None
) -> pd.Series:
    """The skills as given, unless some were split or are sets."""
    has_sets = any(type(cell) is tuple for cell in skills.labels)
    if not has_sets and separator is None and given.dtype != object:
        return given
    return skill_column(Coded(unsort(skills.codes, order), skills.labels), given.index)


def _histories(
    rows: Rows, columns: dict[str, Any], kept: np.ndarray, blind: np.ndarray | None
) -> HistoryArray:
    """Each sorted row's history, over a log of just the answers that some row sees."""
    students = run_offsets(rows.student)
    sizes = np.diff(students)
    enters = kept & (rows.correct != _UNANSWERED)
    before = enters.astype(np.int32)
    np.cumsum(before, out=before)
    before -= enters
    first = before[students[:-1]]
    lengths = before if blind is None else np.maximum.accumulate(np.where(blind, 0, before))
    lengths = lengths - np.repeat(first, sizes)
    longest = np.maximum.reduceat(lengths * kept, students[:-1])
    seen = enters & (before < np.repeat(first + longest, sizes))
    log = AnswerLog(students, columns).rearranged(seen, offsets_of(longest))
    return HistoryArray(log, rows.student, lengths)
