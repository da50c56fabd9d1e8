"""Put parsed rows in order and make one row of each answer."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.datasets import _labels
from sklearn_kt.datasets._formats import TABLE
from sklearn_kt.datasets._rows import KEPT, Rows

_COLUMNS = "student", "skill", "correct", "item", "time", "response"


def assemble(parts: Sequence[Rows], always_sets: bool = False) -> pd.DataFrame:
    """Return the finished log of one or more files, with the counts in its `attrs`."""
    frame, locate = _stack(parts)
    n_rows = len(frame)
    if "order" in frame:
        frame = _in_order(frame)
        if parts[0].format is TABLE and "time" not in frame:
            _check_order(frame, locate)
    if "maybe_response" in frame:
        frame = _adopt_response(frame)
    first = None
    if "response" in frame:
        first = _first_rows(frame, ["student", "response"])
    elif parts[0].format.fold_ties and {"time", "item"} <= set(frame):
        first = _first_of_ties(frame)
    if first is not None and (first == np.arange(n_rows)).all():
        first = None
    skills = _labels.finish_skills(frame["skill"], first, always_sets)
    if first is not None and "response" in frame:
        _check_repeats(frame, first, locate)
    frame = frame.assign(skill=skills)
    frame = (frame if first is None else frame[first == np.arange(n_rows)]).reset_index(drop=True)

    columns = {name: frame[name] for name in _COLUMNS if name in frame}
    ids = [name for name in ("student", "item") if name in frame]
    columns.update(zip(ids, run_parallel(_labels.finish, [frame[n] for n in ids]), strict=True))
    outcomes = frame["correct"].to_numpy()
    if ((outcomes == 0) | (outcomes == 1)).all():
        columns["correct"] = frame["correct"].astype(np.int64)
    if "response" in frame:
        columns["response"] = _labels.finish_values(frame["response"], decimals=False)
    for name in frame.columns[frame.columns.str.startswith(KEPT)]:
        columns[name.removeprefix(KEPT)] = _labels.finish_values(frame[name])
    log = pd.DataFrame(columns, copy=False)

    dropped = sum((part.dropped for part in parts), Counter[str]())
    # Plain values only, since pandas saves attrs to Parquet as JSON.
    log.attrs["reading"] = {
        "format": parts[0].format.name,
        "columns": {
            role: name for role, name in parts[0].headers.items() if role in (*log, "order")
        },
        "kc_model": parts[0].kc_model,
        "rows_read": n_rows + dropped.total(),
        "rows_folded": n_rows - len(log),
        "rows_dropped": dict(dropped),
    }
    return log


def _stack(parts: Sequence[Rows]) -> tuple[pd.DataFrame, Callable[[int], str]]:
    """Return all rows, numbered from 0, and a way to name the line of each."""
    starts = np.cumsum([0, *(len(part.frame) for part in parts)])

    def locate(row: int) -> str:
        number = int(np.searchsorted(starts, row, side="right")) - 1
        return parts[number].locate(parts[number].frame.index[row - starts[number]])

    if len(parts) == 1:
        return parts[0].frame.reset_index(drop=True), locate
    frames, n_students, n_rows = [], 0, 0
    for part in parts:
        frame = part.frame
        if _kinds(frame) != _kinds(parts[0].frame) or part.kc_model != parts[0].kc_model:
            raise ValueError(
                f"The rows from {part.locate(frame.index[0])} on do not have the same columns as "
                "those of the first file. Read the files apart."
            )
        if part.format.numbered:
            numbers = _labels.categories(frame["student"]).astype(np.int64) + n_students
            frame = frame.assign(student=_labels.relabel(frame["student"], numbers.astype(str)))
            n_students = numbers.max() + 1
        if part.format.lists and "response" in frame and "response" not in part.headers:
            frame = frame.assign(response=frame["response"] + n_rows)
        n_rows += len(frame)
        frames.append(frame)
    stacked = {name: _labels.stack([frame[name] for frame in frames]) for name in frames[0]}
    return pd.DataFrame(stacked, copy=False), locate


def _kinds(frame: pd.DataFrame) -> dict[str, bool]:
    return {name: dtype.kind == "M" for name, dtype in frame.dtypes.items()}


def _sortable(column: pd.Series) -> np.ndarray:
    return column.to_numpy("datetime64[us]") if column.dtype.kind == "M" else column.to_numpy()


def _in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Group the students, as they first appear, and sort each by time and then `order`."""
    students = pd.factorize(frame["student"].array.codes)[0]
    keys = [students, *(_sortable(frame[name]) for name in ("time", "order") if name in frame)]
    tied = np.ones(max(len(frame) - 1, 0), dtype=bool)
    for key in keys:
        if (tied & ~(key[1:] >= key[:-1])).any():
            return frame.take(np.lexsort(keys[::-1]))
        tied &= key[1:] == key[:-1]
    return frame


def _check_order(frame: pd.DataFrame, locate: Callable[[int], str]) -> None:
    """Refuse numbers that start again, say for each quiz, as sorting would interleave them."""
    students = frame["student"].array.codes
    moved = (np.diff(frame.index) < 0) & (students[1:] == students[:-1])
    if not moved.any():
        return
    first = _first_rows(frame, ["student", "order"])
    clashes = sum(
        _differs(frame, first, c) for c in frame.columns.intersection(["correct", "item"])
    )
    if np.count_nonzero(clashes) > (first != np.arange(len(frame))).sum() / 10:
        raise ValueError(
            f"{locate(frame.index[np.argmax(clashes)])}: the student has this number in the order "
            "for another answer too. Pass order=False to keep the order of the file."
        )


def _first_rows(frame: pd.DataFrame, keys: list[str]) -> np.ndarray:
    """For each row, give the position of the first with the same keys; no key, no match."""
    first = np.arange(len(frame))
    if not frame[keys[-1]].is_unique:
        groups = frame.groupby(keys, sort=False, observed=True).ngroup().fillna(-1).to_numpy(int)
        known = groups >= 0
        first[known] = first[known][np.unique(groups[known], return_index=True)[1]][groups[known]]
    return first


def _first_of_ties(frame: pd.DataFrame) -> np.ndarray:
    """Like `_first_rows`, for rows alike in student, time, item and outcome."""
    first = np.arange(len(frame))
    if "order" in frame:  # sorted already, so few rows need comparing
        times = _sortable(frame["time"])
        same = times[1:] == times[:-1]
        tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
    else:
        tied = first
    first[tied] = tied[_first_rows(frame.take(tied), ["student", "correct", "item", "time"])]
    return first


def _differs(frame: pd.DataFrame, first: np.ndarray, name: str) -> np.ndarray:
    codes = pd.factorize(frame[name])[0]
    return codes != codes[first]


def _adopt_response(frame: pd.DataFrame) -> pd.DataFrame:
    """Use a column as the answers' ids only if it behaves like them, and not like their text."""
    ids = frame["maybe_response"]
    first = _first_rows(frame, ["student", "maybe_response"])
    repeats = first != np.arange(len(frame))
    clashes = np.zeros(len(frame), dtype=bool)
    if repeats.any():
        for name in frame.columns.intersection(["correct", "item", "time"]):
            clashes |= _differs(frame, first, name)
    if "order" not in frame or not ids.equals(frame["order"]):
        if not repeats.any() or not ids.astype(_labels.TEXT).str.contains(r"\d").all():
            return frame
        apart = repeats & (first != np.append(-1, first[:-1]))
        if apart.any() and not {"item", "time"} & set(frame):  # nothing else vouches for them
            return frame
        if frame["student"].nunique() == 1 or _shared_by_students(frame, "maybe_response"):
            clashes |= _same_skill(frame, first)
    # A few clashes are faults in the file, for `_check_repeats` to name.
    return frame.assign(response=ids) if clashes.sum() <= repeats.sum() / 10 else frame


def _check_repeats(frame: pd.DataFrame, first: np.ndarray, locate: Callable[[int], str]) -> None:
    """Refuse rows that have one response id but cannot be one answer."""
    names = frame.columns.intersection(["correct", "item", "time"])
    faults = {f"differs in {name!r}": _differs(frame, first, name) for name in names}
    if len(names) == 1 and _shared_by_students(frame, "response"):
        faults["repeats its skill, and other students have these ids too"] = _same_skill(
            frame, first
        )
    for fault, rows in faults.items():
        if rows.any():
            row = rows.argmax()
            raise ValueError(
                f"{locate(frame.index[row])}: this row has the response id of "
                f"{locate(frame.index[first[row]])}, but {fault}. Correct one of them, or pass "
                "response=False if the column does not identify answers."
            )


def _shared_by_students(frame: pd.DataFrame, name: str) -> bool:
    """Two students often give the same answer, but rarely get the same id."""
    return bool(_differs(frame, _first_rows(frame, [name]), "student").any())


def _same_skill(frame: pd.DataFrame, first: np.ndarray) -> np.ndarray:
    return (
        pd.DataFrame({"answer": first, "skill": frame["skill"].array.codes}).duplicated().to_numpy()
    )
