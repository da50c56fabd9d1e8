"""Read EdNet KT1: a file a student, joined with the table of questions."""

import os
import re
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from sklearn_kt.datasets import _labels
from sklearn_kt.datasets._answers import assemble
from sklearn_kt.datasets._files import list_members, reporting_damage
from sklearn_kt.datasets._kt1 import as_rows, loader, read_columns, read_students
from sklearn_kt.datasets._read import StrPath
from sklearn_kt.datasets._rows import KEPT, Rows
from sklearn_kt.datasets._tables import Table, open_tables
from sklearn_kt.sequences import MISSING_TEXT

_STUDENT_FILE = re.compile(r"(?:.*/)?(u(\d+))\.csv", re.IGNORECASE)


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
            folder = path / "KT1" if (path / "KT1").is_dir() else path
            names, load = os.listdir(folder), loader(folder)
        elif zipfile.is_zipfile(path):
            with reporting_damage(path):
                archive = stack.enter_context(zipfile.ZipFile(path))
            folder, load = path, archive.read
            names = [member.filename for member in list_members(archive, path)]
        else:
            folder, names, load = path.parent, [path.name], loader(path.parent)
        files = sorted((int(m[2]), m[1], m[0]) for m in map(_STUDENT_FILE.fullmatch, names) if m)
        if files:
            chosen = [files[i] for i in _sample(len(files), n_students, random_state)]
            with reporting_damage(path):
                rows = read_students(
                    folder, {name: who for _, who, name in chosen}, load, own, progress
                )
        elif path.is_dir():
            raise ValueError(f"{path} has no files named like u1.csv. Give EdNet's KT1 folder.")
        else:
            rows = _read_flat(open_tables(path)[0], own, n_students, random_state)
    _join_questions(rows, key, str(questions), [name for name in keep if name in key])
    if rows.frame.empty:
        raise ValueError(f"{path} holds no answers.")
    rows.parse()
    if "time" in rows.frame:  # Sort by time. The questions of a bundle keep the file's order.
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


def _read_questions(path: Path, keep: list[str]) -> pd.DataFrame:
    table = open_tables(path, "questions.csv" if path.suffix.lower() == ".zip" else None)[0]
    key = read_columns(table, ["question_id", "correct_answer", "tags"], keep).apply(_labels.clean)
    key = key[key["question_id"].notna()].drop_duplicates()
    for wrong, why in [
        (key["question_id"].duplicated(), "is listed twice, differently"),
        (key["correct_answer"].isna(), "has no correct_answer"),
    ]:
        if wrong.any():
            row = wrong.idxmax()
            raise ValueError(f"{table.locate(row)}: question {key['question_id'][row]!r} {why}.")
    return key


def _read_flat(
    table: Table, keep: list[str], n_students: int | None, seed: int | np.random.RandomState | None
) -> Rows:
    required = ["student|user_id", "question_id", "user_answer|correct", *keep]
    frame = read_columns(table, required, ["timestamp"])
    frame["student"] = _labels.clean(frame["student" if "student" in frame else "user_id"])
    if n_students is not None:
        everyone = frame["student"].dropna().unique()
        frame = frame[frame["student"].isin(everyone[_sample(len(everyone), n_students, seed)])]
    rows = as_rows(frame, table.locate, keep)
    rows.dropped["empty"] = table.skipped
    return rows


def _join_questions(rows: Rows, key: pd.DataFrame, key_name: str, keep: list[str]) -> None:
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

    columns = {KEPT + name: of_question(key[name]) for name in keep}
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
