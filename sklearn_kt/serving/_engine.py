"""Running a recurrence on one student at a time. Nothing here remembers a student."""

import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from sklearn_kt.models import Scan
from sklearn_kt.sequences import (
    Batch,
    Questions,
    Unseen,
    Vocabulary,
    plain_label,
    skill_cell,
    skills_in,
)
from sklearn_kt.serving._inputs import Answers, Numbers, answering, asking
from sklearn_kt.serving._state import Student
from sklearn_kt.serving._steps import LiveSteps

_CACHED_QUESTIONS = 2**14
_CACHED_SWEEPS = 32  # each holds the tables of every skill
_USUAL_SEPARATORS = ";", ",", "|", "~~", "_", "+"
_FIRST = np.zeros(1, np.int32)
_WRONG, _RIGHT = np.zeros(1, np.int8), np.ones(1, np.int8)


class Bound:
    """Questions with their scans, and the batches that recur for a model without numbers."""

    def __init__(self, steps: LiveSteps, questions: Questions) -> None:
        self.steps, self.questions = steps, questions
        self.scan = steps.recurrence.bind(questions)

    @cached_property
    def mastery_scan(self) -> Scan:
        return self.steps.mastery.bind(self.questions) if self.steps.mastery else self.scan

    @cached_property
    def answers(self) -> tuple[Batch, ...]:
        return tuple(answering(self.questions, _FIRST, outcome, {}) for outcome in (_WRONG, _RIGHT))

    @cached_property
    def query(self) -> Batch:
        return asking(self.questions, {})


class Engine:
    """Updates and predictions, with the work for each question done once.

    A question is a tuple of its labels, in the order of the vocabulary's columns.
    """

    def __init__(self, steps: LiveSteps) -> None:
        self.steps = steps
        self.newcomer: Student = steps.recurrence.start(), {}
        # Not methods, so that no cycle keeps the caches alive after their tracer.
        self._known = lru_cache(_CACHED_QUESTIONS)(partial(_known_question, steps))
        self._coded = lru_cache(_CACHED_QUESTIONS)(partial(_coded_question, steps))
        self._sweep = lru_cache(_CACHED_SWEEPS)(partial(_every_skill, steps))

    def updated(
        self, student: Student, question: tuple[Any, ...], outcome: int, numbers: Numbers
    ) -> Student:
        """The student after one more answer."""
        bound, unseen = self._bind(question, student[1])
        if numbers:
            batch = answering(bound.questions, _FIRST, _RIGHT if outcome else _WRONG, numbers)
        else:
            batch = bound.answers[outcome]
        return bound.scan(batch, student[0])[1], unseen

    def ask(
        self, student: Student, question: tuple[Any, ...], numbers: Numbers, mastery: bool
    ) -> np.ndarray:
        """The value of one question, or of every skill if the question's skill is ``...``."""
        if question[0] is ...:
            context = self._codes(_cells(self.steps, (None, *question[1:])), student[1])[0][1:]
            bound = self._sweep(context)
        else:
            bound = self._bind(question, student[1])[0]
        batch = asking(bound.questions, numbers) if numbers else bound.query
        scan = bound.mastery_scan if mastery else bound.scan
        return self.steps.chances(scan(batch, student[0])[0])

    def replayed(self, students: list[Student], log: Answers) -> Iterator[Student]:
        """Each of the log's students in turn, after their answers."""
        vocabulary = self.steps.vocabulary
        questions = vocabulary.encode(log.labels)
        shared = Bound(self.steps, questions)
        is_new = np.logical_or.reduceat(
            questions.skills >= len(vocabulary.skills), questions.skill_starts[:-1]
        )
        for name, codes in questions.labels.items():
            is_new |= codes >= len(vocabulary.labels[name])
        meets_new = np.logical_or.reduceat(is_new[log.answered], log.starts[:-1])

        for (state, unseen), span, new in zip(
            students, pairwise(log.starts), meets_new, strict=True
        ):
            rows = slice(*span)
            bound, answered = shared, log.answered[rows]
            if new:  # new labels have codes of the student's own
                used, answered = np.unique(answered, return_inverse=True)
                unseen, answered = _copied(unseen), answered.astype(np.int32)
                labels = {name: column[used] for name, column in log.labels.items()}
                bound = Bound(self.steps, vocabulary.encode(labels, unseen))
            numbers = {name: values[rows] for name, values in log.numbers.items()}
            batch = answering(bound.questions, answered, log.correct[rows], numbers)
            yield bound.scan(batch, state)[1], unseen

    def _bind(self, question: tuple[Any, ...], unseen: Unseen) -> tuple[Bound, Unseen]:
        try:
            found = self._known(question)
        except TypeError:  # a list of skills cannot be a key
            found = self._known((skill_cell(question[0]), *question[1:]))
        if type(found) is Bound:
            return found, unseen
        codes, unseen = self._codes(found, unseen)
        return self._coded(codes), unseen

    def _codes(self, cells: dict[str, list[Any]], unseen: Unseen) -> tuple[tuple[Any, ...], Unseen]:
        unseen = _copied(unseen)
        questions = self.steps.vocabulary.encode(cells, unseen)
        others = (codes.item() for codes in questions.labels.values())
        return (tuple(questions.skills.tolist()), *others), unseen


def _copied(unseen: Unseen) -> Unseen:
    return {name: codes.copy() for name, codes in unseen.items()}


def _cells(steps: LiveSteps, question: tuple[Any, ...]) -> dict[str, list[Any]]:
    return {
        name: [steps.rewrite(value) if name == "skill" else plain_label(value)]
        for name, value in zip(steps.vocabulary.labels, question, strict=True)
    }


def _known_question(steps: LiveSteps, question: tuple[Any, ...]) -> Any:
    """The bound question if training had all its labels, and else its tidied labels."""
    cells = _cells(steps, question)
    unseen: Unseen = {}
    questions = steps.vocabulary.encode(cells, unseen)
    if question[0] in unseen.get("skill", ()) and isinstance(question[0], str):
        _warn_if_a_set(question[0], steps.vocabulary)
    return cells if unseen else Bound(steps, questions)


def _warn_if_a_set(skill: str, vocabulary: Vocabulary) -> None:
    for separator in _USUAL_SEPARATORS:
        parts = skills_in(skill_cell(skill, separator))
        if len(parts) > 1 and all(part in vocabulary.codes["skill"] for part in parts):
            warnings.warn(
                f"{skill!r} counts as one new skill, though the model knows its parts. If it is a "
                f"set, pass a list, or make the Tracer with skill_sep={separator!r}.",
                stacklevel=2,
            )


def _coded_question(steps: LiveSteps, codes: tuple[Any, ...]) -> Bound:
    skills, *context = codes
    return _bound(steps, np.array([0, len(skills)]), np.array(skills), context)


def _every_skill(steps: LiveSteps, context: tuple[int, ...]) -> Bound:
    n_skills = len(steps.vocabulary.skills)
    return _bound(steps, np.arange(n_skills + 1), np.arange(n_skills), context)


def _bound(steps: LiveSteps, starts: np.ndarray, skills: np.ndarray, context: Any) -> Bound:
    names = list(steps.vocabulary.labels)[1:]
    labels = {
        name: np.full(len(starts) - 1, code, np.int32)
        for name, code in zip(names, context, strict=True)
    }
    n_skills = max(len(steps.vocabulary.skills), int(skills.max()) + 1)
    return Bound(
        steps, Questions(starts.astype(np.int64), skills.astype(np.int32), labels, n_skills)
    )
