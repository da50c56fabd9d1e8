"""The PFA estimator."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils._param_validation import Interval, StrOptions

from sklearn_kt.models._base import KnowledgeTracer
from sklearn_kt.models.pfa._likelihood import NO_EVIDENCE, Evidence, LogLoss
from sklearn_kt.models.pfa._newton import USUAL_ALPHA, estimate_alpha, minimise
from sklearn_kt.models.pfa._recurrence import PFARecurrence
from sklearn_kt.sequences import Batch

_NAMES = pd.Index(["easiness", "success", "failure"])
_USUAL = np.array([[0.4, 0.7, -0.6]])  # with log counts, and one skill a question


class PFAClassifier(KnowledgeTracer):
    """Performance Factors Analysis (Pavlik, Cen and Koedinger 2009).

    The log-odds of a right answer are the sum, over the question's skills, of ``easiness +
    success * s + failure * f``, where ``s`` and ``f`` count the student's earlier right and wrong
    answers on that skill.

    Parameters
    ----------
    counts : {"log", "raw"}
        Use ``log(1 + count)``, which predicts better, or the counts themselves, as the original.
    alpha : float or "auto"
        How strongly each skill is drawn toward the mean of all skills: the inverse variance of a
        normal prior. "auto" estimates it from how much the skills differ.

    Attributes
    ----------
    params_ : DataFrame
        ``easiness``, ``success`` and ``failure`` by skill. An unseen skill gets their means.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(random_state=0))
    >>> params = PFAClassifier().fit(X, y).params_
    >>> bool((params["success"] > params["failure"]).all())
    True
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "counts": [StrOptions({"log", "raw"})],
        "alpha": [Interval(Real, 0, None, closed="neither"), StrOptions({"auto"})],
    }

    def __init__(self, counts: str = "log", *, alpha: float | str = "auto") -> None:
        self.counts = counts
        self.alpha = alpha

    def _fit(self, batch: Batch, y: np.ndarray, weight: np.ndarray, resume: bool) -> None:
        if not resume:
            self.logarithmic_ = self.counts == "log"
        # A start near the usual optimum saves a step.
        usual = _USUAL * self.logarithmic_ * len(batch.questions) / len(batch.questions.skills)
        known = self._recurrence().params if resume else usual
        start = known[np.minimum(np.arange(len(self.skills_)), len(known) - 1)]
        past = Evidence(**self.evidence_) if resume else NO_EVIDENCE
        log_loss = LogLoss(PFARecurrence(start, self.logarithmic_), batch, y, weight, past)
        alpha = np.full(3, USUAL_ALPHA if self.alpha == "auto" else self.alpha, np.float64)
        if self.alpha == "auto":
            start, evidence = minimise(log_loss, start, alpha, tolerance=5.0)
            alpha = estimate_alpha(start, evidence, alpha)
        params, evidence = minimise(log_loss, start, alpha, tolerance=0.01)
        self.params_: pd.DataFrame = pd.DataFrame(params, index=self.skills_, columns=_NAMES)
        self.evidence_: dict[str, np.ndarray] = evidence._asdict()  # for partial_fit

    def _fits_together(self) -> bool:
        pairs, curvature, pull = Evidence(**self.evidence_)
        return (
            self.params_.shape == pull.shape == (len(self.skills_), 3)
            and pairs.shape + curvature.shape == (len(pairs), 2, len(pairs), 3, 3)
            and bool(((pairs >= 0) & (pairs < len(pull))).all())
        )

    def _recurrence(self) -> PFARecurrence:
        params = self.params_.to_numpy()
        table = np.ascontiguousarray(np.vstack([params, params.mean(axis=0)]))
        return PFARecurrence(table, self.logarithmic_)
