"""Simulated students whose true parameters are known."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklearn_kt._compute.jit import kernel
from sklearn_kt._compute.ragged import offsets_of

Array = np.ndarray

_RANGES = {
    "prior": (0.1, 0.5),
    "learn": (0.08, 0.3),
    "guess": (0.1, 0.3),
    "slip": (0.05, 0.15),
    "forget": (0.0, 0.0),
}


def make_students(
    n_students: int = 200,
    n_skills: int = 10,
    n_answers: ArrayLike = 50,
    *,
    prior: ArrayLike | None = None,
    learn: ArrayLike | None = None,
    guess: ArrayLike | None = None,
    slip: ArrayLike | None = None,
    forget: ArrayLike | None = None,
    ability: float = 0.0,
    items_per_skill: int = 0,
    difficulty: float = 1.0,
    stay: float = 0.5,
    times: bool = False,
    return_params: bool = False,
    random_state: int | np.random.Generator | None = None,
) -> Any:
    """Simulate a log of students who learn as Bayesian Knowledge Tracing assumes.

    Parameters
    ----------
    n_students, n_skills : int
        Students and skills are numbered from 0.
    n_answers : int or array-like of shape (n_students,)
        How many answers each student gives.
    prior, learn, guess, slip, forget : float or array-like of shape (n_skills,), optional
        The true parameters. By default they are drawn for each skill, and nobody forgets.
    ability : float
        The standard deviation of an ability that each student adds to the log-odds of every
        answer. At 0 the skills are independent.
    items_per_skill : int
        If positive, add an ``item`` column.
    difficulty : float
        The standard deviation, in log-odds, of the items' difficulty.
    stay : float
        The chance that the next question keeps the skill; otherwise one is drawn at random.
    times : bool
        Add a ``time`` column. It orders the answers and has no effect on them.
    return_params : bool
        Also return the true parameters.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    log : DataFrame
        ``student``, ``skill`` and ``correct``, sorted by student.
    params : DataFrame
        With ``return_params``: the true parameters by skill.

    Examples
    --------
    >>> make_students(1, 1, 3, prior=0, learn=1, guess=0, slip=0)["correct"].tolist()
    [0, 1, 1]
    """
    if n_students < 1 or n_skills < 1 or np.min(np.asarray(n_answers)) < 1:
        raise ValueError("n_students, n_skills and n_answers must be at least 1.")
    rng = np.random.default_rng(random_state)
    given = {"prior": prior, "learn": learn, "guess": guess, "slip": slip, "forget": forget}
    params = pd.DataFrame(index=pd.RangeIndex(n_skills, name="skill"))
    for name, value in given.items():
        drawn = rng.uniform(*_RANGES[name], n_skills)
        params[name] = drawn if value is None else np.asarray(value, np.float64)
        if not params[name].between(0, 1).all():
            raise ValueError(f"{name} is a probability, so it must lie between 0 and 1.")

    lengths = np.broadcast_to(np.asarray(n_answers, np.int64), n_students)
    abilities = rng.normal(0, ability, n_students)
    easiness = rng.normal(0, difficulty, (n_skills, items_per_skill))
    table = np.array(params.to_numpy(), order="C")
    skill, item, correct = _answer(offsets_of(lengths), table, abilities, easiness, stay, rng)
    columns = {"student": np.repeat(np.arange(n_students), lengths), "skill": skill}
    log = pd.DataFrame({**columns, "correct": correct}, copy=False)
    if items_per_skill:
        log["item"] = item
    if times:
        gaps = pd.Series(1 + rng.lognormal(4, 2, len(log)).astype(np.int64))
        elapsed = gaps.groupby(log["student"]).cumsum()
        log["time"] = pd.Timestamp("2024-09-02") + pd.to_timedelta(elapsed, unit="s")
    return (log, params) if return_params else log


@kernel
def _answer(
    starts: Array, params: Array, abilities: Array, easiness: Array, stay: float, rng: Any
) -> tuple[Array, Array, Array]:
    n_skills, n_items = easiness.shape
    skills, correct = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64)
    items = np.empty(starts[-1] if n_items else 0, np.int64)
    known, last_student = np.zeros(n_skills, np.bool_), np.full(n_skills, -1)
    skill = 0
    for student, ability in enumerate(abilities):
        for row in range(starts[student], starts[student + 1]):
            if row == starts[student] or rng.random() >= stay:
                skill = int(rng.random() * n_skills)
            prior, learn, guess, slip, forget = params[skill]
            if last_student[skill] != student:
                known[skill], last_student[skill] = rng.random() < prior, student
            shift = ability
            if n_items:
                item = int(rng.random() * n_items)
                items[row], shift = skill * n_items + item, shift + easiness[skill, item]
            chance = 1 - slip if known[skill] else guess
            right = chance * math.exp(shift)
            skills[row], correct[row] = skill, rng.random() < right / (right + 1 - chance)
            known[skill] = rng.random() >= forget if known[skill] else rng.random() < learn
    return skills, items, correct
