"""Fixed values, bounds and starting values, and the raw numbers that always respect them."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from sklearn_kt.models.bkt._table import (
    COLUMNS,
    EMIT,
    MOVE,
    NAMES,
    PLACES,
    PRIOR,
    START,
    Table,
    class_keys,
)
from sklearn_kt.sequences import plain_label

Array = np.ndarray


@dataclass(frozen=True)
class Limits:
    """For each of a table's probabilities, the range and the starting value (or NaN).

    In a ``capped`` row the two add up to at most 1, so that a right answer is never worse news
    than a wrong one. A raw number is the log-odds of a probability's place in its range.
    """

    low: Array
    high: Array
    initial: Array
    capped: Array

    def _ceiling(self, first: Array) -> Array:
        cap = np.where(self.capped, np.minimum(self.high[:, 1], 1 - first), self.high[:, 1])
        return np.column_stack([self.high[:, 0], np.maximum(cap, self.low[:, 1])])

    def values(self, raw: Array) -> Array:
        share = expit(raw)
        first = self.low[:, 0] + (self.high[:, 0] - self.low[:, 0]) * share[:, 0]
        return self.low + (self._ceiling(first) - self.low) * share

    def raw(self, values: Array, margin: float = 1e-6) -> Array:
        room = self._ceiling(np.clip(values[:, 0], self.low[:, 0], self.high[:, 0])) - self.low
        share = np.divide(values - self.low, room, out=np.full(room.shape, 0.5), where=room > 0)
        return logit(np.clip(share, margin, 1 - margin))

    def raw_slopes(self, raw: Array, slopes: Array) -> Array:
        """A gradient by the probabilities as one by the raw numbers."""
        share, first, slopes = expit(raw), self.values(raw)[:, 0], slopes.copy()
        slopes[:, 0] -= slopes[:, 1] * share[:, 1] * (self.capped & (1 - first < self.high[:, 1]))
        return slopes * (self._ceiling(first) - self.low) * share * (1 - share)


def make_limits(table: Table, fixed: Any, bounds: Any, initial: Any, degenerate: bool) -> Limits:
    """Apply the estimator's settings to a table's rows, and refuse those that contradict."""
    shape = len(table.keys), 2
    low, high, start = np.zeros(shape), np.ones(shape), np.full(shape, np.nan)
    for name, place, (lowest, highest) in _entries(table, "bounds", bounds):
        if lowest > highest:
            raise ValueError(f"bounds[{name!r}] must be (low, high), not ({lowest}, {highest}).")
        low[place], high[place] = lowest, highest
    pinned = np.full(shape, np.nan)
    for _, place, value in _entries(table, "fixed", fixed):
        pinned[place] = value
    _refuse(table, (pinned < low) | (pinned > high), "fixed[{0!r}] lies outside bounds[{0!r}]")
    low, high = (np.where(np.isnan(pinned), limit, pinned) for limit in (low, high))
    for _, place, value in _entries(table, "initial", initial):
        start[place] = value
    outside = (start < low) | (start > high)
    _refuse(table, outside & (pinned >= 0), "initial[{0!r}] differs from fixed[{0!r}]")
    _refuse(table, outside, "initial[{0!r}] lies outside bounds[{0!r}]")

    high[table.kind == PRIOR, 1] = 0
    if not table.variant.forget:
        moves = (table.kind == MOVE)[:, None] & [False, True]
        message = "forget=False rules out the {0!r} rate in fixed, bounds or initial"
        _refuse(table, moves & ((low > 0) | (start > 0)), message)
        high[moves] = 0
    capped = ((table.kind == EMIT) | (table.kind == MOVE)) & (not degenerate)
    _refuse(
        table,
        (capped & (np.fmax(low, start).sum(axis=1) > 1 + 1e-12))[:, None] & [True, False],
        "fixed, bounds or initial make {0} + {1} exceed 1, so that a right answer would lower "
        "mastery; that needs allow_degenerate=True",
    )
    high[:, 0] = np.where(capped, np.clip(1 - low[:, 1], low[:, 0], high[:, 0]), high[:, 0])
    return Limits(low, high, start, capped)


def _refuse(table: Table, wrong: Array, message: str) -> None:
    if wrong.any():
        row, at = np.argwhere(wrong)[0]
        names = COLUMNS[table.kind[row]]
        everywhere = wrong[table.own[-1]].any()
        where = "" if everywhere else f" for skill {table.vocabulary.skills[table.skill[row]]!r}"
        raise ValueError(f"Contradictory settings{where}: {message.format(names[at], names[-1])}.")


def _entries(table: Table, setting: str, given: Any) -> Iterator[tuple[str, Any, Any]]:
    """``(parameter, places in the table, value)``, with classes after their skills."""
    for name, entry in ({} if given is None else given).items():
        if name not in NAMES:
            raise ValueError(f"{setting} names {name!r}, but the parameters are {NAMES}.")
        kind, at = PLACES[name]
        if not isinstance(entry, Mapping | pd.Series):
            yield name, (table.kind == kind, at), _checked(setting, name, entry)
            continue
        absent = []
        for key, value in sorted(entry.items(), key=lambda item: isinstance(item[0], tuple)):
            if len(rows := _rows(table, kind, key)) == 0:
                absent.append(key)
            yield name, (rows, at), _checked(setting, name, value)
        if absent:  # no error, since a fold may lack a rare skill
            warnings.warn(
                f"{setting}[{name!r}] names {absent[:5]}, which the training rows lack.",
                stacklevel=2,
            )


def _rows(table: Table, kind: int, key: Any) -> Array:
    """The rows of a skill, or that of ``(skill, class)`` or ``(skill, previous, class)``."""
    skill, *labels = map(plain_label, key if isinstance(key, tuple) else (key,))
    if (code := table.vocabulary.codes["skill"].get(skill)) is None:
        return np.zeros(0, np.int64)
    if not labels:
        rows = np.arange(table.starts[code], table.starts[code + 1])
        return rows[table.kind[rows] == kind]
    known = table.vocabulary.codes.get(table.variant.column(kind) or "", {0: 0, 1: 1})
    codes = [START if label is None else known.get(label, START - 1) for label in labels[::-1]]
    rows = table.find(np.array([class_keys(code, kind, *codes[:2])]), -1)
    return rows[rows >= 0]


def _checked(setting: str, name: str, value: Any) -> Any:
    pair = setting == "bounds"
    parts: Any = list(value) if pair and pd.api.types.is_list_like(value) else [value]
    if len(parts) != 1 + pair or not all(isinstance(x, Real) and 0 <= float(x) <= 1 for x in parts):
        wanted = "a pair (low, high) of probabilities" if pair else "a probability"
        raise ValueError(f"{setting}[{name!r}] must be {wanted}, or one by skill, not {value!r}.")
    return parts if pair else value
