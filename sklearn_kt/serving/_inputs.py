"""One answer's values, or a log's, as a recurrence takes them."""

import datetime as dt
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import run_offsets, stable_order
from sklearn_kt.sequences import (
    Batch,
    Questions,
    Vocabulary,
    as_coded,
    as_numbers,
    as_seconds,
    code_column,
    distinct_questions,
    make_sequences,
    parse_outcome,
)

Array = np.ndarray
Numbers = dict[str, Array]

_OUTCOMES = {0: 0, 1: 1}
_NOTHING, _NO_OUTCOMES = np.empty(0, np.int32), np.empty(0, np.int8)
_EMPTY_SPAN = np.zeros(2, np.int64)


def outcome_of(correct: Any) -> int:
    """0 or 1, from any spelling that a log may have."""
    try:
        return _OUTCOMES[correct]
    except (KeyError, TypeError):
        if (number := parse_outcome(correct)) in (0, 1):
            return int(number == 1)
    raise ValueError(
        f"correct must be 1 or 0, true or false, but is {correct!r}. Compare a partial score "
        "with your pass mark first."
    )


def seconds_of(time: Any) -> float:
    """A time on the scale of the sequence table, where a date without a zone counts as UTC."""
    if isinstance(time, str) and ":" in time:
        with suppress(ValueError):  # the log's parser takes the rest, but in milliseconds
            time = dt.datetime.fromisoformat(time)
    if isinstance(time, dt.datetime) and time is not pd.NaT:
        return (time if time.tzinfo else time.replace(tzinfo=dt.UTC)).timestamp()
    if isinstance(time, str | dt.date | dt.timedelta | np.datetime64 | np.timedelta64):
        return as_numbers("time", code_column("time", pd.Series([time], name="time")))[0]
    return float(as_seconds(number_of("time", time)))


def number_of(name: str, value: Any) -> float:
    """A finite number, or NaN for a missing one."""
    if value is None or value is pd.NA:
        return math.nan
    with suppress(TypeError, ValueError, OverflowError):
        if not math.isinf(number := float(value)):
            return number
    raise ValueError(f"{name} must be a finite number or None, not {value!r}.")


def answering(questions: Questions, answered: Array, correct: Array, numbers: Numbers) -> Batch:
    """One student's answers, and no query."""
    starts, times = np.array([0, len(answered)], np.int64), _only_time(numbers, 0)
    return Batch(
        questions, starts, answered, correct, _EMPTY_SPAN, _NOTHING, _NOTHING, numbers, times
    )


def asking(questions: Questions, numbers: Numbers) -> Batch:
    """A query for each question, and no answer."""
    n = len(questions)
    queries = np.array([0, n], np.int64), np.zeros(n, np.int32), np.arange(n, dtype=np.int32)
    none = {name: values[:0] for name, values in numbers.items()}
    return Batch(
        questions, _EMPTY_SPAN, _NOTHING, _NO_OUTCOMES, *queries, none, _only_time(numbers, n)
    )


def _only_time(numbers: Numbers, n: int) -> Numbers:
    return {"time": numbers["time"].repeat(n)} if "time" in numbers else {}


class Answers(NamedTuple):
    """A log in order. Student ``s`` gave the answers ``starts[s]:starts[s + 1]``."""

    students: list[Any]
    starts: list[int]
    answered: Array
    correct: Array
    numbers: Numbers
    labels: dict[str, Array]  # by column, the label of each distinct question


def read_answers(
    log: Any, vocabulary: Vocabulary, rewrite: Callable[[Any], Any], options: dict[str, Any]
) -> Answers:
    """The answers of a log, checked, folded and sorted as ``make_sequences`` does."""
    columns = [*vocabulary.labels, *vocabulary.numbers]
    features = [name for name in columns if name not in ("skill", "item", "time")]
    X, y = make_sequences(log, **{"features": features, **options, "unanswered": "drop"})
    if absent := [name for name in columns if name not in X.columns]:
        raise ValueError(
            f"This model uses the column {absent[0]!r}, which the log lacks. Add it or name it; "
            "its cells may be missing."
        )
    history = X["history"].array
    order = stable_order(
        history.log.starts[history.sequences] + history.sequences + history.lengths
    )
    starts = run_offsets(history.sequences[order])
    coded = {name: as_coded(code_column(name, X[name]))[order] for name in vocabulary.labels}
    answered, labels = distinct_questions({**coded, "skill": coded["skill"].map(rewrite)})
    return Answers(
        X["student"].iloc[order].iloc[starts[:-1]].tolist(),
        starts.tolist(),
        answered,
        y.to_numpy(np.int8)[order],
        {name: as_numbers(name, code_column(name, X[name])[order]) for name in vocabulary.numbers},
        labels,
    )
