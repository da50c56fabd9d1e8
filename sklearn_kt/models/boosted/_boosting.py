"""Growing trees that correct given log-odds.

scikit-learn's boosters cannot start from an offset. But near given log-odds, the log-loss is a
weighted squared error, so each round fits a regressor to that and then moves the log-odds.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor

from sklearn_kt._compute.threads import progress_bar, run_parallel
from sklearn_kt.models.boosted._forest import Forest

Array = np.ndarray

_N_BINS = 128
_BINNING_ROWS = 100_000
_ROUND = 50
_PATIENCE = 25
_LEAST_GAIN = 3.0  # in nats; the best of many noisy losses gains about this by chance


class Rows(NamedTuple):
    """Features, the log-odds so far, targets and weights."""

    values: Array
    log_odds: Array
    y: Array
    weight: Array


def log_loss(log_odds: Array, y: Array, weight: Array) -> float:
    """The weighted sum of the rows' losses."""
    return float((weight * (np.logaddexp(0, log_odds) - y * log_odds)).sum())


def boost(train: Rows, held: Rows, max_trees: int, depth: int, **settings: Any) -> Forest:
    """As many trees as lower the loss on the ``held`` rows, which may be none."""
    edges = run_parallel(_bin_edges, list(train.values[:: 1 + len(train.y) // _BINNING_ROWS].T))
    bins = np.empty(train.values.shape, np.uint8, order="F")
    for column, column_edges in enumerate(edges):
        bins[:, column] = np.searchsorted(column_edges, train.values[:, column])

    log_odds, held_log_odds = train.log_odds.copy(), held.log_odds.copy()
    losses = [log_loss(held_log_odds, held.y, held.weight)]
    forests, grown = [Forest.blank(0, depth)], 0
    with progress_bar("Boosting", max_trees) as bar:
        while grown < max_trees and grown - np.argmin(losses) < _PATIENCE:
            chance = expit(log_odds)
            curvature = np.maximum(chance * (1 - chance), 1e-4)
            booster = HistGradientBoostingRegressor(
                max_iter=min(_ROUND, max_trees - grown),
                max_depth=depth,
                max_bins=_N_BINS,
                early_stopping=False,
                **settings,
            ).fit(bins, (train.y - chance) / curvature, train.weight * curvature)
            forest = Forest.of(booster, edges, depth)
            log_odds += forest.predict(train.values)
            for tree in range(forest.n_trees):
                held_log_odds += forest.trees(tree, tree + 1).predict(held.values)
                losses.append(log_loss(held_log_odds, held.y, held.weight))
            forests.append(forest)
            grown += forest.n_trees
            bar.update(forest.n_trees)
    helped = losses[0] - min(losses) > _LEAST_GAIN
    return Forest.join(forests).trees(0, int(np.argmin(losses)) if helped else 0)


def _bin_edges(column: Array) -> Array:
    """Edges near the quantiles, each halfway between two values, where rounding moves no row."""
    distinct, counts = np.unique(column, return_counts=True)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > _N_BINS:
        quantiles = np.arange(1, _N_BINS) * len(column) / _N_BINS
        below = np.unique(np.minimum(np.searchsorted(np.cumsum(counts), quantiles), below[-1]))
    return (distinct[below] + distinct[below + 1]) / 2
