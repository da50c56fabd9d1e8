"""Turn a column of times written as text into numbers or datetimes."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from sklearn_kt.sequences._outcomes import MISSING_TEXT, UnreadableCell

_FIX = "Write times as 2024-03-31 14:05:00, or convert them with pandas.to_datetime(format=...)."
_YEAR_LAST = r"^((?:[A-Za-z]+,? )?)(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})($|[T ,])"
# Without this test the parser would complete "10:30" or "March" from today's date.
_WHOLE_DATE = (
    r"^(?:[A-Za-z]+,? )?\d{4}[./-]\d{1,2}[./-]\d|^\d{8}(?:$|[T ])|"
    r"\d(?:st|nd|rd|th)?[ ./-]*[A-Za-z]{3,}[ .,/-]*\d\d|[A-Za-z]{3,}[ ./-]+\d+[a-z]*[ ,/-]+\d\d"
)
_ZONE = (
    r"(?::\d\d|T\d+)(?:[.,]\d+)? ?(?:[AaPp][Mm] ?)?(?:Z|UTC|GMT|[+-]\d\d?(?::?\d\d)?)(?:$|[ +-])"
)


def parse_times(column: pd.Series, day_first: bool | None = None) -> pd.Series:
    """Return a column of times as numbers or datetimes, which sort as time does.

    Times with a zone come back in UTC. Unless ``day_first`` says, whether the day or the month
    comes first is decided once, from the whole column.

    >>> parse_times(pd.Series(["01/02/2024", "13/02/2024"])).dt.month.tolist()
    [2, 2]
    """
    if column.dtype.kind in "iufbmM":
        return column
    if (times := _parse_uniform(column)) is not None:
        return times.set_axis(column.index).rename(column.name)
    codes, values = pd.factorize(column)
    text = pd.Series(np.asarray(values, dtype=object)).astype("string[pyarrow]")
    if text.str.contains("[^ -~]").any():
        text = text.str.normalize("NFKC")
    text = text.str.replace(r"\s+", " ", regex=True).str.strip()
    present = text[~text.str.lower().isin(MISSING_TEXT)]
    try:
        times = _parse_numbers(present)
        if times is None:
            times = _parse_dates(_put_year_first(present, day_first))
    except UnreadableCell as error:
        raise UnreadableCell(
            f"Column {column.name!r} holds {values[error.row]!r}, {error}",
            row=int(np.argmax(codes == error.row)),
        ) from None
    return times.reindex(codes).set_axis(column.index).rename(column.name)


def _parse_uniform(column: pd.Series) -> pd.Series | None:
    """Cast, in compiled code, a column that is all plain numbers or all ISO 8601."""
    with suppress(pa.ArrowException, OverflowError):
        text = pa.array(column, from_pandas=True)
        if text.type not in (pa.string(), pa.large_string()):
            return None
        for kind in pa.int64(), pa.float64(), pa.timestamp("us"), pa.timestamp("us", "UTC"):
            with suppress(pa.ArrowInvalid):
                text[:100].cast(kind)  # A cast that fails is slow, so fail on few values.
                return text.cast(kind).to_pandas()
    return None


def _refuse(wrong: pd.Series, why: str) -> None:
    if wrong.any():
        raise UnreadableCell(why, row=int(wrong.idxmax()))


def _parse_numbers(text: pd.Series) -> pd.Series | None:
    """Read numbers, with any decimal mark or thousands separator; None if there are dates."""
    grouped = (
        r"[+-]?(?:[0-9]+|[0-9]{{1,3}}(?:[{} '][0-9]{{3}})+)(?:[{}][0-9]*)?(?:[eE][+-]?[0-9]+)?"
    )
    point = text.str.fullmatch(grouped.format(",", "."))
    comma = text.str.fullmatch(grouped.format(".", ","))
    if not point.all() and not comma.all():
        if (point | comma).mean() >= 0.5:
            _refuse(~(point if point.sum() >= comma.sum() else comma), "which is not a number.")
        return None
    if comma.all() and point.all():
        _refuse(
            text.str.contains(",", regex=False),
            "whose comma could mark decimals or thousands. Write numbers without separators.",
        )
    digits = text.str.replace("[, ']" if point.all() else "[. ']", "", regex=True)
    digits = digits.str.replace(",", ".", regex=False).astype(object)
    return digits.astype(np.int64 if digits.str.fullmatch(r"[+-]?\d{1,18}").all() else np.float64)


def _put_year_first(text: pd.Series, day_first: bool | None) -> pd.Series:
    """Rewrite 31/12/2024 or 12/31/24 as 2024-12-31."""
    dates = text[text.str.match(_YEAR_LAST)]
    if dates.empty:
        return text
    first, second = (
        dates.str.replace(_YEAR_LAST + ".*", group, regex=True).astype("int64")
        for group in (r"\2", r"\3")
    )
    _refuse(
        dates.str.match(r"\d\d-\d\d-\d\d(?:$|\D)") & (second <= 12).all(),
        f"whose year could come first or last. {_FIX}",
    )
    if day_first is not None:
        month = second if day_first else first
        _refuse(month > 12, f"whose {'day' if day_first else 'month'} does not come first.")
    elif day_first := bool((first > 12).any()):
        example = dates[first > 12].iloc[0]
        _refuse(second > 12, f"which has the month first, but also {example!r}. {_FIX}")
    elif not (second > 12).any():
        _refuse(
            first != second,
            "which is ambiguous: day or month could come first. Write times as 2024-03-31 "
            "14:05:00, or read the file with day_first=True or day_first=False.",
        )
    dates = dates.str.replace(_YEAR_LAST, r"\4-\3-\2\5" if day_first else r"\4-\2-\3\5", regex=True)
    dates = dates.str.replace(r"^([7-9]\d-)", r"19\1", regex=True)
    return text.mask(
        text.index.isin(dates.index), dates.str.replace(r"^(\d\d-)", r"20\1", regex=True)
    )


def _parse_dates(text: pd.Series) -> pd.Series:
    unreadable = f"which is not a date or a number. {_FIX}"
    # The parser would swap an impossible month with the day.
    _refuse(text.str.match(r"\d{4}[./-](?:1[3-9]|[2-9]\d)"), unreadable)
    _refuse(~text.str.contains(_WHOLE_DATE), unreadable)
    # The parser would read GMT+2 the POSIX way, as two hours behind.
    text = text.str.replace(r"(?:UTC|GMT)([+-]\d)$", r"\1:00", regex=True)
    text = text.str.replace(r"(?:UTC|GMT)([+-]\d)", r"\1", regex=True)
    zoned = text.str.contains(_ZONE)
    if zoned.any():
        _refuse(~zoned, "which has no time zone such as UTC or +02:00, though others have one.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("error", FutureWarning)  # pandas 2 drops zones it does not know
        parts, rest = [], text
        # One stated format is far faster than "mixed", which gets only what is left.
        for spelling in "ISO8601", _guess_format(text.iloc[0]), "mixed":
            with suppress(FutureWarning, ValueError, OverflowError, re.error):
                part = pd.to_datetime(rest, format=spelling, errors="coerce", utc=True).dropna()
                parts.append(part.dt.as_unit("us"))
                rest = rest.drop(part.index)
    _refuse(rest.notna(), unreadable)
    times = pd.concat([part for part in parts if len(part)])
    return times if zoned.any() else times.dt.tz_localize(None)


def _guess_format(example: str) -> str:
    with suppress(FutureWarning, ValueError, OverflowError):
        return guess_datetime_format(example) or "ISO8601"
    return "ISO8601"
