import numpy as np
import pandas as pd
import pytest

from sklearn_kt.sequences._outcomes import parse_outcomes


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    "cells",
    [
        ["1", "0", None],
        ["1.0", "0.0", ""],
        ["1,0", "0,0", "NA"],
        ["TRUE", "false", "."],
        [" Yes", "NO ", "n/a"],
        ["Correct", "INCORRECT", "null"],
        ["100%", "0 %", " "],
    ],
)
def test_spellings(cells, dtype):
    np.testing.assert_array_equal(parse_outcomes(pd.Series(cells, dtype=dtype)), [1, 0, np.nan])


@pytest.mark.parametrize("dtype", [object, "boolean", "Int8", "Float32", "bool[pyarrow]", float])
def test_nullable_types(dtype):
    column = pd.Series([True, False, None], dtype="boolean").astype(dtype)
    np.testing.assert_array_equal(parse_outcomes(column), [1, 0, np.nan])


def test_numbers_are_not_judged():
    assert parse_outcomes(pd.Series([0.7, 2, -1])).tolist() == [0.7, 2, -1]
    assert parse_outcomes(pd.Series([0.7, "0.25", True])).tolist() == [0.7, 0.25, 1]


@pytest.mark.parametrize("value", ["maybe", "1_0", "inf", [1]])
def test_other_text_is_refused(value):
    with pytest.raises(ValueError, match=r"'correct' holds .* not an outcome") as error:
        parse_outcomes(pd.Series(["1", value], name="correct"))
    assert str(value) in str(error.value)


def test_unused_categories_do_not_count():
    assert parse_outcomes(pd.Series(["yes", "hint"], dtype="category")[:1]).tolist() == [1]
