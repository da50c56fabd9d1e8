"""The model to beat."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from sklearn_kt.sequences import SkillRows


class SkillAverage(ClassifierMixin, BaseEstimator):
    """Predict each skill's share of right answers, and know nothing of the student."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        members, correct = SkillRows.of(X["skill"]), np.asarray(y, np.float64)
        self.classes_ = np.array([0, 1])
        self.overall_ = correct.mean()
        # Two average answers more keep a rare skill away from 0 and 1.
        shares = (members.totals(correct) + 2 * self.overall_) / (members.totals() + 2)
        self.shares_ = dict(zip(members.skills, shares, strict=True))
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        members = SkillRows.of(X["skill"])
        shares = np.array([self.shares_.get(skill, self.overall_) for skill in members.skills])
        chance = np.bincount(members.rows, shares[members.codes]) / np.bincount(members.rows)
        return np.column_stack([1 - chance, chance])
