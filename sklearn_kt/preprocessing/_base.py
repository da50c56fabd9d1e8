"""What the transformers that rewrite the sequence table share."""

from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from sklearn_kt.sequences import check_table


class TableRewriter(TransformerMixin, BaseEstimator):
    """A transformer from one sequence table to another, with nothing to learn."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Check ``X`` and the parameters."""
        check_table(X)
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing: only a pandas DataFrame can hold the ``history`` column."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
