"""Following students as they answer."""

import threading
from collections.abc import Hashable
from contextlib import ExitStack
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_kt._compute.threads import progress_bar
from sklearn_kt.sequences import check_separator, label_index, plain_label
from sklearn_kt.serving._engine import Engine
from sklearn_kt.serving._inputs import Numbers, number_of, outcome_of, read_answers, seconds_of
from sklearn_kt.serving._state import StateCodec, Student
from sklearn_kt.serving._steps import LiveSteps, snapshot

_N_LOCKS = 64
_ROW_FIELDS = ["student", "skill", "correct", "item", "time"]


class Tracer:
    """Keep each student's state under a fitted model, and move it one answer at a time.

    Its predictions are those of ``predict_proba`` on the same history. New students, skills and
    items need no announcing. Threads may share a tracer, and a call that raises changes nothing.

    Parameters
    ----------
    model : estimator
        A fitted model of this package, or a Pipeline of ``HistoryFeatures`` and scikit-learn
        steps. ``SkillMerger`` may come before either. The tracer works on a copy, so a later fit
        of ``model`` does not reach it.
    skill_sep : str, optional
        Split the text of a skill into several skills, as :func:`~sklearn_kt.make_sequences` does.

    Attributes
    ----------
    model : estimator
        That copy.
    skills : Index
        The skills that the model was fitted on, after any merging.

    Examples
    --------
    >>> from sklearn_kt import PFAClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> tracer = Tracer(PFAClassifier().fit(*make_sequences(make_students(random_state=0))))
    >>> before = tracer.predict("s1", 3)
    >>> tracer.update("s1", 3, correct=True)
    >>> tracer.predict("s1", 3) > before
    True
    >>> tracer.predict("s1").shape
    (10,)
    """

    def __init__(self, model: Any, skill_sep: str | None = None) -> None:
        check_separator(skill_sep)
        self.model = snapshot(model)
        steps = LiveSteps.of(self.model, skill_sep)
        vocabulary = steps.vocabulary
        self.skills = label_index(vocabulary.skills)
        self._engine = Engine(steps)
        self._codec = StateCodec(steps.fingerprint, self._engine.newcomer[0], vocabulary)
        self._labels, self._numbers = list(vocabulary.labels)[1:], vocabulary.numbers
        self._columns = {*self._labels, *self._numbers, "item", "time"}
        self._students: dict[Hashable, Student] = {}
        # Writers lock their student. Readers need not, since a state is only ever replaced.
        self._locks = [threading.Lock() for _ in range(_N_LOCKS)]

    @classmethod
    def from_log(cls, model: Any, log: Any, **options: Any) -> Self:
        """A tracer that has taken in ``log``, as by :meth:`update_many`. It keeps ``skill_sep``."""
        tracer = cls(model, options.get("skill_sep"))
        tracer.update_many(log, **options)
        return tracer

    def update(
        self,
        student: Hashable,
        skill: Any,
        correct: Any,
        item: Any = None,
        time: Any = None,
        **columns: Any,
    ) -> None:
        """Take in a student's next answer.

        Parameters
        ----------
        student : hashable
            Who answered.
        skill : label or list of labels
            The question's skill or skills.
        correct : bool or int
            Whether the answer was right.
        item : label, optional
            The question's id, for models that use items.
        time : datetime, str or float, optional
            When, on the clock of the training log, for models that use times. Answers count in
            the order of the calls.
        **columns
            Other columns that the model reads. One that is left out counts as missing.
        """
        outcome = outcome_of(correct)
        question, numbers = self._read(skill, item, time, columns)
        with self._locks[hash(student) % _N_LOCKS]:
            before = self._students.get(student) or self._new(student)
            self._students[student] = self._engine.updated(before, question, outcome, numbers)

    def update_many(self, log: Any, **options: Any) -> None:
        """Take in many answers, all or none, after those that the students have already given.

        Parameters
        ----------
        log : DataFrame or iterable
            A log, which is sorted and folded as for training. Or its rows, as dicts or as tuples
            in the order of :meth:`update`'s arguments.
        **options
            For :func:`~sklearn_kt.make_sequences`, such as column names and ``pass_mark``.
        """
        if isinstance(log, dict):
            is_row = not pd.api.types.is_list_like(log.get(options.get("correct", "correct"), ()))
            log = pd.DataFrame([log] if is_row else log)
        elif not hasattr(log, "columns") and pd.api.types.is_list_like(log):
            log = pd.DataFrame(list(log)).rename(columns=dict(enumerate(_ROW_FIELDS)))
        if hasattr(log, "shape") and log.shape[0] == 0:
            return
        steps = self._engine.steps
        options = {"skill_sep": steps.skill_sep, **options}
        answers = read_answers(log, steps.vocabulary, steps.rewrite, options)
        students, after = answers.students, {}
        with ExitStack() as stack:
            for number in sorted({hash(student) % _N_LOCKS for student in students}):
                stack.enter_context(self._locks[number])
            bar = stack.enter_context(progress_bar("Tracing", len(students)))
            states = self._engine.replayed([self._state(name) for name in students], answers)
            for student, state in zip(students, states, strict=True):
                after[student] = state
                bar.update()
            self._students.update(after)

    def predict(
        self,
        student: Hashable,
        skill: Any = ...,
        item: Any = None,
        time: Any = None,
        **columns: Any,
    ) -> Any:
        """The chance that the student's next answer is right.

        The parameters are those of :meth:`update`.

        Returns
        -------
        float or Series
            For the given question, or without ``skill`` for each of ``skills``.
        """
        return self._ask(student, skill, item, time, columns, mastery=False)

    def mastery(self, student: Hashable, skill: Any = ..., time: Any = None, **columns: Any) -> Any:
        """The chance that the student knows a skill, in a model that has one, as BKT does.

        Other models give the chance of a right answer. The parameters and the result are like
        those of :meth:`predict`.
        """
        return self._ask(student, skill, columns.pop("item", None), time, columns, mastery=True)

    def mastered(self, student: Hashable, threshold: float = 0.95, **columns: Any) -> list[Any]:
        """The skills whose :meth:`mastery` is at least ``threshold``, new ones included."""
        if not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise ValueError(f"threshold must be a chance from 0 to 1, not {threshold!r}.")
        known = self.skills[self.mastery(student, **columns).to_numpy() >= threshold].tolist()
        new = self._state(student)[1].get("skill", ())
        return known + [x for x in new if self.mastery(student, x, **columns) >= threshold]

    def forget(self, student: Hashable) -> None:
        """Drop all that is known of a student, if anything is."""
        with self._locks[hash(student) % _N_LOCKS]:
            self._students.pop(student, None)

    def get_state(self, student: Hashable) -> bytes:
        """A student's state as compact bytes, which do not name the student."""
        return self._codec.to_bytes(self._state(student))

    def set_state(self, student: Hashable, state: bytes) -> None:
        """Give a student a state from :meth:`get_state`.

        Raises
        ------
        ValueError
            If the bytes are damaged, or come from another model or another fit of this one.
        """
        self._new(student)
        restored = self._codec.from_bytes(state)
        with self._locks[hash(student) % _N_LOCKS]:
            self._students[student] = restored

    @property
    def students(self) -> list[Any]:
        """The students who have a state."""
        return list(self._students)

    def __contains__(self, student: Hashable) -> bool:
        return student in self._students

    def __repr__(self) -> str:
        return f"<Tracer of {len(self._students):,} students on {type(self.model).__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self.model, self._engine.steps.skill_sep
        return type(self), arguments, {"_students": self._students.copy()}

    def _new(self, student: Hashable) -> Student:
        if plain_label(student) is None:
            raise ValueError(f"The student is missing ({student!r}). Pass their id.")
        return self._engine.newcomer

    def _state(self, student: Hashable) -> Student:
        return self._students.get(student) or self._new(student)

    def _read(
        self, skill: Any, item: Any, time: Any, columns: dict[str, Any]
    ) -> tuple[tuple[Any, ...], Numbers]:
        """The labels and numbers that the model reads, from the arguments of a call."""
        if columns and (unknown := columns.keys() - self._columns):
            raise TypeError(
                f"This model reads no column {min(unknown)!r}. Beside the skill, a call may give "
                f"{', '.join(sorted(self._columns))}."
            )
        if time is not None:
            columns["time"] = seconds_of(time)
        if not (self._labels or self._numbers):
            return (skill,), {}
        columns["item"] = item
        numbers = {name: np.array([number_of(name, columns.get(name))]) for name in self._numbers}
        return (skill, *map(columns.get, self._labels)), numbers

    def _ask(
        self,
        student: Hashable,
        skill: Any,
        item: Any,
        time: Any,
        columns: dict[str, Any],
        mastery: bool,
    ) -> Any:
        if skill is ... and item is not None:
            raise ValueError(f"Name the skill of the item {item!r} too.")
        question, numbers = self._read(skill, item, time, columns)
        values = self._engine.ask(self._state(student), question, numbers, mastery)
        if skill is not ...:
            return float(values[0])
        return pd.Series(values, self.skills, np.float64, "mastery" if mastery else "chance")
