"""Learning curves: how the share of right answers grows with practice, in fact and by a model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklearn_kt._compute.ragged import ranges
from sklearn_kt.models.pfa._recurrence import PFARecurrence
from sklearn_kt.sequences import Vocabulary, check_table, check_targets, label_index, make_batch


def learning_curves(model: Any, X: pd.DataFrame, y: ArrayLike) -> pd.DataFrame:
    """Observed and predicted shares of right answers, by skill and by attempt at that skill.

    Parameters
    ----------
    model : fitted classifier
        Any model or Pipeline that has ``predict_proba``.
    X : DataFrame
        Rows of a sequence table. Attempts are counted from their histories, so any rows will do.
        A row with several skills counts for each.
    y : array-like of shape (n_rows,)
        Their outcomes.

    Returns
    -------
    DataFrame
        ``skill``, ``attempt`` (from 1), ``n`` (the number of rows), ``observed`` and ``predicted``,
        sorted by the first two. Late attempts come only from students who went on, often the
        weaker ones, so a curve may fall although every student learns.

    Examples
    --------
    >>> from sklearn_kt import BKTClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(100, 1, 3, prior=0, learn=1, guess=0, slip=0))
    >>> learning_curves(BKTClassifier().fit(X, y), X, y)[["attempt", "n", "observed"]]
       attempt    n  observed
    0        1  100       0.0
    1        2  100       1.0
    2        3  100       1.0
    """
    X, right, _ = check_targets(check_table(X), y, both_classes=False)
    batch, order, vocabulary = make_batch(X, Vocabulary({"skill": []}), learn=True)
    counter = PFARecurrence(np.zeros((1, 3)), logarithmic=False)
    earlier = counter.count(batch, counter.start())[0].sum(axis=1).astype(np.int64)
    starts = batch.questions.skill_starts
    sizes = np.diff(starts)[batch.asked]
    answers = pd.DataFrame(
        {
            "skill": batch.questions.skills[ranges(starts[batch.asked], sizes)],
            "attempt": earlier + 1,
            "observed": np.repeat(right[order], sizes),
            "predicted": np.repeat(model.predict_proba(X)[order, 1], sizes),
        }
    )
    groups = answers.groupby(["skill", "attempt"])
    curves = pd.concat([groups.size().rename("n"), groups.mean()], axis=1).reset_index()
    skills = label_index(vocabulary.skills)[curves["skill"]]
    return curves.assign(skill=pd.Series(skills, dtype=skills.dtype))
