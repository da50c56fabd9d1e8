"""Indexes that keep skills as they are, be they tuples or missing."""

import numpy as np
import pandas as pd

OUTCOMES = pd.Index(["wrong", "right"], name="outcome")


def product(first: pd.Index, second: pd.Index) -> pd.MultiIndex:
    """Every pair, with neither level sorted or parsed."""
    codes = np.indices((len(first), len(second))).reshape(2, -1)
    return pd.MultiIndex([first, second], list(codes), names=[first.name, second.name])
