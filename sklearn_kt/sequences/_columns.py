"""Finding the columns of a log."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import pandas as pd

_RESERVED = ("student", "skill", "correct", "history", "item", "time", "response")
_MUST_COPY = pd.__version__.startswith("2.")  # later versions copy on write


def select_columns(
    log: Any,
    required: Mapping[str, str],
    optional: Mapping[str, str | None],
    features: Sequence[str],
) -> pd.DataFrame:
    """The log's columns under the names of their roles, in the sequence table's order."""
    if not isinstance(log, pd.DataFrame) and not hasattr(log, "get_columns"):
        raise TypeError(
            f"The log must be a pandas or polars DataFrame, not {type(log).__name__}. "
            "sklearn_kt.datasets.read_log(path) reads one from a file."
        )
    if log.shape[0] == 0:
        raise ValueError("The log is empty. It needs one row for each answer.")
    present = list(log.columns)
    features = [features] if isinstance(features, str) else list(features)
    names = dict(required)
    for role, name in optional.items():
        # Under its default name a column may be absent, or be in use for another role.
        if name is None or name is False:
            continue
        if name != role or name in set(present) - set(required.values()):
            names[role] = name
    for feature in features:
        if feature in _RESERVED or feature == required["correct"]:
            raise ValueError(
                f"features cannot include {feature!r}: the outcome stays out of X, and the names "
                f"{', '.join(_RESERVED)} are taken. Leave it out or rename it."
            )
        names[feature] = feature
    if "response" in names:
        names["response"] = names.pop("response")

    for role, name in names.items():
        if name == names["correct"] and role != "correct":
            raise ValueError(f"{role}={name!r} names the outcomes, which must stay out of X.")
        if present.count(name) > 1:
            raise ValueError(f"The log has several columns named {name!r}. Keep one of them.")
        if name not in present:
            argument = "features" if role in features else role
            lower = {str(column).lower(): column for column in present}
            close = get_close_matches(str(name).lower(), lower, n=1)
            example = repr(lower[close[0]]) if close else "..."
            raise ValueError(
                f"The log has no column {name!r}; its columns are {present[:30]}. "
                f"Name the right one with {argument}={example}."
            )
    if not isinstance(log, pd.DataFrame):
        log = {name: _from_polars(log[name]) for name in names.values()}
    return pd.DataFrame({role: log[name] for role, name in names.items()}, copy=_MUST_COPY)


def _from_polars(column: Any) -> pd.Series:
    # With a gap among them, integers would become floats, and long ids would run together.
    has_gaps = column.dtype.is_integer() and column.null_count() > 0
    return column.to_pandas(use_pyarrow_extension_array=has_gaps)
