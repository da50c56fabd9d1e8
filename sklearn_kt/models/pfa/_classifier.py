"""The PFA estimator."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils._param_validation import Interval, StrOptions

from sklearn_kt.models._base import KnowledgeTracer
from sklearn_kt.models.pfa._newton import USUAL_ALPHA, Evidence, LogLoss, estimate_alpha, minimise
from sklearn_kt.models.pfa._recurrence import PFARecurrence
from sklearn_kt.sequences import Batch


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
        known = self._recurrence().params if resume else np.zeros((1, 3))
        start = known[np.minimum(np.arange(len(self.skills_)), len(known) - 1)]
        past = Evidence(self.curvature_, self.pull_) if resume else Evidence.none()
        log_loss = LogLoss(PFARecurrence(start, self.logarithmic_), batch, y, weight, len(start))
        alpha = np.full(3, USUAL_ALPHA if self.alpha == "auto" else self.alpha, np.float64)
        params, evidence = minimise(log_loss, past, start, alpha)
        if self.alpha == "auto":
            alpha = estimate_alpha(params, evidence, alpha)
            params, evidence = minimise(log_loss, past, params, alpha)
        self.params_: pd.DataFrame = pd.DataFrame(
            params, index=self.skills_, columns=["easiness", "success", "failure"]
        )
        self.curvature_: Any = evidence.curvature
        self.pull_: np.ndarray = evidence.pull

    def _recurrence(self) -> PFARecurrence:
        params = self.params_.to_numpy()
        table = np.ascontiguousarray(np.vstack([params, params.mean(axis=0)]))
        return PFARecurrence(table, self.logarithmic_)
