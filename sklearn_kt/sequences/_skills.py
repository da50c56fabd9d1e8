"""Skill cells: one label, or a sorted tuple of several."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_kt.sequences._labels import Coded, label_order, object_array, plain_label

_COLLECTIONS = (tuple, list, set, frozenset, np.ndarray)


def check_separator(separator: Any) -> None:
    if separator is not None and not (isinstance(separator, str) and separator):
        raise ValueError(f"skill_sep must be the text between two skills, not {separator!r}.")


def skill_cell(value: Any, separator: str | None = None) -> Any:
    """The one spelling of a skill or a set of skills.

    >>> skill_cell(["b", "a", "b"]), skill_cell("7; 7", ";"), skill_cell([])
    (('a', 'b'), '7', None)
    """
    if separator is not None and isinstance(value, str):
        value = [part.strip() for part in value.split(separator) if part.strip()]
    if not isinstance(value, _COLLECTIONS):
        return plain_label(value)
    labels = {label for part in value for label in skills_in(skill_cell(part))}
    if len(labels) > 1:
        return tuple(sorted(labels, key=label_order))
    return labels.pop() if labels else None


def skills_in(cell: Any) -> tuple[Any, ...]:
    """The labels in a cell that :func:`skill_cell` made."""
    return cell if isinstance(cell, tuple) else (cell,)


def code_skills(column: pd.Series, separator: str | None = None) -> Coded:
    """Code a column of skills or sets of skills."""
    return Coded.of(column, lambda value: skill_cell(value, separator))


class SkillSet(tuple):
    """A tuple of skills that also sorts among single labels, so that pandas can group by skill."""

    __slots__ = ()

    def __lt__(self, other: Any) -> bool:
        return list(map(label_order, self)) < list(map(label_order, skills_in(other)))

    def __gt__(self, other: Any) -> bool:
        return list(map(label_order, self)) > list(map(label_order, skills_in(other)))


def skill_column(skills: Coded, index: pd.Index) -> pd.Series:
    """Coded skills as the column of a sequence table."""
    cells = object_array(SkillSet(x) if isinstance(x, tuple) else x for x in skills.labels)
    return pd.Series(cells[skills.codes], index=index, dtype=object, copy=False)
