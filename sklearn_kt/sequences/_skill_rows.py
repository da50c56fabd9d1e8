"""A column of skills and sets of skills, spelled out as one entry for each skill of each row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt.sequences._labels import label_index
from sklearn_kt.sequences._skills import code_skills
from sklearn_kt.sequences._vocabulary import Vocabulary


@dataclass(frozen=True)
class SkillRows:
    """Which rows ask which skill. A row with a set of skills stands once for each."""

    skills: pd.Index
    rows: np.ndarray
    codes: np.ndarray

    @classmethod
    def of(cls, column: pd.Series) -> "SkillRows":
        cells = code_skills(column)
        vocabulary = Vocabulary({"skill": []}).extended({"skill": cells.labels})
        members = vocabulary.encode({"skill": cells.labels})[cells.codes]
        rows = np.repeat(np.arange(len(column)), np.diff(members.skill_starts))
        return cls(label_index(vocabulary.skills), rows, members.skills)

    def totals(self, values: np.ndarray | None = None) -> np.ndarray:
        """Each skill's sum of a value for each row, by default its number of rows."""
        weights = None if values is None else values[self.rows]
        return np.bincount(self.codes, weights, len(self.skills))

    def ordered(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """``rows`` and ``codes``, with the rows in the given order."""
        starts = offsets_of(np.bincount(self.rows))
        sizes = np.diff(starts)[order]
        return np.repeat(order, sizes), self.codes[ranges(starts[order], sizes)]
