"""Other knowledge tracers as inputs, each heard only on students that it was not fitted on."""

from copy import copy

import numpy as np

from sklearn_kt.models._base import KnowledgeTracer
from sklearn_kt.models._recurrence import scan_batch
from sklearn_kt.models.boosted._recurrence import log_odds_of
from sklearn_kt.preprocessing.features import assign_folds, keep_queries
from sklearn_kt.sequences import Batch, Vocabulary

Array = np.ndarray

N_FOLDS = 4


def cross_fit(
    models: list[KnowledgeTracer], vocabulary: Vocabulary, batch: Batch, y: Array, weight: Array
) -> tuple[list[KnowledgeTracer], Array]:
    """The models fitted anew or further, and each query's log-odds from outside its fold.

    There is a model for each fold, and their mean serves new students; or there is one, which
    is fitted for each fold and last on everything.
    """

    def fitted(model: KnowledgeTracer, rows: Array) -> KnowledgeTracer:
        if not 0 < y[rows].sum() < rows.sum():  # a handful of rows leaves nothing to hold out
            rows = np.ones_like(rows)
        resume = hasattr(model, "vocabulary_")
        part = keep_queries(batch, rows)
        return copy(model)._fit_batch(vocabulary, part, y[rows], weight[rows], resume)

    folds, log_odds = assign_folds(batch, N_FOLDS), np.empty(len(y))
    members = []
    for fold in range(N_FOLDS):
        held = folds == fold
        members.append(fitted(models[fold % len(models)], ~held))
        if held.any():
            chances = scan_batch(members[-1]._recurrence(), keep_queries(batch, held))
            log_odds[held] = log_odds_of(chances, -np.inf, np.inf)
    if len(models) == 1:
        members = [fitted(models[0], np.ones(len(y), bool))]
    return members, log_odds
