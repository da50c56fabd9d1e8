"""Read the many small files of EdNet KT1 at the speed of one large one."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from tqdm.auto import tqdm

from sklearn_kt.datasets import _labels
from sklearn_kt.datasets._delimited import DelimitedText
from sklearn_kt.datasets._files import as_text
from sklearn_kt.datasets._formats import Format, simplify
from sklearn_kt.datasets._rows import KEPT, Rows
from sklearn_kt.datasets._tables import Table
from sklearn_kt.sequences import parse_times

_EDNET = Format("EdNet KT1", "", {}, fold_ties=True)
_HEADER = b"timestamp,solving_id,question_id,user_answer,elapsed_time"
_LABELS = pa.dictionary(pa.int32(), pa.string())
_TYPES = {"timestamp": pa.int64(), "question_id": _LABELS, "user_answer": _LABELS}
_FILES_A_BATCH = 1000


def loader(folder: Path) -> Callable[[str], bytes]:
    prefix, flags = os.path.join(folder, ""), os.O_RDONLY | getattr(os, "O_BINARY", 0)

    def load(name: str) -> bytes:
        # With files this small, `open` costs more than the reading.
        descriptor = os.open(prefix + name, flags)
        try:
            blocks = []
            while block := os.read(descriptor, 2**16):
                blocks.append(block)
            return b"".join(blocks)
        finally:
            os.close(descriptor)

    return load


def read_columns(
    table: Table, required: Sequence[str], optional: Sequence[str] = ()
) -> pd.DataFrame:
    """Read columns by name, as text. A required name may offer alternatives, as in "a|b"."""
    for header in table.headers():
        simple = list(map(simplify, header))
        if all(any(simplify(name) in simple for name in names.split("|")) for names in required):
            break
    else:
        raise ValueError(f"{table.name} has no header with the columns {list(required)}.")
    names = [*"|".join(required).split("|"), *optional]
    positions = {name: simple.index(simplify(name)) for name in names if simplify(name) in simple}
    labels = {i for name, i in positions.items() if name != "timestamp"}
    cells = table.read(labels, set(positions.values()) - labels)
    return pd.DataFrame({name: cells[i] for name, i in positions.items()}, copy=False)


def _parse_batch(contents: list[bytes], columns: list[str]) -> tuple[pa.Table, list[int]] | None:
    """Parse many files as one, or return None unless all are exactly as EdNet writes them."""
    if not all(content.startswith(_HEADER) and content[-1] == 10 for content in contents):
        return None
    lengths = [content.count(b"\n") - 1 for content in contents]
    text = b"".join([_HEADER, *(content[len(_HEADER) :] for content in contents)])
    types = {name: _TYPES.get(name, _LABELS) for name in columns}
    with suppress(pa.ArrowException):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=2**24),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=columns,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if len(table) == sum(lengths) and b'"' not in text:
            return table, lengths
    return None


def read_students(
    folder: Path,
    students: dict[str, str],
    load: Callable[[str], bytes],
    keep: list[str],
    progress: bool,
) -> Rows:
    """Read the files that `students` maps to their students."""
    names, columns = list(students), list(dict.fromkeys([*_TYPES, *keep]))

    def open_one(name: str) -> DelimitedText:
        return DelimitedText(as_text(load(name), str(folder / name)), str(folder / name))

    def batches() -> Iterator[tuple[list[str], Future]]:
        # A second thread parses one batch while this one loads the next.
        pending: deque[tuple[list[str], Future]] = deque()
        with ThreadPoolExecutor(1) as pool:
            for start in range(0, len(names), _FILES_A_BATCH):
                batch = names[start : start + _FILES_A_BATCH]
                pending.append((batch, pool.submit(_parse_batch, list(map(load, batch)), columns)))
                if len(pending) > 2:
                    yield pending.popleft()
            yield from pending

    tables, lengths, skipped = [], [], 0
    with tqdm(total=len(names), unit="student", disable=not progress, delay=1) as bar:
        for batch, future in batches():
            if parsed := future.result():
                tables.append(parsed[0])
                lengths += parsed[1]
            for name in [] if parsed else batch:
                one = open_one(name)
                tables.append(_read_one(one, columns))
                lengths.append(len(tables[-1]))
                skipped += one.skipped
            bar.update(len(batch))
    frame = pa.concat_tables(tables).to_pandas()
    owners = np.repeat(np.arange(len(names), dtype=np.int32), lengths)
    if len(set(students.values())) < len(students):
        raise ValueError(f"{folder} holds several files for one student. Give only the KT1 folder.")
    frame["student"] = pd.Categorical.from_codes(owners, list(students.values()), validate=False)

    def locate(row: int) -> str:
        table = open_one(names[owners[row]])
        read_columns(table, columns)
        return table.locate(row - int(np.searchsorted(owners, owners[row])))

    rows = as_rows(frame, locate, keep)
    rows.dropped["empty"] = skipped
    return rows


def _read_one(table: Table, columns: list[str]) -> pa.Table:
    frame = read_columns(table, columns)
    rows = Rows(frame, _EDNET, table.locate)
    with rows.reading("timestamp") as column:
        times = parse_times(column)
    if times.dtype.kind == "M":
        times = (times.dt.tz_localize(None) - pd.Timestamp(0)) // pd.Timedelta(1, "ms")
    rows.refuse(times.abs() > 2**62, "the timestamp is too large to be a time.")
    arrays = {
        name: pa.array(frame[name].astype(_labels.TEXT)).cast(pa.string()).dictionary_encode()
        for name in columns
    }
    return pa.table({**arrays, "timestamp": pa.array(times.round(), pa.int64(), from_pandas=True)})


def as_rows(frame: pd.DataFrame, locate: Callable[[int], str], keep: list[str]) -> Rows:
    headers = {"student": "student", "item": "question_id", "time": "timestamp"}
    headers |= {"answer": "user_answer"} if "user_answer" in frame else {"correct": "correct"}
    headers |= {KEPT + name: name for name in keep}
    columns = {role: frame[name] for role, name in headers.items() if name in frame}
    return Rows(pd.DataFrame(columns, copy=False), _EDNET, locate)
