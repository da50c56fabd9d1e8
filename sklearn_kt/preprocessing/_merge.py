"""Renaming and joining skills."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

import pandas as pd

from sklearn_kt.preprocessing._base import TableRewriter
from sklearn_kt.sequences import (
    AnswerLog,
    HistoryArray,
    check_table,
    code_skills,
    skill_cell,
    skill_column,
    skills_in,
)


class SkillMerger(TableRewriter):
    """Turn each set of skills into one joint skill, or rename skills by a mapping.

    Parameters
    ----------
    mapping : dict or Series, optional
        From a skill, or a whole tuple of skills, to its new label or labels. Skills that it
        leaves out stay as they are, and sets stay sets.
    separator : str
        Without a mapping, the joint skill of ``(77, 179)`` is ``"77;179"``. A single skill keeps
        its label. A backslash marks the separator where it occurs within a label.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> log = pd.DataFrame({"student": 1, "skill": [[179, 77], [77]], "correct": [0, 1]})
    >>> X, y = make_sequences(log)
    >>> SkillMerger().fit_transform(X)["skill"].tolist()
    ['77;179', 77]
    >>> SkillMerger({77: "verbs", 179: "verbs"}).fit_transform(X)["skill"].tolist()
    ['verbs', 'verbs']
    """

    def __init__(self, mapping: Mapping[Any, Any] | None = None, *, separator: str = ";") -> None:
        self.mapping = mapping
        self.separator = separator

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Check ``X`` and the parameters."""
        cells, rewrite = code_skills(check_table(X)["skill"]).labels, self._skill_rewriter()
        if self.mapping is not None and len(self.mapping) and all(rewrite(x) == x for x in cells):
            key = next(iter(self.mapping.keys()))
            warnings.warn(
                f"The mapping changes no skill. It has keys such as {key!r}, and X has skills such "
                f"as {cells[0]!r}. Check their spelling and type.",
                stacklevel=2,
            )
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """``X`` with the skills rewritten, in the rows and in their histories."""
        X = check_table(X)
        rewrite = self._skill_rewriter()
        history = X["history"].array.own_students()
        columns = history.log.columns
        log = AnswerLog(history.log.starts, {**columns, "skill": columns["skill"].map(rewrite)})
        return X.assign(
            skill=skill_column(code_skills(X["skill"]).map(rewrite), X.index),
            history=HistoryArray(log, history.sequences, history.lengths),
        )

    def _skill_rewriter(self) -> Callable[[Any], Any]:
        """From a skill cell to its new one. A step that has this can run live."""
        if self.mapping is None:
            if not isinstance(self.separator, str) or not self.separator:
                raise ValueError(f"separator must be some text, not {self.separator!r}.")
            return self._joint
        if not hasattr(self.mapping, "items"):
            raise TypeError("mapping must be a dict or a Series from old skills to new ones.")
        mapping = {skill_cell(old): skill_cell(new) for old, new in self.mapping.items()}

        def renamed(cell: Any) -> Any:
            if cell in mapping:
                return mapping[cell]
            return skill_cell([mapping.get(label, label) for label in skills_in(cell)])

        return renamed

    def _joint(self, cell: Any) -> Any:
        labels = skills_in(cell)
        if len(labels) == 1:
            return cell
        marked = "\\" + self.separator
        return self.separator.join(str(x).replace(self.separator, marked) for x in labels)
