"""The view of a log that the checks of an audit share."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from sklearn_kt._compute.ragged import run_offsets, stable_order
from sklearn_kt.sequences import Coded, SkillRows, code_column, code_skills


class Answers:
    """The rows of a sequence table, student by student and in order."""

    def __init__(self, X: pd.DataFrame, correct: np.ndarray) -> None:
        history = X["history"].array
        order = stable_order(
            history.log.starts[history.sequences] + history.sequences + history.lengths
        )
        self.rows, self.correct = X.iloc[order].drop(columns="history"), correct[order]
        self.student, step = history.sequences[order], history.lengths[order]
        self.starts = run_offsets(self.student)
        #: Whether each row but the first has the row before as the last answer of its history.
        self.follows = (np.diff(self.student) == 0) & (np.diff(step) == 1)
        self.skill = code_skills(self.rows["skill"])
        self.question = self.skill.codes.astype(np.int64)
        if "item" in X:
            items = Coded.of(self.rows["item"])
            self.question = pd.factorize(self.question * len(items.labels) + items.codes)[0]
        timed = "time" in X and X["time"].nunique() > 1
        self.time = np.asarray(code_column("time", self.rows["time"])) if timed else None

        members = SkillRows.of(self.rows["skill"])
        counts = {"answers": members.totals(), "right": members.totals(self.correct)}
        self.skills = pd.DataFrame(counts, members.skills, dtype=np.int64)
        counts = {"answers": np.diff(self.starts), "right": self.by_student(self.correct)}
        labels = self.rows.get("student", pd.Series(self.student)).iloc[self.starts[:-1]]
        self.students = pd.DataFrame(counts, pd.Index(labels, name="student"), dtype=np.int64)

    def by_student(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts[:-1], dtype=np.float64)

    def log_orders(self) -> np.ndarray:
        """The logarithm of the number of orders in which each student's outcomes could stand."""
        return log_orders(*self.students.to_numpy().T)

    @cached_property
    def practice(self) -> tuple[np.ndarray, np.ndarray]:
        """The outcomes by student and then skill, and where each such run begins."""
        key = self.student.astype(np.int64) * len(self.skill.labels) + self.skill.codes
        order = stable_order(key)
        return self.correct[order], run_offsets(key[order])

    def count(self, n: Any) -> str:
        return f"{plural(n, 'answer')} ({_percent(n / len(self.correct))})"


def log_orders(size: np.ndarray, right: np.ndarray) -> np.ndarray:
    return gammaln(size + 1) - gammaln(right + 1) - gammaln(size - right + 1)


def plural(n: Any, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _percent(share: float) -> str:
    return "under 1%" if share < 0.01 else f"{share:.0%}"
