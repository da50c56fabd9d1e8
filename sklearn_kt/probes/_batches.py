"""The batches that probes put to a model: around real answers, and of made-up ones."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state, check_scalar

from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt.probes._subject import Subject
from sklearn_kt.sequences import (
    AnswerLog,
    Batch,
    Coded,
    History,
    HistoryArray,
    check_table,
    check_targets,
    code_column,
    make_sequences,
    object_array,
    plain_label,
)

Array = np.ndarray


def answered_rows(X: Any, y: Any) -> tuple[pd.DataFrame, Array]:
    """The checked table and its outcomes."""
    return check_targets(check_table(X), y, both_classes=False)[:2]


def sample_rows(X: Any, y: Any, max_rows: int | None, seed: Any) -> tuple[pd.DataFrame, Array]:
    """At most ``max_rows`` rows, in their order. Each keeps its whole history."""
    X, y = answered_rows(X, y)
    if max_rows is None or len(X) <= check_scalar(max_rows, "max_rows", Integral, min_val=1):
        return X, y
    rows = np.sort(check_random_state(seed).choice(len(X), max_rows, replace=False))
    return X.iloc[rows], y[rows]


def student_rows(X: Any, y: Any, student: Any) -> tuple[pd.DataFrame, Array]:
    """One student's rows, oldest first."""
    X, y = answered_rows(X, y)
    students = Coded.of(X["student"])
    known = students.labels.tolist()
    if student is None and len(known) > 1:
        raise ValueError(f"X has {len(known):,} students. Name one, such as student={known[0]!r}.")
    if student is not None and plain_label(student) not in known:
        raise ValueError(f"Unknown student {student!r}. X has students such as {known[:5]}.")
    code = 0 if student is None else known.index(plain_label(student))
    rows = np.flatnonzero(students.codes == code)
    rows = rows[np.argsort(X["history"].array.lengths[rows], kind="stable")]
    return X.iloc[rows], y[rows]


def around_answers(subject: Subject, rewritten: pd.DataFrame, y: Array) -> tuple[Batch, Array]:
    """Two queries for each row, just before and just after its answer, and the row of each pair."""
    batch, order = subject.batch(rewritten)
    rows, sequences, step = np.arange(len(y))[order], batch.query_sequences, batch.step
    n_answers, begins = len(batch.answered), batch.starts[sequences]
    answered = np.concatenate([batch.answered, batch.asked])
    correct = np.concatenate([batch.correct, y[rows]])

    # Mostly a row's answer comes next in the log. The others branch off, in sequences of their own.
    at = begins + step
    in_log = at < batch.starts[sequences + 1]
    in_log &= (answered[at] == batch.asked) & (correct[at] == y[rows])
    in_log[1:] &= np.diff(batch.state_rows) > 0
    branches = np.flatnonzero(~in_log)
    lengths = step[branches] + 1
    branched = ranges(begins[branches], lengths)
    branched[np.cumsum(lengths) - 1] = n_answers + branches
    n_pairs = np.bincount(sequences[in_log], minlength=batch.n_sequences)
    trunks = np.flatnonzero(n_pairs)
    trunk_lengths = np.diff(batch.starts)[trunks]
    answers = np.concatenate([ranges(batch.starts[trunks], trunk_lengths), branched])
    queries = np.concatenate([np.flatnonzero(in_log), branches])
    twice = np.repeat(queries, 2)
    numbers = {
        name: np.append(values, np.asarray(code_column(name, rewritten[name]))[rows])[answers]
        for name, values in batch.answer_numbers.items()
    }
    paired = Batch(
        batch.questions,
        offsets_of(np.append(trunk_lengths, lengths)),
        answered[answers],
        correct[answers],
        offsets_of(2 * np.append(n_pairs[trunks], np.ones_like(branches))),
        step[twice] + np.tile(np.array([0, 1], np.int32), len(queries)),
        batch.asked[twice],
        numbers,
        {name: values[twice] for name, values in batch.query_numbers.items()},
    )
    return paired, rows[queries]


def after_answers(paired: Batch) -> Batch:
    """The second query of each pair."""
    return replace(
        paired,
        query_starts=paired.query_starts // 2,
        step=paired.step[1::2].copy(),
        asked=paired.asked[1::2].copy(),
        query_numbers={name: x[1::2].copy() for name, x in paired.query_numbers.items()},
    )


def made_up_table(subject: Subject, skills: Any, history: HistoryArray) -> pd.DataFrame:
    """Rows with these skills and histories. Whatever else the model reads is missing."""
    missing = dict.fromkeys((*subject.vocabulary.labels, *subject.vocabulary.numbers), np.nan)
    return pd.DataFrame({**missing, "skill": object_array(skills), "history": history})


def practice(
    subject: Subject, cells: list[Any], correct: Any, steps: Array, history: Any = None
) -> Batch:
    """A student for each of ``cells``, who after ``history`` answers it over and over.

    Each has a query after every number of answers in ``steps``.
    """
    past, n_runs, n_steps = _past(subject, history), len(cells), int(steps[-1])
    n_past = int(past.starts[-1])
    skills = Coded(np.arange(n_runs, dtype=np.int32), object_array(cells))
    new = {"correct": np.full(n_runs, correct, np.int8), "skill": skills}
    source = np.empty((n_runs, n_past + n_steps), np.int64)
    source[:, :n_past], source[:, n_past:] = np.arange(n_past), n_past + skills.codes[:, None]
    log = AnswerLog.concatenate([past, AnswerLog(np.array([0, n_runs]), new)])
    log = log.rearranged(source.ravel(), np.arange(n_runs + 1) * source.shape[1])
    runs = np.repeat(skills.codes, len(steps))
    histories = HistoryArray(log, runs, np.tile(n_past + steps, n_runs))
    return subject.batch(made_up_table(subject, skills.labels[runs], histories))[0]


def _past(subject: Subject, history: Any) -> AnswerLog:
    """One student's earlier answers, in the model's labels."""
    if isinstance(history, pd.DataFrame) and {"skill", "correct"} <= set(history.columns):
        history = _history_of(subject, history) if len(history) else None
    if history is None:
        return AnswerLog.empty()
    if not isinstance(history, History):
        raise TypeError(
            "history must be one cell of X['history'], or a DataFrame of one student's answers "
            f"with the columns 'skill' and 'correct', not this {type(history).__name__}."
        )
    # Cut first and keep whole, so that a step that reorders it adds and drops nothing.
    table = made_up_table(subject, [None], history._alone().visible())
    return subject.rewrite(table)["history"].array.log


def _history_of(subject: Subject, log: pd.DataFrame) -> History:
    if "student" in log and log["student"].nunique() > 1:
        raise ValueError("history has the answers of several students. Pass those of one.")
    read = {*subject.vocabulary.labels, *subject.vocabulary.numbers} - {"skill", "item", "time"}
    log = log.reset_index(drop=True).reindex(range(len(log) + 1)).assign(student=0)
    X, _ = make_sequences(log, features=sorted(read & set(log.columns)), unanswered="keep")
    return X["history"].iloc[-1]
