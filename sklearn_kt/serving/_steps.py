"""A model or Pipeline, reduced to the parts that run live."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from sklearn_kt.models import Recurrence
from sklearn_kt.sequences import Vocabulary, skill_cell
from sklearn_kt.serving._estimators import fingerprint


@dataclass(frozen=True)
class LiveSteps:
    """Steps that rewrite skills, then one with a recurrence, then any that read its values."""

    rewriters: list[Callable[[Any], Any]]
    vocabulary: Vocabulary
    recurrence: Recurrence
    mastery: Recurrence | None
    readers: list[Any]
    fingerprint: bytes
    skill_sep: str | None

    @classmethod
    def of(cls, model: Any, skill_sep: str | None = None) -> "LiveSteps":
        steps = list(_flatten("", model))
        position = next(
            (n for n, (_, step) in enumerate(steps) if not hasattr(step, "_skill_rewriter")), None
        )
        if position is None or not hasattr(steps[position][1], "_recurrence"):
            _refuse(*steps[position or 0] if steps else ("", model))
        before, (core, *readers) = (
            [s for _, s in part] for part in (steps[:position], steps[position:])
        )
        last = [core, *readers][-1]
        if not hasattr(last, "predict_proba"):
            raise TypeError(
                f"Tracer needs chances, but {type(last).__name__} has no predict_proba. End the "
                "Pipeline with a classifier that has."
            )
        check_is_fitted(core, "vocabulary_")
        check_is_fitted(last)
        return cls(
            [step._skill_rewriter() for step in before],
            core.vocabulary_,
            core._recurrence(),
            core._mastery_recurrence() if hasattr(core, "_mastery_recurrence") else None,
            readers,
            fingerprint([*before, core]),
            skill_sep,
        )

    def rewrite(self, skill: Any) -> Any:
        """A skill or a set of skills as the recurrence knows it."""
        cell = skill_cell(skill, self.skill_sep)
        for rewriter in self.rewriters:
            cell = rewriter(cell)
        return cell

    def chances(self, values: Any) -> np.ndarray:
        """From what a scan yields to the chance of a right answer."""
        if not self.readers:
            return values
        if (names := getattr(self.readers[0], "feature_names_in_", None)) is not None:
            values = pd.DataFrame(values, columns=names)
        for step in self.readers[:-1]:
            values = step.transform(values)
        return self.readers[-1].predict_proba(values)[:, 1]


def snapshot(model: Any) -> Any:
    """A copy that later fits cannot reach, without callbacks, which may hold open files."""
    callbacks = (getattr(step, "callbacks", None) for _, step in _flatten("", model))
    return copy.deepcopy(model, {id(given): None for given in callbacks})


def _flatten(name: str, model: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(model, Pipeline):
        for inner, step in model.steps:
            if step is not None and step != "passthrough":
                yield from _flatten(inner, step)
    else:
        yield name, model


def _refuse(name: str, step: Any) -> None:
    kind = type(step).__name__
    if not isinstance(step, BaseEstimator):
        raise TypeError(f"Tracer takes a fitted model or Pipeline, not {kind}.")
    what = f"The step {name!r} ({kind})" if name else kind
    hint = " Pass its best_estimator_." if hasattr(step, "best_estimator_") else ""
    raise ValueError(
        f"{what} cannot run live, one answer at a time.{hint} Tracer takes a sklearn_kt model, or "
        "HistoryFeatures followed by scikit-learn steps; SkillMerger may come before either."
    )
