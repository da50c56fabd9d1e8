"""The scan's time windows, and what it puts in place of missing inputs."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_kt.sequences import Batch


def parse_windows(windows: Sequence[Any]) -> dict[str, float]:
    """Each window's name and seconds, shortest first."""
    spans = {}
    for window in windows:
        is_text = isinstance(window, str)
        try:
            span = re.sub(r"(?<=\d)d\b", "D", window) if is_text else window
            seconds = pd.Timedelta(span, "s" if isinstance(window, Real) else None).total_seconds()
        except (TypeError, ValueError, OverflowError):
            seconds = np.nan
        if not seconds > 0 or (is_text and window.strip().isdigit()):  # digits mean nanoseconds
            raise ValueError(
                "windows must be positive spans of time: text with a unit, such as '1h' or '7D', "
                f"or a number of seconds. One is {window!r}."
            )
        spans[seconds] = window if is_text else f"{seconds:.12g}s"
    return {name: seconds for seconds, name in sorted(spans.items())}


def usual_gap(batch: Batch) -> float:
    """The median time from a student's last answer to the query."""
    later = batch.step > 0
    last = (np.repeat(batch.starts[:-1], np.diff(batch.query_starts)) + batch.step - 1)[later]
    gaps = batch.query_numbers["time"][later] - batch.answer_numbers["time"][last]
    gaps = gaps[np.isfinite(gaps)]
    return max(float(np.median(gaps)), 0.0) if len(gaps) else 0.0


def typical_value(values: np.ndarray) -> float:
    """The mean on the scan's log scale, which stands in until a student has a value."""
    values = values[np.isfinite(values)]
    return float(np.copysign(np.log1p(np.abs(values)), values).mean()) if len(values) else 0.0
