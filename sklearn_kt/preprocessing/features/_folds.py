"""Splitting the queries of a batch, for cross-fitting."""

from dataclasses import replace

import numpy as np

from sklearn_kt._compute.ragged import offsets_of
from sklearn_kt.sequences import Batch


def assign_folds(batch: Batch, n_folds: int) -> np.ndarray:
    """Each query's fold: whole students, or stretches of time if students are fewer than folds."""
    lengths, n_queries = np.diff(batch.starts), np.diff(batch.query_starts)
    seat = np.empty(batch.n_sequences, np.int64)
    seat[np.argsort(-lengths, kind="stable")] = np.arange(batch.n_sequences)
    if batch.n_sequences >= n_folds:
        return np.repeat((seat % n_folds).astype(np.int16), n_queries)
    stretch = batch.step.astype(np.int64) * n_folds // np.repeat(lengths + 1, n_queries)
    return ((stretch + np.repeat(seat, n_queries)) % n_folds).astype(np.int16)


def keep_queries(batch: Batch, kept: np.ndarray) -> Batch:
    """The queries that a mask selects, and the sequences that have any of them."""
    query_starts = offsets_of(kept)[batch.query_starts]
    thinned = replace(
        batch,
        query_starts=query_starts,
        step=batch.step[kept],
        asked=batch.asked[kept],
        query_numbers={name: values[kept] for name, values in batch.query_numbers.items()},
    )
    return thinned.select(np.flatnonzero(np.diff(query_starts)))[0]
