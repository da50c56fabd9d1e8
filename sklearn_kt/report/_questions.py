"""The report's verdicts: figures turned into plain sentences."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from sklearn_kt.evaluation import Comparison
from sklearn_kt.evaluation._compare import BASELINE
from sklearn_kt.preprocessing import SpreadShuffler
from sklearn_kt.probes import (
    HeatmapDisplay,
    PairsDisplay,
    order_sensitivity,
    skill_influence,
    update_diagnostics,
)

PROBED, SPREAD, UNTRAINED = "DKT", "DKT, spread", "DKT, untrained"

_ABILITY = "Does DKT trace skills, or just ability?"
_ORDER = "Does the order of skills matter?"
_TRAINING = "Does training the recurrence help?"
_UNKNOWN = "Cannot tell"
# Resampling the students does not show the luck of training, nor that of picking the best model.
_SMALLEST_GAP, _CAUTION = 0.003, 1.5
_PROBED_SKILLS, _PRACTICE = 12, 5


class Chart(NamedTuple):
    """A caption, and a function that draws on the axes given as ``ax``."""

    caption: str
    draw: Callable[..., Any]
    height: float = 3.8


@dataclass(frozen=True)
class Question:
    """One question that the report answers.

    Attributes
    ----------
    question, verdict : str
        The question, and its answer in a few words.
    sentences : list of str
        The evidence, the chief piece first.
    charts : list
        What the page draws beside it.
    """

    question: str
    verdict: str
    sentences: Sequence[str]
    charts: Sequence[Chart] = ()


class _Gap(NamedTuple):
    """One model's AUC minus another's."""

    size: float
    margin: float

    @classmethod
    def of(cls, result: Comparison, model: str, other: str) -> "_Gap":
        size, _, high = result.differences(reference=other).loc[model]
        return cls(size, high - size)

    @property
    def is_clear(self) -> bool:
        return abs(self.size) > _CAUTION * self.margin and abs(self.size) >= _SMALLEST_GAP

    @property
    def is_gain(self) -> bool:
        return self.is_clear and self.size > 0

    @property
    def is_loss(self) -> bool:
        return self.is_clear and self.size < 0

    @property
    def is_vague(self) -> bool:
        """Whether the interval allows no difference, and also a large one."""
        return not (self.is_clear or abs(self.size) + self.margin < 0.02)

    def __str__(self) -> str:
        return f"{self.size:+.3f}\N{NO-BREAK SPACE}±{self.margin:.3f}"


def make_ablations(dkt: Any) -> dict[str, Any]:
    """The paper's two variants of a DKT."""
    return {
        SPREAD: make_pipeline(SpreadShuffler(), clone(dkt)),
        UNTRAINED: clone(dkt).set_params(train_recurrent=False),
    }


def which_model(result: Comparison) -> Question:
    """Name the best model, and those that cannot be told from it."""
    auc = result.scores["auc"].drop(BASELINE).fillna(0).sort_values(ascending=False, kind="stable")
    best, *others = auc.index
    question, lead = "Which model predicts best?", _Gap.of(result, best, BASELINE)
    if np.isnan(lead.size):
        return Question(question, _UNKNOWN, ["No fold has both right and wrong answers to rank."])
    if not lead.is_gain:
        sentence = f"Even {best} does not clearly beat each skill's average (AUC {lead})."
        return Question(question, "None stands out", [sentence])
    base = result.scores.loc[BASELINE, "auc"]
    sentences = [f"{best} has an AUC of {auc[best]:.3f}, against {base:.3f} for skill averages."]
    tied = [name for name in others if not _Gap.of(result, best, name).is_gain]
    if tied:
        sentences.append(f"It is not clearly ahead of {' or '.join(tied)}.")
    elif others:
        sentences.append(
            f"It is clearly ahead of {others[0]} ({_Gap.of(result, best, others[0])})."
        )
    return Question(question, f"{best}, narrowly" if tied else best, sentences)


def paper_questions(
    result: Comparison, skills: pd.DataFrame, X: pd.DataFrame, y: np.ndarray, seed: int
) -> list[Question]:
    """The paper's three questions. ``X, y`` are the rows that the first fold tested."""
    gain = _Gap.of(result, PROBED, BASELINE)
    if not gain.is_gain:
        why = "DKT does not clearly beat each skill's average here, so there is nothing to explain."
        return [Question(text, _UNKNOWN, [why]) for text in (_ABILITY, _ORDER, _TRAINING)]
    if len(skills) == 1:
        alone = [
            Question(text, _UNKNOWN, ["The log has only one skill."]) for text in (_ABILITY, _ORDER)
        ]
        return [*alone, _training(result)]
    fits = (result.estimators or {})[PROBED]
    return [
        _ability(fits, skills.index, X, y, seed),
        _order(result, fits[0], X, y, seed),
        _training(result),
    ]


def _ability(
    fits: list[Any], skills: pd.Index, X: pd.DataFrame, y: np.ndarray, seed: int
) -> Question:
    known = [set(fit.skills_) for fit in fits]
    chosen = [skill for skill in skills if all(skill in each for each in known)][:_PROBED_SKILLS]
    if len(chosen) < 2:
        return Question(_ABILITY, _UNKNOWN, ["Fewer than two skills occur in every fold."])
    # Right against wrong answers, so that the mere passing of time cancels.
    effects = []
    for fit in fits:
        right, wrong = (
            skill_influence(fit, chosen, n_steps=_PRACTICE, correct=correct).matrix
            for correct in (True, False)
        )
        effects.append((right - wrong).iloc[:, fit.vocabulary_.known_skills(chosen)])
    effect = sum(effects[1:], effects[0]) / len(effects)
    practised = np.eye(len(chosen), dtype=bool)
    own, others = (effect.to_numpy()[cells].mean() for cells in (practised, ~practised))
    if own < 0.02:
        return Question(_ABILITY, _UNKNOWN, ["Answers hardly move DKT's predictions."])
    spillover = others / own
    verdict = (
        "Mostly skills" if spillover < 0.25 else "Both" if spillover < 0.65 else "Mostly ability"
    )
    against = update_diagnostics(fits[0], X, y, max_rows=2_000, random_state=seed).wrong_way
    sentences = [
        f"Answers on one skill move the others {max(spillover, 0):.0%} as far as that skill.",
        f"After {_PRACTICE} right answers in place of {_PRACTICE} wrong ones, DKT's prediction "
        f"is {100 * own:.0f} points higher for the skill practised, and {abs(100 * others):.0f} "
        f"{'lower' if others < 0 else 'higher'} for the others. A model that keeps skills apart, "
        "such as BKT, would leave them alone; one that knows only ability would move all alike.",
        f"In this log, {against.loc['either', 'answered skill']:.0%} of answers move their own "
        "skill's prediction the wrong way: down after a right answer, or up after a wrong one.",
    ]
    caption = (
        f"The effect of answers on one skill (row) on each skill (column), for the {len(chosen)} "
        "most practised, averaged over the folds. A model of separate skills shows a bare diagonal."
    )
    heatmap = HeatmapDisplay(effect, label="change in chance")
    return Question(_ABILITY, verdict, sentences, [Chart(caption, heatmap.plot, 4.2)])


def _order(result: Comparison, fit: Any, X: pd.DataFrame, y: np.ndarray, seed: int) -> Question:
    gap, auc = _Gap.of(result, SPREAD, PROBED), result.scores["auc"]
    moved = order_sensitivity(fit, X, y, max_rows=1_000, random_state=seed)
    verdict = "Yes" if gap.size <= -0.01 else "A little"
    if gap.is_vague:
        verdict = _UNKNOWN
    elif not gap.is_loss:
        verdict = "Hardly" if moved.mean_change < 0.02 else "Not to accuracy"
    sentences = [
        f"With skills interleaved, DKT's AUC goes from {auc[PROBED]:.3f} to {auc[SPREAD]:.3f}.",
        "For this, each student's answers are dealt out skill by skill in turn, keeping the order "
        "within every skill, and DKT is fitted again. BKT and PFA are blind to the change; a "
        f"model that leans on the latest answers loses by it. The difference is {gap}.",
        f"Reordering the very same earlier answers moves a prediction of the fitted DKT by "
        f"{100 * moved.mean_change:.1f} points on average.",
    ]
    if gap.is_gain:
        sentences.insert(
            2, "The rise is no real gain: interleaving moves later answers into a history."
        )
    caption = "DKT's predictions for test answers, with their histories as they were and reordered."
    pairs = PairsDisplay(moved.predictions[["original", "reordered"]], label="chance")
    return Question(_ORDER, verdict, sentences, [Chart(caption, pairs.plot)])


def _training(result: Comparison) -> Question:
    gap, auc = _Gap.of(result, PROBED, UNTRAINED), result.scores["auc"]
    kept = max(0, (auc[UNTRAINED] - auc[BASELINE]) / (auc[PROBED] - auc[BASELINE]))
    verdict = "Yes" if kept < 0.75 else "A little"
    if not gap.is_gain:
        verdict = _UNKNOWN if gap.is_vague else "No"
    sentences = [
        f"A random LSTM scores {auc[UNTRAINED]:.3f}, and the trained one {auc[PROBED]:.3f}.",
        "The untrained network is the same DKT with only its output layer fitted. It keeps "
        f"{kept:.0%} of DKT's lead over skill averages; training changes the AUC by {gap}. The "
        "more it keeps, the more DKT owes to a fading trace of recent answers, and the less to "
        "anything that it has learnt about learning.",
    ]
    variants = result.select([BASELINE, PROBED, SPREAD, UNTRAINED])
    chart = Chart("DKT and its two ablations, on the same folds.", variants.plot, 2.8)
    return Question(_TRAINING, verdict, sentences, [chart])
