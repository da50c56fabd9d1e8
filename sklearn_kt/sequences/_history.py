"""The ``history`` column: a pandas extension array over one shared log."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype, register_extension_dtype, take
from pandas.api.indexers import check_array_indexer

from sklearn_kt._compute.ragged import renumber
from sklearn_kt.sequences._labels import Coded, object_array
from sklearn_kt.sequences._log import AnswerLog

_MISSING = -1


class History:
    """What one student answered before one row: a cell of the ``history`` column."""

    __slots__ = ("_length", "_log", "_sequence")

    def __init__(self, log: AnswerLog, sequence: int, length: int) -> None:
        self._log, self._sequence, self._length = log, sequence, length

    @property
    def n_answers(self) -> int:
        """The number of earlier answers."""
        return self._length

    def to_frame(self) -> pd.DataFrame:
        """The earlier answers, oldest first. Times are in seconds."""
        columns = self._alone().visible().log.columns
        return pd.DataFrame(
            {
                name: column.values() if isinstance(column, Coded) else column
                for name, column in columns.items()
            }
        ).infer_objects()

    def _alone(self) -> "HistoryArray":
        return HistoryArray(self._log, np.array([self._sequence]), np.array([self._length]))

    def _digest(self) -> int:
        start, sums = self._log.starts[self._sequence], self._log.running_digest
        return int(sums[start + self._length]) - int(sums[start]) & (2**64 - 1)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, History) and self._digest() == other._digest()

    def __hash__(self) -> int:
        return hash(self._digest())

    def __reduce__(self) -> tuple[Any, ...]:
        return History, (self._alone().visible().log, 0, self._length)

    def __float__(self) -> float:
        raise TypeError(
            "The history column is not a number. Use a sklearn_kt model, or put "
            "HistoryFeatures() before this estimator in a Pipeline."
        )

    def __repr__(self) -> str:
        return f"<{self._length} earlier>"


@register_extension_dtype
class HistoryDtype(ExtensionDtype):
    """The dtype of the ``history`` column."""

    name = "history"
    type = History
    na_value = np.nan

    @classmethod
    def construct_array_type(cls) -> Any:
        return HistoryArray


class HistoryArray(ExtensionArray):
    """Row ``i`` stands for the first ``lengths[i]`` answers of ``log``'s ``sequences[i]``."""

    def __init__(self, log: AnswerLog, sequences: np.ndarray, lengths: np.ndarray) -> None:
        self.log = log
        self.sequences = sequences.astype(np.int32, copy=False)
        self.lengths = lengths.astype(np.int32, copy=False)

    def visible(self) -> "HistoryArray":
        """The same cells, over a log that holds only the answers that they stand for."""
        present = ~self.isna()
        rows = slice(None) if present.all() else present
        used, ranks = renumber(self.sequences[rows], self.log.n_sequences)
        longest = np.zeros(len(used), np.int32)
        np.maximum.at(longest, ranks, self.lengths[rows])
        log = self.log.heads(used, longest)
        if log is self.log:
            return self
        sequences = np.full(len(self), _MISSING, np.int32)
        sequences[rows] = ranks
        return HistoryArray(log, sequences, self.lengths)

    def own_students(self) -> "HistoryArray":
        """The same cells, none missing, over a log of their students' whole sequences."""
        used, sequences = renumber(self.sequences, self.log.n_sequences)
        log = self.log.heads(used, self.log.starts[used + 1] - self.log.starts[used])
        return HistoryArray(log, sequences, self.lengths)

    def __reduce__(self) -> tuple[Any, ...]:
        return HistoryArray, self._pickled

    @cached_property
    def _pickled(self) -> tuple[AnswerLog, np.ndarray, np.ndarray]:
        """The same arrays at every pickling, so that joblib maps them once for all its tasks."""
        visible = self.visible()
        return visible.log, visible.sequences, visible.lengths

    @property
    def dtype(self) -> HistoryDtype:
        return HistoryDtype()

    @property
    def nbytes(self) -> int:
        return self.sequences.nbytes + self.lengths.nbytes

    def __len__(self) -> int:
        return len(self.sequences)

    def _cell(self, sequence: int, length: int) -> Any:
        return np.nan if sequence == _MISSING else History(self.log, sequence, length)

    def __iter__(self) -> Iterator[Any]:
        return map(self._cell, self.sequences.tolist(), self.lengths.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return object_array(self).astype(dtype or object, copy=False)

    def __arrow_array__(self, type: Any = None) -> NoReturn:
        raise TypeError(
            "Arrow, Parquet and polars cannot hold the history column. Store the log instead, and "
            "rebuild X with make_sequences(log)."
        )

    def __getitem__(self, key: Any) -> Any:
        if pd.api.types.is_integer(key):
            return self._cell(int(self.sequences[key]), int(self.lengths[key]))
        key = check_array_indexer(self, key) if not isinstance(key, tuple) else key
        return HistoryArray(self.log, self.sequences[key], self.lengths[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        several = pd.api.types.is_list_like(value)
        both = self._concat_same_type([self, self._from_sequence(value if several else [value])])
        source = np.arange(len(self))
        source[check_array_indexer(self, key)] = (
            np.arange(len(self), len(both)) if several else len(self)
        )
        self.__dict__.pop("_pickled", None)
        self.log = both.log
        self.sequences, self.lengths = both.sequences[source], both.lengths[source]

    def __eq__(self, other: Any) -> Any:
        if isinstance(other, pd.Series | pd.Index | pd.DataFrame):
            return NotImplemented
        return np.asarray(self) == np.asarray(other, dtype=object)

    def isna(self) -> np.ndarray:
        return self.sequences == _MISSING

    def copy(self) -> "HistoryArray":
        return HistoryArray(self.log, self.sequences.copy(), self.lengths.copy())

    def take(
        self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None
    ) -> "HistoryArray":
        taken = HistoryArray(
            self.log,
            take(self.sequences, indices, allow_fill=allow_fill, fill_value=_MISSING),
            take(self.lengths, indices, allow_fill=allow_fill, fill_value=0),
        )
        if allow_fill and isinstance(fill_value, History):
            taken[np.asarray(indices) == -1] = fill_value
        return taken

    @classmethod
    def _from_sequence(cls, cells: Any, *, dtype: Any = None, copy: bool = False) -> "HistoryArray":
        if isinstance(cells, HistoryArray):
            return cells.copy() if copy else cells
        first_sequence: dict[AnswerLog, int] = {}
        sequences, lengths, n_sequences = [], [], 0
        for cell in cells:
            if isinstance(cell, History):
                if cell._log not in first_sequence:
                    first_sequence[cell._log] = n_sequences
                    n_sequences += cell._log.n_sequences
                sequences.append(first_sequence[cell._log] + cell._sequence)
                lengths.append(cell._length)
            elif pd.isna(cell) is True:
                sequences.append(_MISSING)
                lengths.append(0)
            else:
                raise TypeError(f"{cell!r} is not a history; make_sequences makes them.")
        return cls(_merged(list(first_sequence)), np.array(sequences), np.array(lengths))

    @classmethod
    def _from_factorized(cls, values: Any, original: Any) -> "HistoryArray":
        return cls._from_sequence(values)

    @classmethod
    def _concat_same_type(cls, arrays: Sequence["HistoryArray"]) -> "HistoryArray":
        logs = list(dict.fromkeys(array.log for array in arrays))
        first = dict(zip(logs, np.cumsum([0, *(log.n_sequences for log in logs)]), strict=False))
        sequences = [np.where(a.isna(), _MISSING, a.sequences + first[a.log]) for a in arrays]
        lengths = [array.lengths for array in arrays]
        return cls(_merged(logs), np.concatenate(sequences), np.concatenate(lengths))


def _merged(logs: list[AnswerLog]) -> AnswerLog:
    logs = [log for log in logs if log.n_sequences] or [AnswerLog.empty()]
    return logs[0] if len(logs) == 1 else AnswerLog.concatenate(logs)
