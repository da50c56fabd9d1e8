import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearn_kt.sequences._times import parse_times

TIMES = pd.to_datetime(["2024-02-01 09:05", "2024-02-13 15:30", "2023-12-31 00:00"])


@pytest.mark.parametrize("column", [pd.Series([3, 1]), pd.Series([0.5, None]), pd.Series(TIMES)])
def test_numbers_and_datetimes_are_untouched(column):
    assert parse_times(column) is column


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S.0",
        "%Y/%m/%d %H:%M",
        "%Y%m%dT%H%M%S",
        "%d/%m/%Y %H:%M",
        "%d.%m.%Y, %H:%M:%S",
        "%d-%m-%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M %p",
        "%a, %d %b %Y %H:%M:%S",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_spellings(spelling, dtype):
    column = pd.Series([*TIMES.strftime(spelling), None], index=[7, 7, 2, 0], dtype=dtype)
    times = parse_times(column)
    assert times.tolist() == [*TIMES, pd.NaT]
    assert times.index.tolist() == [7, 7, 2, 0]


def test_mixed_spellings_and_objects():
    cells = ["1/2/2024 9:05", "13/02/2024 15:30", datetime.date(2023, 12, 31), "n/a", TIMES[0]]
    assert parse_times(pd.Series(cells)).tolist() == [*TIMES, pd.NaT, TIMES[0]]


@pytest.mark.parametrize(
    "other", ["2024-03-01T12:00+02:00", "1 Mar 2024 05:00 -0500", "2024-03-01 12:00:00 GMT+2"]
)
def test_zones_become_utc(other):
    times = parse_times(pd.Series(["2024-03-01T10:00:00Z", other]))
    assert times.tolist() == [pd.Timestamp("2024-03-01 10:00", tz="UTC")] * 2


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["10", "9"], [10, 9]),
        ([" 10 ", 9.5], [10, 9.5]),
        (["10,5", "9"], [10.5, 9]),
        (["1,565,096", "9,000"], [1565096, 9000]),
        (["1.565.096,5", "9 000"], [1565096.5, 9000]),
    ],
)
def test_numbers_as_text(cells, numbers):
    assert parse_times(pd.Series(cells)).tolist() == numbers


@pytest.mark.parametrize("cells", [[None, None], ["", "NA"], []])
def test_nothing_but_missing(cells):
    assert parse_times(pd.Series(cells, dtype=object)).isna().sum() == len(cells)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "'01/02/2024', which is ambiguous"),
        (["13/02/2024", "02/13/2024"], "'02/13/2024', which has the month first"),
        (["24-02-28", "24-03-01"], "year could come first or last"),
        (["2024-01-01", "soon"], "'soon', which is not a date"),
        (["2024-01-01", "now"], "'now', which is not a date"),
        (["2024-01-01", "2024-13-01"], "'2024-13-01', which is not a date"),
        (["2024-01-01", "2024-02-30"], "'2024-02-30', which is not a date"),
        (["10:30", "11:00"], "'10:30', which is not a date"),
        (["1", "2", "x"], "'x', which is not a number"),
        (["1,500", "2"], "decimals or thousands"),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "no time zone"),
    ],
)
def test_unclear_times_are_refused(cells, message):
    with pytest.raises(ValueError, match=message):
        parse_times(pd.Series(cells, name="time"))


@given(st.lists(st.text("0123456789/-.:, TZ+Mar", max_size=22), max_size=4))
def test_any_text_is_parsed_or_refused(cells):
    try:
        times = parse_times(pd.Series(cells, dtype=object, name="time"))
    except ValueError as error:
        times = str(error)
    assert times.startswith("Column 'time'") if isinstance(times, str) else len(times) == len(cells)
