"""Made-up students who practise one skill, always rightly or always wrongly."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn.utils import check_scalar

from sklearn_kt.probes._activation import activations
from sklearn_kt.probes._batches import practice
from sklearn_kt.probes._displays import CurvesDisplay, EmbeddingDisplay, HeatmapDisplay
from sklearn_kt.probes._embedding import embed
from sklearn_kt.probes._labels import OUTCOMES, product
from sklearn_kt.probes._subject import Subject
from sklearn_kt.sequences import Batch, label_index

Array = np.ndarray

_MAX_VALUES = 2**28


@dataclass(frozen=True, eq=False, repr=False)
class SkillInfluence:
    """How practice on each skill moves the prediction for every skill.

    Attributes
    ----------
    matrix : DataFrame
        The change in the chance of a right answer: practised skills by predicted skills.
    practised : ndarray of bool
        The cells of ``matrix`` that belong to the row's own skills.
    """

    matrix: pd.DataFrame
    practised: Array

    @property
    def spillover(self) -> float:
        """The mean change on other skills over the mean change on the practised one.

        It is 0 where skills are traced apart, and 1 where only one ability is. It is NaN if
        there is no other skill, or if the practised ones do not move.
        """
        changes = self.matrix.to_numpy(np.float64)
        own, others = changes[self.practised].mean(), changes[~self.practised]
        return float(others.mean() / own) if own and others.size else np.nan

    def strongest(self, n: int = 10) -> pd.DataFrame:
        """The ``n`` largest changes, up or down, that one skill makes to another."""
        changes = self.matrix.to_numpy()
        rows, columns = np.nonzero(~self.practised)
        top = np.argsort(-np.abs(changes[rows, columns]), kind="stable")[:n]
        rows, columns = rows[top], columns[top]
        names = {"practised": self.matrix.index[rows], "predicted": self.matrix.columns[columns]}
        return pd.DataFrame({**names, "change": changes[rows, columns]})

    def plot(self, ax: Any = None) -> HeatmapDisplay:
        """Draw the matrix."""
        title = f"Influence of skills on each other: spillover {self.spillover:.2f}"
        return HeatmapDisplay(self.matrix, title=title, label="change in chance").plot(ax)


@dataclass(frozen=True, eq=False, repr=False)
class OracleRun:
    """What a model makes of students who each practise one skill.

    Attributes
    ----------
    predictions : DataFrame
        The chance of a right answer on every skill. Rows are by (skill practised, step), and step
        0 is before any practice.
    states : DataFrame
        For the same rows, a DKT's activation vector, or any other model's ``predictions``.
    correct : bool
        Whether the answers were right.
    influence : SkillInfluence
        The change in the predictions from step 0 to the last.
    """

    predictions: pd.DataFrame
    states: pd.DataFrame
    correct: bool
    influence: SkillInfluence

    @property
    def spillover(self) -> float:
        """The mean change on other skills over that on the practised one, by the last step."""
        return self.influence.spillover

    @property
    def _skills(self) -> pd.Index:
        return self.influence.matrix.index

    def _by_run(self, table: pd.DataFrame) -> Array:
        """-> (runs, steps, columns)"""
        return table.to_numpy().reshape(len(self._skills), -1, table.shape[1])

    def within(self, part: str) -> Self:
        """The same run with other ``states``: the ``"predictions"``, or a part such as ``"h"``.

        An LSTM's cell ``C`` can grow without bound, and then rules the whole vector's distances.
        """
        parts = [] if self.states.columns.nlevels == 1 else list(self.states.columns.unique("part"))
        if part not in (choices := ["predictions", *parts]):
            raise ValueError(f"part must be one of {choices}, not {part!r}.")
        return replace(self, states=self.states[part] if part in parts else self.predictions)

    def after(self, n_steps: int | None = None) -> pd.DataFrame:
        """The predictions after ``n_steps``, by default all: practised by predicted skills."""
        chances = self._by_run(self.predictions)
        last = chances.shape[1] - 1
        step = last if n_steps is None else n_steps
        check_scalar(step, "n_steps", Integral, min_val=0, max_val=last)
        return pd.DataFrame(chances[:, step], self._skills, self.influence.matrix.columns)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """By step, the mean prediction for the ``practised skill`` and for the ``other skills``."""
        chances, own = self._by_run(self.predictions), self.influence.practised
        masks = {"practised skill": own, "other skills": ~own}
        means = {
            name: np.einsum("rsk,rk->s", chances, mask, dtype=np.float64) / (mask.sum() or np.nan)
            for name, mask in masks.items()
        }
        return pd.DataFrame(means).rename_axis("step")

    @cached_property
    def step_distances(self) -> pd.DataFrame:
        """How far each step moves each run's state, from the second step on."""
        moves = [
            np.linalg.norm(np.diff(run[1:], axis=0), axis=1) for run in self._by_run(self.states)
        ]
        steps = pd.RangeIndex(2, 2 + len(moves[0]), name="step")
        return pd.DataFrame(np.transpose(moves), steps, self._skills)

    @cached_property
    def skill_distances(self) -> pd.Series:
        """By step, the mean distance between the states of two runs. NaN for a single run."""
        steps = self._by_run(self.states).swapaxes(0, 1)[1:]
        means = [pdist(states).mean() if len(states) > 1 else np.nan for states in steps]
        return pd.Series(
            means, pd.RangeIndex(1, 1 + len(means), name="step"), name="between skills"
        )

    @property
    def separation(self) -> float:
        """The distance between runs after the last step over that after the first.

        It is 0 if practice on any skill leads to one state, and above 1 if the runs draw apart.
        """
        first, last = self.skill_distances.iloc[[0, -1]]
        return float(last / first) if first else np.nan

    def embedding(self, random_state: int = 0) -> pd.DataFrame:
        """The t-SNE of the states, from step 1 on."""
        return embed(self.states[self.states.index.get_level_values("step") > 0], random_state)

    def plot(
        self,
        kind: Literal["trajectories", "distances", "predictions", "curves"] = "trajectories",
        ax: Any = None,
        *,
        n_steps: int | None = None,
        random_state: int = 0,
    ) -> EmbeddingDisplay | CurvesDisplay:
        """Draw the run.

        Parameters
        ----------
        kind : {"trajectories", "distances", "predictions", "curves"}
            The paper's Figure 4, 5 or 6, or :attr:`curves`.
        ax : Axes, optional
            Where to draw.
        n_steps : int, optional
            The step whose predictions to draw, by default the last.
        random_state : int
            The seed of t-SNE.
        """
        answers, chance = f"{OUTCOMES[int(self.correct)]} answers", "chance of a right answer"
        n_all = len(self.curves) - 1
        if kind == "trajectories":
            title = f"States over {n_all} {answers} on one skill"
            return EmbeddingDisplay(self.embedding(random_state), title=title).plot(ax)
        if kind == "distances":
            title = f"Distance from the last step, and between skills: {answers}"
            display = CurvesDisplay(self.step_distances, title=title, label="Euclidean distance")
            display.summary, display.limits, display.log = self.skill_distances, (0, None), True
        elif kind == "predictions":
            title = f"After {n_all if n_steps is None else n_steps} {answers} on one skill"
            chances = self.after(n_steps).T
            display = CurvesDisplay(
                chances, title=title, label=chance, limits=(0, 1.02), points=True
            )
        elif kind == "curves":
            title = f"{answers.capitalize()} on one skill: spillover {self.spillover:.2f}"
            display = CurvesDisplay(self.curves, title=title, label=chance, limits=(0, 1.02))
        else:
            raise ValueError(
                f"kind must be trajectories, distances, predictions or curves, not {kind!r}."
            )
        return display.plot(ax)


class OracleSimulator:
    """Show a model students who get one skill right, or wrong, over and over.

    A model that traces each skill moves that skill alone. One that has learnt a single ability
    moves them all, and ends with much the same predictions whatever was practised.

    Parameters
    ----------
    model : estimator or Pipeline
        Any fitted model.

    Examples
    --------
    >>> from sklearn_kt import PFAClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(random_state=0))
    >>> OracleSimulator(PFAClassifier().fit(X, y)).run([2, 7]).spillover
    0.0
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        Subject(model)

    def run(
        self, skills: Any = None, n_steps: int = 100, correct: bool = True, *, history: Any = None
    ) -> OracleRun:
        """Simulate one student for each of ``skills``.

        Parameters
        ----------
        skills : label or list, optional
            The skills to practise, by default all. A tuple within the list is a set of skills.
        n_steps : int
            The number of answers.
        correct : bool
            True for the oracle student, and false for the anti-oracle.
        history : History or DataFrame, optional
            What each student has answered before: a cell of ``X["history"]``, or one student's
            log with ``skill`` and ``correct``.
        """
        subject = Subject(self.model)
        cells = subject.cells(skills)
        _check_practice(len(cells) * len(subject.skills), n_steps, correct)
        batch = practice(subject, cells, correct, np.arange(n_steps + 1), history)
        index = product(label_index(cells), pd.RangeIndex(n_steps + 1, name="step"))
        chances = _chances(subject, batch)
        predictions = pd.DataFrame(chances, index, subject.skills, copy=False)
        is_dkt = subject.is_network("DKTClassifier")
        states = activations(subject, batch, index) if is_dkt else predictions
        return OracleRun(predictions, states, bool(correct), _influence(subject, cells, chances))

    def plot(self, ax: Any = None) -> EmbeddingDisplay | CurvesDisplay:
        """Draw the trajectories of oracle students on the model's first three skills."""
        return self.run(Subject(self.model).skills[:3]).plot(ax=ax)


def skill_influence(
    model: Any, skills: Any = None, *, n_steps: int = 1, correct: bool = True, history: Any = None
) -> SkillInfluence:
    """The skill-to-skill influence matrix of any fitted model or Pipeline.

    The parameters are those of :meth:`OracleSimulator.run`. Only the last step is kept, so it
    serves for thousands of skills.
    """
    subject = Subject(model)
    cells = subject.cells(skills)
    _check_practice(len(cells), n_steps, correct)
    batch = practice(subject, cells, correct, np.array([0, n_steps]), history)
    return _influence(subject, cells, _chances(subject, batch))


def _check_practice(values_a_step: int, n_steps: int, correct: bool) -> None:
    check_scalar(n_steps, "n_steps", Integral, min_val=1)
    if not np.isscalar(correct) or correct not in (0, 1):
        raise ValueError(f"correct must be True or False, not {correct!r}.")
    if values_a_step * n_steps > _MAX_VALUES:
        raise ValueError(
            f"This run would hold {values_a_step * n_steps:,} values, and the limit is "
            f"{_MAX_VALUES:,}. Pass fewer skills or steps."
        )


def _chances(subject: Subject, batch: Batch) -> Array:
    return np.concatenate([block.astype(np.float32) for block in subject.scan_skills(batch)])


def _influence(subject: Subject, cells: list[Any], chances: Array) -> SkillInfluence:
    runs = chances.reshape(len(cells), -1, chances.shape[1])
    rows, columns = label_index(cells, "skill practised"), subject.skills.rename("skill predicted")
    matrix = pd.DataFrame(runs[:, -1] - runs[:, 0], rows, columns)
    return SkillInfluence(matrix, subject.members(subject.questions(cells)))
