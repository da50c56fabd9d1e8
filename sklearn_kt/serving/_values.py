"""Labels, containers and tables as JSON, with their arrays set aside.

JSON's own values stand for themselves. Any other is ``{kind: contents}``, and only the kinds
listed here can be built.
"""

import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import Bunch

from sklearn_kt.sequences import Vocabulary, label_index, object_array

_JSON_TYPES = frozenset([str, int, bool, type(None)])


class _Kind(NamedTuple):
    """How to take a value apart into simpler ones, and build it from them."""

    types: Any
    parts: Callable[[Any], Any]
    build: Callable[..., Any]


def _text(value: Any) -> list[str]:
    return [str(value)]


def _zone(value: dt.datetime) -> str | None:
    """The name of a time zone that has one. An offset alone is in the ISO text."""
    return getattr(value.tzinfo, "key", None) or getattr(value.tzinfo, "zone", None)


def _in_zone(value: Any, zone: str | None) -> Any:
    return value if zone is None else value.astimezone(ZoneInfo(zone))


def _index(labels: list[Any], names: list[Any]) -> pd.Index:
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(labels, names=names)
    return label_index(labels, names[0])


def _column(column: pd.Series) -> np.ndarray:
    return column.to_numpy(None if isinstance(column.dtype, np.dtype) else object)


def _series(values: np.ndarray, index: Any, name: Any = None) -> pd.Series:
    # pandas would make a column of text and None into one of text and NaN.
    has_none = values.dtype == object and any(value is None for value in values)
    return pd.Series(values, index, object if has_none else None, name)


def _frame(index: pd.Index, names: pd.Index, *columns: np.ndarray) -> pd.DataFrame:
    rows = range(len(index))
    frame = pd.DataFrame({n: _series(values, rows) for n, values in enumerate(columns)}, rows)
    return frame.set_axis(index).set_axis(names, axis=1)


def _sparse_parts(matrix: Any) -> list[Any]:
    rows = matrix.tocsr(copy=True)
    rows.sum_duplicates()
    layout = f"{matrix.format}_{'array' if isinstance(matrix, sparse.sparray) else 'matrix'}"
    return [
        layout,
        rows.shape,
        rows.data,
        *(x.astype(np.int64) for x in (rows.indices, rows.indptr)),
    ]


def _sparse(layout: str, shape: tuple[int, int], *arrays: np.ndarray) -> Any:
    name, family = layout.split("_")
    rows = {"array": sparse.csr_array, "matrix": sparse.csr_matrix}[family](arrays, shape)
    rows.check_format(full_check=True)
    return rows.asformat(name)


def _random_state(state: tuple[Any, ...]) -> np.random.RandomState:
    if not 0 <= state[2] <= len(state[1]):
        raise ValueError("a random state points outside its key")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


# A subclass stands before its base.
_KINDS = {
    "scalar": _Kind(
        np.generic,
        lambda x: [x.dtype.str, x.tobytes().hex()],
        lambda dtype, data: np.frombuffer(bytes.fromhex(data), dtype)[0],
    ),
    "float": _Kind(float, _text, float),
    "bytes": _Kind(bytes, lambda x: [x.hex()], bytes.fromhex),
    "decimal": _Kind(Decimal, _text, Decimal),
    "fraction": _Kind(Fraction, Fraction.as_integer_ratio, Fraction),
    "uuid": _Kind(UUID, _text, UUID),
    "path": _Kind(Path, _text, Path),
    "na": _Kind(type(pd.NA), lambda x: [], lambda: pd.NA),
    "nat": _Kind(type(pd.NaT), lambda x: [], lambda: pd.NaT),
    "timestamp": _Kind(
        pd.Timestamp,
        lambda x: [x.isoformat(), x.unit, _zone(x)],
        lambda text, unit, zone: _in_zone(pd.Timestamp(text).as_unit(unit), zone),
    ),
    "datetime": _Kind(
        dt.datetime,
        lambda x: [x.isoformat(), _zone(x)],
        lambda text, zone: _in_zone(dt.datetime.fromisoformat(text), zone),
    ),
    "date": _Kind(dt.date, _text, dt.date.fromisoformat),
    "time": _Kind(dt.time, _text, dt.time.fromisoformat),
    "duration": _Kind(pd.Timedelta, lambda x: [x.to_timedelta64()], pd.Timedelta),
    "timedelta": _Kind(dt.timedelta, lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta),
    "period": _Kind(
        pd.Period, lambda x: [x.ordinal, x.freqstr], lambda n, freq: pd.Period(ordinal=n, freq=freq)
    ),
    "interval": _Kind(pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
    "range": _Kind(range, lambda x: [x.start, x.stop, x.step], range),
    "tuple": _Kind(tuple, list, lambda *members: members),
    "set": _Kind(set, lambda x: sorted(x, key=repr), lambda *members: set(members)),
    "frozenset": _Kind(frozenset, lambda x: sorted(x, key=repr), lambda *x: frozenset(x)),
    "bunch": _Kind(Bunch, lambda x: [dict(x)], lambda entries: Bunch(**entries)),
    "dict": _Kind(
        dict,
        lambda x: [list(x), list(x.values())],
        lambda keys, values: dict(zip(keys, values, strict=True)),
    ),
    "index": _Kind(pd.Index, lambda x: [x.tolist(), list(x.names)], _index),
    "series": _Kind(
        pd.Series,
        lambda x: [_column(x), x.index, x.name],
        _series,
    ),
    "frame": _Kind(
        pd.DataFrame, lambda x: [x.index, x.columns, *(_column(c) for _, c in x.items())], _frame
    ),
    "sparse": _Kind((sparse.sparray, sparse.spmatrix), _sparse_parts, _sparse),
    "random_state": _Kind(np.random.RandomState, lambda x: [x.get_state()], _random_state),
    "vocabulary": _Kind(Vocabulary, lambda x: [x.labels, x.numbers], Vocabulary),
}


class Encoder:
    """Turns values into JSON data, and collects the arrays and other objects that it refers to."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.others: list[Any] = []

    def encode(self, value: Any) -> Any:
        if type(value) in _JSON_TYPES or (type(value) is float and math.isfinite(value)):
            return value
        if isinstance(value, list):
            return [self.encode(member) for member in value]
        if type(value) in (np.ndarray, np.memmap) and value.dtype.kind != "V":
            return self._array(value)
        if not hasattr(value, "_fields"):  # a named tuple would come back without its methods
            for name, kind in _KINDS.items():
                if isinstance(value, kind.types):
                    return {name: self.encode(list(kind.parts(value)))}
        return self._other(value)

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind not in "biuf":
            members = list(array.flat) if array.dtype.kind in "mM" else array.ravel().tolist()
            return {"labels": self.encode([members, array.dtype.str, array.shape])}
        name = str(len(self.arrays))
        self.arrays[name] = np.asarray(array, order="C")
        return {"array": name}

    def _other(self, value: Any) -> Any:
        self.others.append(value)
        return {"other": len(self.others) - 1}


class Decoder:
    """The inverse of :class:`Encoder`."""

    def __init__(self, arrays: dict[str, np.ndarray], others: list[Any]) -> None:
        self.arrays, self.others = arrays, others

    def decode(self, data: Any) -> Any:
        if type(data) is list:
            return [self.decode(member) for member in data]
        if type(data) is not dict:
            return data
        ((kind, contents),) = data.items()
        return self._build(kind, self.decode(contents))

    def _build(self, kind: str, contents: Any) -> Any:
        if kind == "array":
            return np.array(self.arrays[contents])
        if kind == "labels":
            members, dtype, shape = contents
            return object_array(members).astype(dtype).reshape(shape)
        if kind == "other":
            return self.others[contents]
        return _KINDS[kind].build(*contents)
