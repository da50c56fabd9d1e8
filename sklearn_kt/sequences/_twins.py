"""Signs of repeated answers in logs that lack the columns to prove them."""

import numpy as np
import pandas as pd

from sklearn_kt.sequences._labels import Coded

MIN_AGREEMENT = 0.97
_MAX_CHANCE = 1e-6


def twin_skills(skill: Coded, correct: np.ndarray, follows: np.ndarray) -> pd.DataFrame:
    """Pairs of skills whose neighbouring rows share their outcome too often for two answers.

    ``follows[i]`` says whether row ``i + 1`` may repeat row ``i``. The result has a row for each
    pair: ``skill``, ``next_skill``, ``neighbours`` and ``agreement``, most frequent first.
    """
    rows = np.flatnonzero(follows & (skill.codes[1:] != skill.codes[:-1]))
    n_labels = len(skill.labels)
    pair, keys = pd.factorize(skill.codes[rows].astype(np.int64) * n_labels + skill.codes[rows + 1])
    neighbours = np.bincount(pair)
    agreement = np.bincount(pair, correct[rows] == correct[rows + 1]) / neighbours
    # Easy skills agree by being right, so only the rarer outcome counts as evidence.
    right = np.bincount(pair, correct[rows] == 1)
    rarer = np.minimum(right, neighbours - right)
    twins = np.flatnonzero((agreement >= MIN_AGREEMENT) & (0.5**rarer < _MAX_CHANCE))
    twins = twins[np.argsort(-neighbours[twins], kind="stable")]
    return pd.DataFrame(
        {
            "skill": skill.labels[keys[twins] // n_labels],
            "next_skill": skill.labels[keys[twins] % n_labels],
            "neighbours": neighbours[twins],
            "agreement": agreement[twins],
        }
    )
