"""All of a model's probabilities as one table, and which row serves which question.

A row holds two probabilities, which its kind names in ``COLUMNS``. A skill has three rows of its
own, one of each kind, and then one for each of its classes. After the last skill come three
pooled rows, for unseen skills. Rows are found by their sorted 64-bit keys, which hold the skill,
whether the row is a class's, the kind, the previous label (for a pair) and the label.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_kt._compute.jit import inlined
from sklearn_kt.sequences import Questions, Vocabulary

Array = np.ndarray

NAMES = ("prior", "learn", "guess", "slip", "forget")
PRIOR, MOVE, EMIT = range(3)
COLUMNS = (("prior",), ("learn", "forget"), ("slip", "guess"))
PLACES = {name: (kind, at) for kind, row in enumerate(COLUMNS) for at, name in enumerate(row)}
FIRST_ANSWER = "first_answer"

BITS = 20
START = 2**BITS - 1  # both labels of the pair that a skill's first answer makes
UNKNOWN = START - 1  # a missing or unseen label; no key has it

# The columns of `Table.members`. Those of PRIOR, MOVE and EMIT hold the rows that apply. BASE is
# the skill's first row, OPENING that of the prior after a wrong first answer (the next is for a
# right one) or -1, and PAIR the key of a pair without its previous label, or -1.
SKILL, BASE, OPENING, PAIR = range(3, 7)


def class_keys(skill: Any, kind: int, label: Any, previous: Any = 0) -> Any:
    """The keys of classes, from int64 codes."""
    return skill << 2 * BITS + 3 | (4 + kind) << 2 * BITS | previous << BITS | label


def own_keys(n_skills: int) -> Array:
    """The keys of the skills' own rows and of the pooled ones."""
    return ((np.arange(n_skills + 1)[:, None] << 3 | np.arange(3)) << 2 * BITS).ravel()


@dataclass(frozen=True)
class Variant:
    """The settings that shape a model. They are those of :class:`BKTClassifier`."""

    forget: bool | str = False
    prior_by: str | None = None
    learn_by: str | None = None
    pair_by: str | None = None
    guess_by: str | None = None
    ability: bool = False

    def column(self, kind: int) -> str | None:
        """The column whose labels are the classes of this kind."""
        prior_by = None if self.prior_by == FIRST_ANSWER else self.prior_by
        return (prior_by, self.learn_by or self.pair_by, self.guess_by)[kind]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(self.column, range(3)))))

    def labels(self, kind: int, vocabulary: Vocabulary) -> list[Any]:
        """The classes of this kind, in the order of their codes."""
        if kind == PRIOR and self.prior_by == FIRST_ANSWER:
            return [0, 1]
        return vocabulary.labels.get(self.column(kind) or "", [])


class Table:
    """The rows of a model."""

    def __init__(self, keys: Array, variant: Variant, vocabulary: Vocabulary) -> None:
        self.keys, self.variant, self.vocabulary = keys, variant, vocabulary
        self.skill = keys >> 2 * BITS + 3
        self.n_skills = int(self.skill[-1])
        self.kind = keys >> 2 * BITS & 3
        self.is_class = keys >> 2 * BITS & 4 > 0
        own = np.flatnonzero(~self.is_class)
        self.own = own.reshape(-1, 3)  # by skill and kind
        self.starts = np.append(own[::3], len(keys))

    @classmethod
    def of(cls, keys: list[Array], variant: Variant, vocabulary: Vocabulary) -> "Table":
        """The table that has the given classes."""
        for name, labels in vocabulary.labels.items():
            if len(labels) >= UNKNOWN:
                raise ValueError(
                    f"The column {name!r} has {len(labels):,} labels; BKT takes fewer than "
                    f"{UNKNOWN:,}. Group them into broader classes."
                )
        n_skills = len(vocabulary.skills)
        if variant.prior_by == FIRST_ANSWER:
            keys = [*keys, *(class_keys(np.arange(n_skills), PRIOR, right) for right in (0, 1))]
        merged = np.sort(np.concatenate([own_keys(n_skills), *keys]))
        return cls(merged[np.diff(merged, prepend=-1) > 0], variant, vocabulary)

    def classes(self, kind: int) -> Array:
        """The rows of the classes of one kind."""
        return np.flatnonzero(self.is_class & (self.kind == kind))

    def find(self, keys: Array, otherwise: Any) -> Array:
        """The row of each key."""
        rows = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[rows] == keys, rows, otherwise)

    def labels(self, questions: Questions, kind: int) -> tuple[Array, Array]:
        """For each skill of each question: the skill's code and the question's class."""
        name = self.variant.column(kind) or ""
        codes = np.repeat(questions.labels[name], np.diff(questions.skill_starts))
        known = (codes >= 0) & (codes < len(self.vocabulary.labels[name]))
        known &= questions.skills < self.n_skills
        skills = np.minimum(questions.skills, self.n_skills).astype(np.int64)
        return skills, np.where(known, codes, UNKNOWN).astype(np.int64)

    def members(self, questions: Questions) -> Array:
        """What kernels need to know of each skill of each question."""
        members = np.full((len(questions.skills), 7), -1, np.int64)
        skills = np.minimum(questions.skills, self.n_skills).astype(np.int64)
        members[:, :3] = self.own[skills]
        members[:, SKILL], members[:, BASE] = questions.skills, members[:, PRIOR]
        if self.variant.prior_by == FIRST_ANSWER:
            members[:, OPENING] = self.find(class_keys(skills, PRIOR, 0), -1)
        for kind in range(3):
            if self.variant.column(kind):
                keys = class_keys(skills, kind, self.labels(questions, kind)[1])
                if kind == MOVE and self.variant.pair_by:
                    members[:, PAIR] = keys
                else:
                    members[:, kind] = self.find(keys, members[:, kind])
        return members


@inlined
def move_row(members: Array, keys: Array, member: int, previous: int) -> Any:
    """The learn and forget rates after an answer, given the label of the one before it."""
    key = members[member, PAIR]
    if key < 0:
        return members[member, MOVE]
    key |= previous << BITS | (START if previous == START else 0)
    low, high = members[member, BASE], len(keys) - 1
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low if keys[low] == key else members[member, MOVE]
