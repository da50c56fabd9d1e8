"""Read EdNet KT1: a file a student, joined with the table of questions."""

import os
import re
import zipfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.utils import check_random_state
from tqdm.auto import tqdm

from sklearn_kt.datasets import _labels
from sklearn_kt.datasets._answers import assemble
from sklearn_kt.datasets._delimited import DelimitedText
from sklearn_kt.datasets._files import as_text, list_members, reporting_damage
from sklearn_kt.datasets._formats import Format, simplify
from sklearn_kt.datasets._read import StrPath
from sklearn_kt.datasets._rows import KEPT, Rows
from sklearn_kt.datasets._tables import Table, open_tables
from sklearn_kt.sequences._outcomes import MISSING_TEXT
from sklearn_kt.sequences._times import parse_times

_EDNET = Format("EdNet KT1", "", {}, fold_ties=True)
_STUDENT_FILE = re.compile(r"(?:.*/)?(u(\d+))\.csv", re.IGNORECASE)
_HEADER = b"timestamp,solving_id,question_id,user_answer,elapsed_time"
_LABELS = pa.dictionary(pa.int32(), pa.string())
_TYPES = {"timestamp": pa.int64(), "question_id": _LABELS, "user_answer": _LABELS}
_FILES_A_BATCH = 1000


def read_ednet(
    kt1: StrPath,
    questions: StrPath,
    *,
    n_students: int | None = None,
    random_state: int | np.random.RandomState | None = 0,
    keep: str | Sequence[str] = (),
    progress: bool = True,
) -> pd.DataFrame:
    """Read EdNet KT1 into a log.

    EdNet is by Choi et al. (Riiid), under CC BY-NC 4.0: for non-commercial use, with credit.

    Parameters
    ----------
    kt1 : path
        The folder of files `u1.csv`, `u2.csv` and so on, its zip, or one such file. Or one
        table of all students, with `student` (or `user_id`), `question_id`, and `user_answer`
        or `correct`.
    questions : path
        `questions.csv`, or the zip of EdNet's contents.
    n_students : int, optional
        Read only a random sample of this many students.
    random_state : int, RandomState or None, default=0
        Seed of the sample. A folder and its zip give the same one.
    keep : str or list of str, optional
        Other columns to return, of the answers (`elapsed_time`) or of the questions (`part`).
    progress : bool, default=True
        Show a progress bar if reading takes over a second.

    Returns
    -------
    pandas.DataFrame
        As from `read_log`. `skill` is the sorted tuple of a question's tags, `(-1,)` if it has
        none. `correct` is NaN where the answer is empty.
    """
    path, keep = Path(kt1).expanduser(), [keep] if isinstance(keep, str) else list(keep)
    key = _read_questions(Path(questions).expanduser(), keep)
    own = [name for name in keep if name not in key]
    with ExitStack() as stack:
        if path.is_dir():
            folder = next((sub for sub in [path / "KT1"] if sub.is_dir()), path)
            names, load = os.listdir(folder), _loader(folder)
        elif zipfile.is_zipfile(path):
            with reporting_damage(path):
                archive = stack.enter_context(zipfile.ZipFile(path))
            folder, load = path, archive.read
            names = [member.filename for member in list_members(archive, path)]
        else:
            folder, names, load = path.parent, [path.name], _loader(path.parent)
        files = sorted((int(m[2]), m[1], m[0]) for m in map(_STUDENT_FILE.fullmatch, names) if m)
        if files:
            chosen = [files[i] for i in _sample(len(files), n_students, random_state)]
            with reporting_damage(path):
                rows = _read_students(
                    folder, {name: who for _, who, name in chosen}, load, own, progress
                )
        elif path.is_dir():
            raise ValueError(f"{path} has no files named like u1.csv. Give EdNet's KT1 folder.")
        else:
            rows = _read_flat(open_tables(path)[0], own, n_students, random_state)
    _join_questions(rows, key, str(questions))
    rows.parse()
    if "time" in rows.frame:
        rows.frame["order"] = np.arange(len(rows.frame))
    return assemble([rows], always_sets=True)


def _sample(
    available: int, wanted: int | None, seed: int | np.random.RandomState | None
) -> np.ndarray:
    if wanted is None:
        return np.arange(available)
    if not isinstance(wanted, int | np.integer) or not 1 <= wanted <= available:
        raise ValueError(
            f"n_students must be from 1 to {available:,}, the number there, not {wanted!r}."
        )
    return np.sort(check_random_state(seed).permutation(available)[:wanted])


def _loader(folder: Path) -> Callable[[str], bytes]:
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


def _read_columns(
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


def _read_questions(path: Path, keep: list[str]) -> pd.DataFrame:
    table = open_tables(path, "questions.csv" if path.suffix.lower() == ".zip" else None)[0]
    key = _read_columns(table, ["question_id", "correct_answer", "tags"], keep).apply(_labels.clean)
    key = key[key["question_id"].notna()].drop_duplicates()
    for wrong, why in [
        (key["question_id"].duplicated(), "is listed twice, differently"),
        (key["correct_answer"].isna(), "has no correct_answer"),
    ]:
        if wrong.any():
            row = wrong.idxmax()
            raise ValueError(f"{table.locate(row)}: question {key['question_id'][row]!r} {why}.")
    key.attrs["keep"] = [name for name in keep if name in key]
    return key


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


def _read_students(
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
        _read_columns(table, columns)
        return table.locate(row - int(np.searchsorted(owners, owners[row])))

    rows = _as_rows(frame, locate, keep)
    rows.dropped["empty"] = skipped
    return rows


def _read_one(table: Table, columns: list[str]) -> pa.Table:
    frame = _read_columns(table, columns)
    with Rows(frame, _EDNET, table.locate).reading("timestamp") as column:
        times = parse_times(column)
    if times.dtype.kind == "M":
        times = (times.dt.tz_localize(None) - pd.Timestamp(0)) // pd.Timedelta(1, "ms")
    arrays = {
        name: pa.array(frame[name].astype(_labels.TEXT), pa.string()).dictionary_encode()
        for name in columns
    }
    return pa.table({**arrays, "timestamp": pa.array(times.round(), pa.int64(), from_pandas=True)})


def _read_flat(
    table: Table, keep: list[str], n_students: int | None, seed: int | np.random.RandomState | None
) -> Rows:
    required = ["student|user_id", "question_id", "user_answer|correct", *keep]
    frame = _read_columns(table, required, ["timestamp"])
    frame["student"] = _labels.clean(frame["student" if "student" in frame else "user_id"])
    if n_students is not None:
        everyone = frame["student"].dropna().unique()
        frame = frame[frame["student"].isin(everyone[_sample(len(everyone), n_students, seed)])]
    rows = _as_rows(frame, table.locate, keep)
    rows.dropped["empty"] = table.skipped
    return rows


def _as_rows(frame: pd.DataFrame, locate: Callable[[int], str], keep: list[str]) -> Rows:
    headers = {"student": "student", "item": "question_id", "time": "timestamp"}
    headers |= {"answer": "user_answer"} if "user_answer" in frame else {"correct": "correct"}
    headers |= {KEPT + name: name for name in keep}
    columns = {role: frame[name] for role, name in headers.items() if name in frame}
    return Rows(pd.DataFrame(columns, copy=False), _EDNET, locate)


def _join_questions(rows: Rows, key: pd.DataFrame, key_name: str) -> None:
    """Give each row its question's tags, and mark its answer."""
    rows.frame = rows.frame.assign(item=_labels.clean(rows.frame["item"]))
    reply = "answer" if "answer" in rows.frame else "correct"
    rows.drop("empty", rows.frame["item"].isna() & rows.frame[reply].isna())
    items = rows.frame["item"]
    known = pd.Index(key["question_id"].astype(_labels.TEXT)).get_indexer(_labels.categories(items))
    question = np.append(known, -1).astype(np.int32)[items.array.codes]
    if (unknown := question < 0).any():
        rows.refuse(
            unknown, f"question_id {str(items.iloc[unknown.argmax()])!r} is not in {key_name}."
        )

    def of_question(column: pd.Series) -> pd.Categorical:
        return pd.Categorical.from_codes(
            column.array.codes[question], dtype=column.dtype, validate=False
        )

    columns = {KEPT + name: of_question(key[name]) for name in key.attrs["keep"]}
    columns["skill"] = of_question(_labels.mark_joints(key["tags"], ";"))
    if reply == "answer":
        given, right = _labels.clean(rows.frame["answer"]), key["correct_answer"]
        letters = [_labels.categories(column).str.lower() for column in (given, right)]
        is_letter = letters[0].str.fullmatch("[a-z]") | letters[0].isin(letters[1])
        is_gap = letters[0].isin(MISSING_TEXT)
        rows.refuse(
            np.append((~is_letter & ~is_gap).to_numpy(bool), False)[given.array.codes],
            "user_answer is neither a letter nor empty.",
        )
        # One row for each answer given, and a last one for none.
        marks = np.full((len(letters[0]) + 1, len(letters[1])), -1, dtype=np.int8)
        marks[:-1] = letters[0].to_numpy(object)[:, None] == letters[1].to_numpy(object)
        marks[:-1][is_gap.to_numpy(bool)] = -1
        codes = marks[given.array.codes, right.array.codes[question]]
        columns["correct"] = pd.Categorical.from_codes(codes, ["0", "1"], validate=False)
    rows.frame = rows.frame.drop(columns="answer", errors="ignore").assign(**columns)
