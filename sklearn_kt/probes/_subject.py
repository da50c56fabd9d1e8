"""A fitted model or Pipeline, taken apart for the probes."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from sklearn_kt.models import KnowledgeTracer, Recurrence, Scan, scan_skills
from sklearn_kt.preprocessing import HistoryFeatures
from sklearn_kt.preprocessing._base import TableRewriter
from sklearn_kt.sequences import (
    Batch,
    Questions,
    Vocabulary,
    check_table,
    label_index,
    make_batch,
    skill_cell,
    skills_in,
)
from sklearn_kt.serving._steps import LiveSteps


class Subject:
    """The steps that rewrite the table, and the model that reads their result."""

    def __init__(self, model: Any) -> None:
        steps = _steps(model)
        self.rewriters = []
        while len(steps) > 1 and isinstance(steps[0], TableRewriter):
            self.rewriters.append(steps.pop(0))
        self.core, *tail = steps
        if not isinstance(self.core, HistoryFeatures if tail else KnowledgeTracer):
            raise TypeError(
                f"Cannot probe {type(self.core).__name__}. Pass a fitted sklearn_kt model, or a "
                "Pipeline in which HistoryFeatures comes before a classifier. SkillMerger and "
                "SpreadShuffler may precede either. Probe the members of an ensemble one by one."
            )
        check_is_fitted(self.core, "vocabulary_")
        if tail and not hasattr(tail[-1], "predict_proba"):
            raise TypeError(f"Cannot probe {type(tail[-1]).__name__}: it has no predict_proba.")
        self.vocabulary: Vocabulary = self.core.vocabulary_
        self.skills = label_index(self.vocabulary.skills)
        self.recurrence: Recurrence = (
            _Classified(LiveSteps.of(make_pipeline(*steps))) if tail else self.core._recurrence()
        )

    def is_network(self, kind: str) -> bool:
        """Whether the model is of the named neural class. It loads no torch for the others."""
        return hasattr(self.core, "net_") and isinstance(
            self.core, getattr(import_module("sklearn_kt"), kind)
        )

    def require(self, kind: str, probe: str) -> None:
        if not self.is_network(kind):
            raise TypeError(
                f"{probe} needs a {kind}, not {type(self.core).__name__}. OracleSimulator and the "
                "functions of sklearn_kt.probes take any model."
            )

    def rewrite(self, X: Any) -> pd.DataFrame:
        """The table as the model gets it."""
        X = check_table(X)
        for step in self.rewriters:
            X = step.transform(X)
        return X

    def batch(self, rewritten: pd.DataFrame) -> tuple[Batch, np.ndarray | slice]:
        """A query for each row, and the order of the rows among the queries."""
        return make_batch(rewritten, self.vocabulary)[:2]

    def rename(self, skill: Any) -> Any:
        """A skill or set in the model's labels, from those or from the labels of the log."""
        cell = skill_cell(skill)
        if cell not in self.vocabulary.codes["skill"]:
            for step in self.rewriters:
                if hasattr(step, "_skill_rewriter"):
                    cell = step._skill_rewriter()(cell)
        return cell

    def cells(self, skills: Any) -> list[Any]:
        """The distinct given skills or sets as the model spells them, by default all its skills."""
        if skills is None:
            return list(self.vocabulary.skills)
        given = skills if pd.api.types.is_list_like(skills) else [skills]
        members = [skills_in(self.rename(skill)) for skill in given]
        codes = iter(self.vocabulary.known_skills([x for cell in members for x in cell]))
        labels = self.vocabulary.skills
        return list(dict.fromkeys(skill_cell([labels[next(codes)] for _ in m]) for m in members))

    def codes(self, skills: Any) -> np.ndarray:
        """The codes of single skills."""
        return self.vocabulary.known_skills(self.cells(skills))

    def questions(self, cells: list[Any]) -> Questions:
        """Questions on these skills, with no item or other label."""
        missing = {name: [None] * len(cells) for name in self.vocabulary.labels}
        return self.vocabulary.encode({**missing, "skill": cells})

    def scan_skills(self, batch: Batch, codes: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Blocks of (queries, skills): the chance of a right answer."""
        codes = self.vocabulary.known_skills() if codes is None else codes
        return scan_skills(self.recurrence, batch, codes)

    def members(self, questions: Questions) -> np.ndarray:
        """(questions, skills): whether the question has that one of the model's skills."""
        mask = np.zeros((len(questions), len(self.skills) + 1), bool)
        rows = np.repeat(np.arange(len(questions)), np.diff(questions.skill_starts))
        mask[rows, np.minimum(questions.skills, len(self.skills))] = True
        return mask[:, :-1]


def _steps(model: Any) -> list[Any]:
    if isinstance(model, FrozenEstimator):
        return _steps(model.estimator)
    if isinstance(model, Pipeline):
        active = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [part for step in active for part in _steps(step)]
    return _steps(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]


@dataclass(frozen=True)
class _Classified:
    """The recurrence of HistoryFeatures, followed by the rest of its Pipeline."""

    steps: LiveSteps
    grain = 25_000

    def start(self) -> np.ndarray:
        return self.steps.recurrence.start()

    def bind(self, questions: Questions) -> Scan:
        describe = self.steps.recurrence.bind(questions)

        def scan(batch: Batch, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, state = describe(batch, state)
            return self.steps.chances(values), state

        return scan
