"""Tidy ids and skill names. The work is done once a distinct label, never once a row."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from sklearn_kt.sequences import MISSING_TEXT, Coded, fold_skills, skill_cell, skills_in

# Until the log is finished, an answer's skills are one text label, joined by this.
JOINT = "\x1f"
TEXT = "string[pyarrow]"
_INTEGER = r"(?:0|-?[1-9][0-9]{0,17})(?:\.0+)?"
_DECIMAL = r"-?(?:0|[1-9][0-9]{0,14})?(?:\.[0-9]+)?(?:[eE][+-][0-9]+)?"
_MEMBER = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,'"()\[\]{}][^,'"()\[\]{}]*"""
_WRITTEN_LIST = re.compile(rf"[\[({{](?:(?:{_MEMBER})(?:, ?|(?=[\])}}])))*[\])}}]")


def relabel(column: pd.Series, labels: Sequence[str | None] | pd.Series) -> pd.Series:
    """Replace the categories of a column one for one. Equal labels merge."""
    codes, distinct = pd.factorize(pd.Series(labels, dtype=TEXT))
    if len(distinct) == len(codes):
        return _from_codes(column.array.codes, distinct, column)
    return _from_codes(np.append(codes, -1).astype(np.int32)[column.array.codes], distinct, column)


def _from_codes(codes: np.ndarray, labels: pd.Index, like: pd.Series) -> pd.Series:
    values = pd.Categorical.from_codes(codes, labels, validate=False)
    return pd.Series(values, index=like.index, name=like.name, copy=False)


def categories(column: pd.Series) -> pd.Series:
    return pd.Series(column.array.categories, dtype=TEXT)


def clean(column: pd.Series, missing: Collection[str] = ()) -> pd.Series:
    """Return categorical text in which labels that look the same are the same."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("category")
    text = categories(column)
    if text.str.contains("[^ -~]").any():
        text = text.str.normalize("NFC").str.replace("[\u00a0\u202f]", " ", regex=True)
        text = text.str.replace("[\\x00\u200b\ufeff]", "", regex=True).str.strip("\x1a")
    # An apostrophe is how CSV files keep a spreadsheet from running a cell as a formula.
    text = text.str.strip().str.replace(r"^'([=+@-])", r"\1", regex=True)
    absent = text.isin(["", *missing])
    # "NA" is a gap among numbers, but among names it may be somebody's initials.
    gaps = text.str.lower().isin(MISSING_TEXT)
    if gaps.any() and text[~gaps].str.fullmatch(rf"[0-9._;{JOINT}-]+").all():
        absent |= gaps
    return relabel(column, text.mask(absent))


def join(columns: Sequence[pd.Series], separator: str) -> pd.Series:
    """Join columns of labels into one, passing over missing cells."""
    joined = columns[0]
    for column in columns[1:]:
        width = len(column.array.categories) + 1
        pairs = (joined.array.codes.astype(np.int64) + 1) * width + column.array.codes + 1
        codes, distinct = pd.factorize(pairs)
        left = categories(joined).reindex(distinct // width - 1).reset_index(drop=True)
        right = categories(column).reindex(distinct % width - 1).reset_index(drop=True)
        labels = (left + separator + right).fillna(left).fillna(right)
        joined = relabel(_from_codes(codes, pd.RangeIndex(len(distinct)), column), labels)
    return joined


def mark_joints(skills: pd.Series, pattern: str) -> pd.Series:
    """Put `JOINT` wherever a file's own pattern separates skills."""
    separator = re.compile(pattern)

    def marked(label: str) -> str | None:
        if pattern == "," and _WRITTEN_LIST.fullmatch(label):  # by pandas, JSON or PostgreSQL
            return JOINT.join(map(_unquoted, re.findall(_MEMBER, label[1:-1]))) or None
        return separator.sub(JOINT, label)

    return relabel(skills, [marked(label) for label in categories(skills)])


def _unquoted(member: str) -> str:
    if member[0] not in "'\"":
        return member
    return member[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def stack(columns: Sequence[pd.Series]) -> pd.Series:
    if all(isinstance(column.dtype, pd.CategoricalDtype) for column in columns):
        return pd.Series(union_categoricals([relabel(c, categories(c)) for c in columns]))
    return pd.concat(columns, ignore_index=True)


def _used(column: pd.Series) -> np.ndarray:
    used = np.zeros(len(column.array.categories) + 1, dtype=bool)
    used[column.array.codes] = True
    return used[:-1]


def _as_integers(text: pd.Series) -> pd.Series | None:
    """Return the labels as integers if that loses nothing, which it would for 007 or 1_13."""
    if len(text) and text.str.fullmatch(_INTEGER).all():
        if text.str.contains(".", regex=False).any():
            text = text.str.replace(r"\.0+$", "", regex=True)
        return text.astype("int64[pyarrow]")
    return None


def finish(column: pd.Series) -> pd.Series:
    """Return a column of labels as integers if all are, and else as categorical text."""
    codes = column.array.codes
    text = categories(column)[_used(column)]
    if (integers := _as_integers(text)) is not None:
        lookup = np.zeros(len(column.array.categories) + 1, dtype=np.int64)
        lookup[text.index] = integers
        gaps = codes < 0
        values = pd.arrays.IntegerArray(lookup[codes], gaps) if gaps.any() else lookup[codes]
        return pd.Series(values, index=column.index, copy=False)
    text = text.sort_values()
    lookup = np.full(len(column.array.categories) + 1, -1, dtype=np.int32)
    lookup[text.index] = np.arange(len(text))
    return _from_codes(lookup[codes], pd.Index(text.astype(str)), column)


def finish_skills(column: pd.Series, first: np.ndarray | None, always_sets: bool) -> pd.Series:
    """Like `finish`, but joint skills become tuples, and each row's go to its `first` row."""
    text = categories(column)
    if first is None and not always_sets and not text.str.contains(JOINT, regex=False).any():
        return finish(column)
    text = text[_used(column)]
    parts = text.astype(object).str.split(JOINT).explode().astype(TEXT).str.strip()
    parts = parts[parts != ""]
    integers = _as_integers(parts)
    members = np.fromiter(([] for _ in range(len(column.array.categories) + 1)), dtype=object)
    for code, label in zip(
        parts.index, (parts if integers is None else integers).tolist(), strict=True
    ):
        members[code + 1].append(label)
    skills = Coded(column.array.codes.astype(np.int32) + 1, members).map(skill_cell)
    if first is not None:
        skills = fold_skills(skills, first)
    if always_sets:
        skills = skills.map(lambda cell: None if cell is None else skills_in(cell))
    if any(isinstance(cell, tuple) for cell in skills.labels):
        return pd.Series(skills.values(), index=column.index, dtype=object, copy=False)
    numbered = _from_codes(skills.codes, pd.RangeIndex(len(skills.labels)), column)
    return finish(
        relabel(numbered, [None if cell is None else str(cell) for cell in skills.labels])
    )


def finish_values(column: pd.Series, decimals: bool = True) -> pd.Series:
    """Return a column of text as numbers if that loses nothing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        distinct = finish_values(pd.Series([*column.array.categories, None]), decimals)
        values = distinct.take(column.array.codes).set_axis(column.index)
        return values.astype(np.int64) if values.dtype == "Int64" and not values.hasnans else values
    if pd.api.types.infer_dtype(column, skipna=True) != "string":
        return column
    text = column.astype(TEXT).str.strip()
    gaps = text.isna() | text.str.lower().isin(MISSING_TEXT)
    if (integers := _as_integers(text[~gaps])) is not None:
        integers = integers.astype("Int64").reindex(text.index)
        return integers if gaps.any() else integers.astype(np.int64)
    if decimals and text[~gaps].str.fullmatch(_DECIMAL).all():
        return text.mask(gaps).astype("float64[pyarrow]").astype(np.float64)
    return text.astype(str).where(text.notna())
