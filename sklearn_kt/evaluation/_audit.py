"""What in a log would fool a model, or whoever reads its score."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklearn_kt.evaluation._checks import CHECKS, Answers
from sklearn_kt.sequences import check_table, check_targets


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """What :func:`~sklearn_kt.audit` found. Printing it lists the findings.

    Attributes
    ----------
    findings : DataFrame
        By check, for those that found something: the ``severity``, the number of ``answers``
        concerned, and a ``message``. A "leak" inflates scores, a "warning" may distort them, and a
        "note" limits what can be learnt.
    details : dict of DataFrame
        For each finding, the skills, students or rows concerned.
    passed : tuple of str
        The checks that found nothing.
    """

    findings: pd.DataFrame
    details: dict[str, pd.DataFrame]
    passed: tuple[str, ...]

    @property
    def leaks(self) -> list[str]:
        """The checks that found a leak."""
        return self.findings.index[self.findings["severity"] == "leak"].tolist()

    def __repr__(self) -> str:
        lines = [
            textwrap.fill(f"{row.severity} ({check}): {row.message}", 96, subsequent_indent="    ")
            for check, row in self.findings.iterrows()
        ]
        return "\n".join([*lines, f"{len(self.passed)} of {len(CHECKS)} checks found nothing."])


def audit(X: pd.DataFrame, y: ArrayLike) -> Audit:
    """Look for leaks, doubtful order and thin data, without fitting a model.

    Parameters
    ----------
    X, y
        From :func:`~sklearn_kt.make_sequences`. Rows without an outcome are passed over.

    Returns
    -------
    Audit

    Examples
    --------
    Each answer written twice, under two skills:

    >>> from sklearn_kt import make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> log = make_students(random_state=0)
    >>> audit(*make_sequences(log)).leaks
    []
    >>> log = pd.concat([log, log.assign(skill=log["skill"] + 10)]).sort_index(kind="stable")
    >>> audit(*make_sequences(log)).leaks
    ['twin_skills']
    """
    X = check_table(X)
    if np.shape(y) == (len(X),) and (answered := pd.notna(np.asarray(y))).any():
        X, y = X[answered], np.asarray(y)[answered]
    X, correct, _ = check_targets(X, y, both_classes=False)
    answers = Answers(X, correct)
    found, details = {}, {}
    for name, (severity, check) in CHECKS.items():
        if finding := check(answers):
            found[name] = severity, int(finding.answers), finding.message
            details[name] = finding.details
    findings = pd.DataFrame(
        list(found.values()), pd.Index(found, name="check"), ["severity", "answers", "message"]
    )
    return Audit(findings, details, tuple(name for name in CHECKS if name not in found))
