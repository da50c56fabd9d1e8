"""Columns of labels as integer codes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import offsets_of, renumber


def plain_label(value: Any) -> Any:
    """A label as Python holds it, with ``None`` for every spelling of a missing one."""
    if type(value) is str or type(value) is int:
        return value
    if pd.isna(value) is True:
        return None
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    # One missing cell turns a column of integers into floats.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def label_order(label: Any) -> tuple[int, Any]:
    """A sort key for labels of any kind: numbers, then text, then the rest."""
    if isinstance(label, str):
        return 1, label
    return (0, label) if isinstance(label, Real) else (2, repr(label))


def object_array(values: Iterable[Any]) -> np.ndarray:
    """A flat array of objects, even where they are tuples."""
    return np.fromiter(values, dtype=object)


def label_index(labels: Sequence[Any], name: str = "skill") -> pd.Index:
    """Labels as a pandas index that leaves each as it is."""
    mixed = len({type(label) for label in labels}) > 1
    return pd.Index(list(labels), name=name, tupleize_cols=False, dtype=object if mixed else None)


@dataclass(frozen=True)
class Coded:
    """A column whose value in row ``i`` is ``labels[codes[i]]``. The labels are distinct."""

    codes: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, column: pd.Series, tidy: Callable[[Any], Any] = plain_label) -> "Coded":
        """Code a column, calling ``tidy`` once for each distinct value."""
        codes, values = factorize(column)
        return cls(codes, object_array(values.tolist())).map(tidy)

    @classmethod
    def concatenate(cls, columns: Sequence["Coded"]) -> "Coded":
        """The rows of several columns, end to end."""
        known: dict[Any, int] = {}
        starts = offsets_of(np.array([len(column) for column in columns]))
        codes = np.empty(starts[-1], np.int32)
        for column, part in zip(columns, np.split(codes, starts[1:-1]), strict=True):
            recode = _intern(column.labels, known)
            if (recode == np.arange(len(recode))).all():
                part[:] = column.codes
            else:
                recode.take(column.codes, out=part, mode="clip")
        return cls(codes, object_array(known))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Coded":
        return Coded(self.codes[rows], self.labels)

    def map(self, function: Callable[[Any], Any]) -> "Coded":
        """Rewrite each label. Those that become equal share a code."""
        known: dict[Any, int] = {}
        recode = _intern(map(function, self.labels), known)
        codes = self.codes if len(known) == len(self.labels) else recode[self.codes]
        return Coded(codes, object_array(known))

    def compact(self) -> "Coded":
        """Without the labels that no row has."""
        used, codes = renumber(self.codes, len(self.labels))
        return self if len(used) == len(self.labels) else Coded(codes, self.labels[used])

    def values(self) -> np.ndarray:
        """Each row's label."""
        return self.labels[self.codes]


def _intern(labels: Iterable[Any], known: dict[Any, int]) -> np.ndarray:
    return np.array([known.setdefault(label, len(known)) for label in labels], np.int32)


def factorize(column: pd.Series) -> tuple[np.ndarray, Any]:
    """Int32 codes and the values that they stand for, which may be missing or be lists."""
    if column.dtype == object:
        # Tuples are slow to hash and lists cannot be, but rows mostly share their objects.
        cells = column.to_numpy()
        codes, addresses = _factorize(np.frombuffer(cells.tobytes(), np.intp))
        distinct = np.empty(len(addresses), np.intp)
        distinct[codes] = np.arange(len(codes))
        values = cells[distinct]
        if pd.api.types.infer_dtype(values) in ("string", "integer", "floating"):
            merged, values = _factorize(values)
        else:
            merged, values = _factorize(object_array(map(_hashable, values)))
        return merged[codes], values
    if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.type is list:
        return factorize(pd.Series(object_array(column.tolist())))
    return _factorize(column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array)


def _factorize(values: Any) -> tuple[np.ndarray, Any]:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return codes.astype(np.int32), distinct


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list | set | np.ndarray) else value
