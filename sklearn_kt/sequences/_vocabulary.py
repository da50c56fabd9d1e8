"""What a fitted model reads from a sequence table, and the codes that it uses for labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt.sequences._labels import label_order
from sklearn_kt.sequences._skills import skill_cell, skills_in

Unseen = dict[str, dict[Any, int]]


@dataclass(frozen=True)
class Questions:
    """Distinct questions in a model's codes.

    Question ``q`` has the skills ``skills[skill_starts[q]:skill_starts[q + 1]]``, and in another
    column of labels, such as ``item``, the code ``labels[column][q]``, which is -1 where missing.
    Labels unseen in training have codes of their own, from the vocabulary's size upward.
    """

    skill_starts: np.ndarray  # int64
    skills: np.ndarray  # int32
    labels: dict[str, np.ndarray]  # int32
    n_skills: int  # above every code in `skills`, and at least the vocabulary's size

    def __len__(self) -> int:
        return len(self.skill_starts) - 1

    def __getitem__(self, chosen: np.ndarray) -> "Questions":
        sizes = self.skill_starts[chosen + 1] - self.skill_starts[chosen]
        skills = self.skills[ranges(self.skill_starts[chosen], sizes)]
        labels = {name: codes[chosen] for name, codes in self.labels.items()}
        return Questions(offsets_of(sizes), skills, labels, self.n_skills)


@dataclass(frozen=True)
class Vocabulary:
    """The labels seen in training, by column, and the names of the numeric columns in use.

    A label's code is its position. ``labels`` always has ``"skill"``.
    """

    labels: dict[str, list[Any]]
    numbers: tuple[str, ...] = ()

    @property
    def skills(self) -> list[Any]:
        return self.labels["skill"]

    @cached_property
    def codes(self) -> dict[str, dict[Any, int]]:
        """For each column, the code of each label.

        The same id is ``7`` in a file of numbers and ``"7"`` in one that also has text, so either
        finds the other, unless training had both.
        """
        return {
            name: {_respelled(label): code for code, label in enumerate(labels)}
            | {label: code for code, label in enumerate(labels)}
            for name, labels in self.labels.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.labels, self.numbers)

    def known_skills(self, skills: Any = None) -> np.ndarray:
        """The codes of the given skills, by default of all. An unknown one is an error."""
        if skills is None:
            return np.arange(len(self.skills), dtype=np.int32)
        given = skills if pd.api.types.is_list_like(skills) else [skills]
        labels = [skill_cell(skill) for skill in given]
        if not labels:
            raise ValueError("No skill was given. Name some of the model's skills_.")
        if unknown := [label for label in labels if label not in self.codes["skill"]]:
            raise ValueError(
                f"Unknown skill {unknown[0]!r}: the model was fitted on {len(self.skills):,} "
                f"skills, such as {self.skills[:5]}. They are all in its skills_."
            )
        return self._encode("skill", labels, {})

    def extended(self, values: Mapping[str, Iterable[Any]]) -> "Vocabulary":
        """With the new labels among ``values`` added at the end, so that no code changes."""
        labels = {}
        for name, known in self.labels.items():
            if name == "skill":
                found = {label for cell in values[name] for label in skills_in(cell)}
            else:
                found = set(values[name]) - {None}
            labels[name] = known + sorted(found.difference(self.codes[name]), key=label_order)
        return Vocabulary(labels, self.numbers)

    def encode(
        self, values: Mapping[str, Sequence[Any] | np.ndarray], unseen: Unseen | None = None
    ) -> Questions:
        """Code questions, given each column's tidied value for each of them.

        ``unseen`` collects the codes given to new labels; pass it again to keep them.
        """
        unseen = {} if unseen is None else unseen
        members = [skills_in(cell) for cell in values["skill"]]
        skills = self._encode("skill", [label for cell in members for label in cell], unseen)
        return Questions(
            offsets_of(np.array([len(cell) for cell in members], np.int64)),
            skills,
            {n: self._encode(n, values[n], unseen) for n in self.labels if n != "skill"},
            len(self.skills) + len(unseen.get("skill", ())),
        )

    def _encode(self, name: str, labels: Iterable[Any], unseen: Unseen) -> np.ndarray:
        known = self.codes[name]

        def new_code(label: Any) -> int:
            if label is None and name != "skill":
                return -1
            new = unseen.setdefault(name, {})
            return new.setdefault(label, len(self.labels[name]) + len(new))

        return np.array([known[x] if x in known else new_code(x) for x in labels], np.int32)


def _respelled(label: Any) -> Any:
    if type(label) is int:
        return str(label)
    is_number = type(label) is str and label.isdecimal() and len(label) < 20
    return int(label) if is_number and str(int(label)) == label else label
