"""Turn a column of outcomes, however it is spelled, into numbers."""

import re
import unicodedata

import numpy as np
import pandas as pd

# What people and programs write in a cell that has no value, in lower case.
MISSING_TEXT = frozenset(
    ["", ".", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", r"\n"]
)

_WORDS = {
    **dict.fromkeys(["true", "t", "yes", "y", "correct", "right"], 1.0),
    **dict.fromkeys(["false", "f", "no", "n", "incorrect", "wrong"], 0.0),
    **dict.fromkeys(MISSING_TEXT, np.nan),
}
_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?)\s*(%?)")


def parse_outcome(value: object) -> float | None:
    """Return the number that one cell stands for, or None if it is not an outcome."""
    text = unicodedata.normalize("NFKC", str(value)).strip().lower()
    if number := _NUMBER.fullmatch(text):
        return float(number[1].replace(",", ".")) / (100 if number[2] else 1)
    return _WORDS.get(text)


def parse_outcomes(column: pd.Series) -> np.ndarray:
    """Return a column of outcomes as floats, with NaN where there is none.

    Numbers are not judged here: a fraction stays a fraction.

    >>> parse_outcomes(pd.Series(["Yes", "incorrect", None, "0.5"]))
    array([1. , 0. , nan, 0.5])
    """
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.array.codes, column.array.categories
    else:
        try:
            codes, values = pd.factorize(column)
        except TypeError:
            codes, values = pd.factorize(column.map(str))
    numbers = [parse_outcome(value) for value in values]
    if None in numbers:
        # A categorical may keep categories that no row uses.
        unknown = np.array([number is None for number in numbers] + [False])[codes]
        if unknown.any():
            value = values[codes[unknown.argmax()]]
            raise UnreadableCell(
                f"Column {column.name!r} holds {value!r}, which is not an outcome. Write outcomes "
                "as 1/0, true/false, yes/no or correct/incorrect, and leave the cell empty where "
                "there is no answer.",
                row=int(unknown.argmax()),
            )
    return np.array([*numbers, np.nan], dtype=np.float64)[codes]


class UnreadableCell(ValueError):
    """A cell that cannot be parsed, with its position so that a reader can name the line."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row
