"""Gather what the report says."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from sklearn_kt._catalogue import DEFAULT_MODELS, make_models
from sklearn_kt._output import write_whole
from sklearn_kt.datasets import LogSummary, summarize_log
from sklearn_kt.evaluation import Audit, Comparison, ForwardSplit, StudentKFold, audit, compare
from sklearn_kt.evaluation._compare import BASELINE, name_models
from sklearn_kt.models.bkt import BKTClassifier
from sklearn_kt.probes import learning_curves
from sklearn_kt.report._page import render
from sklearn_kt.report._questions import (
    PROBED,
    Question,
    make_ablations,
    paper_questions,
    which_model,
)
from sklearn_kt.sequences import SkillRows, check_table, check_targets


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """What :func:`make_report` found. Printing it gives the table and the verdicts.

    Attributes
    ----------
    title : str
        The page's heading.
    summary : LogSummary
        What the log holds.
    audit : Audit
        What in it would fool a model.
    comparison : Comparison
        The cross-validated models.
    questions : list of Question
        Which model is best, and then, if there is a DKT, the paper's three questions.
    skills : DataFrame
        By skill, the most practised first: its ``answers``, the share ``right``, and the
        parameters of a BKT fitted on the whole log.
    curves : DataFrame
        That model's learning curves.
    split : str
        How the folds were made, in words.
    share_right : float
        The share of answers that count as right.
    """

    title: str
    summary: LogSummary
    audit: Audit
    comparison: Comparison
    questions: list[Question]
    skills: pd.DataFrame
    curves: pd.DataFrame
    split: str
    share_right: float

    def to_html(self) -> str:
        """The page, which has no script and loads nothing."""
        return render(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, whole or not at all."""
        write_whole(Path(path).expanduser().resolve(), self.to_html().encode(errors="replace"))

    def __repr__(self) -> str:
        verdicts = (f"{q.question} {q.verdict}.\n    {q.sentences[0]}" for q in self.questions)
        return "\n".join([repr(self.comparison), "", *verdicts])


def make_report(
    X: pd.DataFrame,
    y: ArrayLike,
    *,
    models: Mapping[str, Any] | list[Any] | None = None,
    cv: Any = 5,
    title: str = "Knowledge-tracing report",
    summary: LogSummary | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> Report:
    """Audit a log, compare models on it, probe its DKT and describe its skills.

    Parameters
    ----------
    X, y
        From :func:`~sklearn_kt.make_sequences`.
    models : dict or list of estimators, optional
        By default BKT, PFA, DKT, DKVMN and the boosted model. The ``DKTClassifier`` named "DKT" is
        probed, and fitted twice more on each fold: on spread histories, and untrained.
    cv, n_jobs, verbose
        As for :func:`~sklearn_kt.compare`.
    title : str
        The page's heading.
    summary : LogSummary, optional
        From :func:`~sklearn_kt.datasets.summarize_log`, to show how the file was read.
    random_state : int
        Seeds the default models, the resamples and the probes.

    Returns
    -------
    Report

    Examples
    --------
    >>> from sklearn_kt import PFAClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(random_state=0))
    >>> make_report(X, y, models=[PFAClassifier()]).questions[0].verdict
    'PFA'
    """
    X, correct, _ = check_targets(check_table(X), y)
    named = name_models(make_models(DEFAULT_MODELS, random_state) if models is None else models)
    ablations = make_ablations(named[PROBED]) if PROBED in named else {}
    result = compare(
        named | ablations,
        X,
        correct,
        cv=cv,
        return_estimator=True,
        n_jobs=n_jobs,
        random_state=random_state,
        verbose=verbose,
    )
    comparison = result.select([BASELINE, *named])
    bkt = BKTClassifier().fit(X, correct)
    members = SkillRows.of(X["skill"])
    counts = {"answers": members.totals(), "right": members.totals(correct) / members.totals()}
    skills = pd.DataFrame(counts, members.skills).assign(**bkt.params_.drop(columns="forget"))
    skills = skills.sort_values("answers", ascending=False, kind="stable")

    questions = [which_model(comparison)]
    if ablations:
        first = result.positions[result.folds.to_numpy() == 0]
        questions += paper_questions(result, skills, X.iloc[first], correct[first], random_state)
    return Report(
        title,
        summary or summarize_log(X[["student", "skill"]].assign(correct=correct)),
        audit(X, correct),
        comparison,
        questions,
        skills,
        learning_curves(bkt, X, correct),
        _describe(cv),
        float(correct.mean()),
    )


def _describe(cv: Any) -> str:
    if isinstance(cv, ForwardSplit):
        return f"Each fold trains on the earlier answers, by {cv.by}, and tests on the next ones."
    if isinstance(cv, Integral | StudentKFold | None):
        return "Each model is tested on students that it was not fitted on."
    return "Every model has the same folds."
