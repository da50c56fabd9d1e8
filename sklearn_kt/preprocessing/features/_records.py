"""What is remembered of a student, of each skill and of each item, and the features it yields.

A record is a row of floats. An item's has the first ``SHORT`` fields. A skill's and the
student's own have ``LONG``, then two for each time window, then three for each extra column.
"""

import math
from typing import Any

import numpy as np

from sklearn_kt._compute.jit import inlined

Array = np.ndarray

KEY, ATTEMPTS, WINS, STEP, TIME, OUTCOMES, SHORT = range(7)
STREAK, LEVEL, CERTAINTY, DIFFICULTY, SURPRISE, RESIDUALS = range(SHORT, SHORT + 6)
_RATES = (0.5, 0.2, 0.05, 0.01)
MEANS = RESIDUALS + len(_RATES)
LONG = MEANS + 2

_NEVER = -1.0
_HALF_LIVES = ("1", "3", "14", "69")  # in answers, for each of the rates

SHORT_NAMES = ("attempts", "wins", "failures", "rate", "last", "lag", "gap")
LONG_NAMES = (
    *("second_last", "third_last", "streak", "level", "past_difficulty", "last_residual"),
    *(f"residual_{half_life}" for half_life in _HALF_LIVES),
    *(f"mean_{half_life}" for half_life in _HALF_LIVES[:2]),
)
N_SHORT, N_LONG = len(SHORT_NAMES), len(LONG_NAMES)


@inlined
def signed_log(value: float) -> Any:
    return math.copysign(math.log(1 + abs(value)), value)


@inlined
def _outcome(record: Array, back: int) -> Any:
    """1 for right and -1 for wrong, ``back`` answers before the last; 0 if there was none."""
    return 2.0 * (int(record[OUTCOMES]) >> back & 1) - 1 if record[ATTEMPTS] > back else 0.0


@inlined
def count_answer(record: Array, correct: int, step: float, now: float) -> None:
    """Enter an answer in the fields that every record has."""
    record[ATTEMPTS] += 1
    record[WINS] += correct
    record[STEP], record[TIME] = step, now
    record[OUTCOMES] = (2 * int(record[OUTCOMES]) + correct) & 7


@inlined
def follow_answer(record: Array, correct: int, difficulty: float, residual: float) -> None:
    """Move the streak and the decayed means."""
    sign = 2 * correct - 1
    record[STREAK] = record[STREAK] + sign if record[STREAK] * sign > 0 else sign
    record[DIFFICULTY] += max(0.2, 1 / record[ATTEMPTS]) * (difficulty - record[DIFFICULTY])
    record[SURPRISE] = residual
    for number in range(len(_RATES)):
        record[RESIDUALS + number] += _RATES[number] * (residual - record[RESIDUALS + number])
    for number in range(2):
        record[MEANS + number] += _RATES[number] * (sign - record[MEANS + number])


@inlined
def follow_extras(record: Array, extras: Array) -> None:
    """Keep each extra column's last value, sum and count. A missing value changes nothing."""
    field = len(record) - 3 * len(extras)
    for value in extras:
        if math.isfinite(value):
            record[field] = signed_log(value)
            record[field + 1] += record[field]
            record[field + 2] += 1
        field += 3


@inlined
def add_short(out: Array, at: int, record: Array, step: float, now: float) -> Any:
    """Add the features in ``SHORT_NAMES`` to ``out[at:]``, and return where they end."""
    attempts, wins = record[ATTEMPTS], record[WINS]
    log_wins, log_failures = math.log(1 + wins), math.log(1 + attempts - wins)
    out[at] += math.log(1 + attempts)
    out[at + 1] += log_wins
    out[at + 2] += log_failures
    out[at + 3] += (wins + 1) / (attempts + 2)
    out[at + 4] += _outcome(record, 0)
    out[at + 5] += math.log(step - record[STEP]) if attempts else _NEVER
    out[at + 6] += math.log(1 + now - record[TIME]) if attempts else _NEVER
    return at + N_SHORT


@inlined
def add_long(out: Array, at: int, record: Array, typical: Array) -> Any:
    """Add the features in ``LONG_NAMES``, then the windows' and the extra columns'."""
    out[at] += _outcome(record, 1)
    out[at + 1] += _outcome(record, 2)
    out[at + 2] += signed_log(record[STREAK])
    out[at + 3] += record[LEVEL]
    at += 4
    for field in range(DIFFICULTY, LONG):
        out[at] += record[field]
        at += 1
    field = len(record) - 3 * len(typical)
    for window_field in range(LONG, field):
        out[at] += math.log(1 + record[window_field])
        at += 1
    for value in typical:
        out[at] += record[field] if record[field + 2] else value
        out[at + 1] += (record[field + 1] + value) / (record[field + 2] + 1)
        at, field = at + 2, field + 3
    return at
