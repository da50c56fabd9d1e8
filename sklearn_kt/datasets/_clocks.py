"""Numbers in a file's time column that stand for dates."""

import pandas as pd

from sklearn_kt.sequences import parse_times

_DIGITS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_FIRST_YEAR, _LAST_YEAR = 1970, 2100


def as_dates(times: pd.Series, seconds: bool, dates: bool, day_first: bool | None) -> pd.Series:
    """Make datetimes of numbers that would otherwise be taken for seconds.

    ``seconds`` says that they count from 1970, and ``dates`` that the header promises dates.
    """
    if times.dtype.kind not in "iuf":
        return times
    if seconds:
        return pd.to_datetime(times, unit="s")
    earliest, latest = times.min(), times.max()
    # A spreadsheet's count of days. Without a promise it must be of 2009 to 2036, with hours.
    recent = earliest > 40_000 and latest < 50_000 and (times % 1 > 0).any()
    if recent or (dates and earliest > 30_000 and latest < 80_000):
        return pd.to_datetime(times, unit="D", origin="1899-12-30").dt.round("ms")
    for unit, per_second in ("ms", 1e3), ("us", 1e6), ("ns", 1e9):
        if earliest / per_second > 6e8 and latest / per_second < 5e9:  # 1989 to 2128
            return pd.to_datetime(times, unit=unit)
    for length, spelling in _DIGITS.items():
        year = 10 ** (length - 4)
        if earliest >= _FIRST_YEAR * year and latest < _LAST_YEAR * year:
            parsed = pd.to_datetime(_digits(times), format=spelling, errors="coerce")
            if parsed.count() == times.count():
                return parsed
    in_range = dates and earliest > 1_010_000 and latest < 31_130_000
    if in_range and (times.dropna() % 10_000).between(_FIRST_YEAR, _LAST_YEAR).all():
        text = _digits(times).str.replace(r"^(\d\d?)(\d\d)(\d{4})$", r"\1/\2/\3", regex=True)
        return parse_times(text, day_first)
    return times


def look_like_digits(times: pd.Series) -> bool:
    """Whether numbers that ``as_dates`` left are mostly of the size of 010825 or 20250108."""
    return times.dtype.kind in "iuf" and 10_100 < times.median() < 31_130_000


def _digits(numbers: pd.Series) -> pd.Series:
    return numbers.where(numbers % 1 == 0).astype("Int64").astype("string[pyarrow]")
