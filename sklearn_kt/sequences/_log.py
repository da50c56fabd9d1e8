"""The shared log that the cells of a ``history`` column point into."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.sequences._labels import Coded, object_array
from sklearn_kt.sequences._skills import code_skills
from sklearn_kt.sequences._times import parse_times

Column = np.ndarray | Coded

_FINER_UNITS = 6e11, 6e14, 6e17  # each is 1989 in its unit, and past the year 20,000 in the last


def code_column(name: str, column: pd.Series) -> Column:
    """A column of the sequence table as the log holds it. Times become seconds."""
    if name == "skill":
        return code_skills(column)
    if name == "time":
        column = parse_times(column)
        if column.dtype.kind in "mM":
            ticks = as_ticks(column)
            per_second = np.timedelta64(1, "s") / np.timedelta64(1, column.dt.unit)
            return np.where(column.isna(), np.nan, ticks / per_second)
        return as_seconds(column.to_numpy(np.float64, na_value=np.nan, copy=True))
    if name == "item" or not pd.api.types.is_numeric_dtype(column):
        return Coded.of(column)
    return column.to_numpy(np.float64, na_value=np.nan, copy=True)


def as_seconds(times: Any) -> Any:
    """Numbers as seconds. Those too large for that count milli-, micro- or nanoseconds."""
    if not np.any(times >= _FINER_UNITS[0]):
        return times
    return times / 1000.0 ** np.searchsorted(_FINER_UNITS, times, "right")


def as_ticks(column: pd.Series) -> np.ndarray:
    """Dates, in UTC, or durations as integers in the column's own unit."""
    kind = "datetime64" if column.dtype.kind == "M" else "timedelta64"
    return column.to_numpy(f"{kind}[{column.dt.unit}]").view(np.int64)


def as_coded(column: Column) -> Coded:
    """A column as labels, even if it holds numbers."""
    return column if isinstance(column, Coded) else Coded.of(pd.Series(column, copy=False))


@dataclass(frozen=True, eq=False)
class AnswerLog:
    """Answers in order, one student's sequence after another. It is never changed.

    Sequence ``s`` holds answers ``starts[s]:starts[s + 1]``. The columns are ``correct``,
    ``skill``, and any of ``item``, ``time`` and the features.
    """

    starts: np.ndarray
    columns: dict[str, Any]

    @classmethod
    def concatenate(cls, logs: Sequence["AnswerLog"]) -> "AnswerLog":
        """The sequences of several logs. A column that one of them lacks is missing there."""
        columns: dict[str, Column] = {}
        for name in dict.fromkeys(name for log in logs for name in log.columns):
            parts = [log.column(name) for log in logs]
            if any(isinstance(part, Coded) for part in parts):
                columns[name] = Coded.concatenate([as_coded(part) for part in parts])
            else:
                columns[name] = np.concatenate(parts)
        return cls(offsets_of(np.concatenate([np.diff(log.starts) for log in logs])), columns)

    @classmethod
    def empty(cls) -> "AnswerLog":
        """A log without students."""
        skill = Coded(np.empty(0, np.int32), np.empty(0, object))
        return cls(np.zeros(1, np.int64), {"correct": np.empty(0, np.int8), "skill": skill})

    def __reduce__(self) -> tuple[Any, ...]:
        return AnswerLog, (self.starts, self.columns)

    @property
    def n_sequences(self) -> int:
        return len(self.starts) - 1

    def column(self, name: str) -> Any:
        """The column of that name, or one of missing values."""
        return self.columns[name] if name in self.columns else np.full(self.starts[-1], np.nan)

    def heads(self, sequences: np.ndarray, lengths: np.ndarray) -> "AnswerLog":
        """The first ``lengths`` answers of the given distinct sequences, in ascending order."""
        if len(sequences) == self.n_sequences and lengths.sum() == self.starts[-1]:
            return self
        return self.rearranged(ranges(self.starts[sequences], lengths), offsets_of(lengths))

    def rearranged(self, answers: np.ndarray | slice, starts: np.ndarray) -> "AnswerLog":
        """A log of the given answers, which keeps no label of the others."""

        def taken(column: Column) -> Column:
            return column[answers].compact() if isinstance(column, Coded) else column[answers]

        columns = list(self.columns.values())
        columns = run_parallel(taken, columns, alone=starts[-1] < 100_000)
        return AnswerLog(starts, dict(zip(self.columns, columns, strict=True)))

    @cached_property
    def running_digest(self) -> np.ndarray:
        """Summed hashes of the answers and their steps; a difference identifies a history."""
        lengths = np.diff(self.starts)
        digest = ranges(np.zeros_like(lengths), lengths).astype(np.uint64)
        for _, column in sorted(self.columns.items()):
            if isinstance(column, Coded):
                hashes = pd.util.hash_array(object_array(map(repr, column.labels)))[column.codes]
            else:
                hashes = pd.util.hash_array(column)
            digest = pd.util.hash_array(digest * np.uint64(31) + hashes)
        return np.concatenate([np.zeros(1, np.uint64), np.cumsum(digest)])
