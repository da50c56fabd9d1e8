"""The slots of DKVMN's memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sklearn_kt._plotting import plain_text
from sklearn_kt.probes._batches import after_answers, around_answers, practice, student_rows
from sklearn_kt.probes._displays import HeatmapDisplay, PairsDisplay
from sklearn_kt.probes._labels import OUTCOMES, product
from sklearn_kt.probes._subject import Subject
from sklearn_kt.sequences import code_skills, label_index, skill_cell, skills_in


@dataclass(frozen=True, eq=False, repr=False)
class MemoryChanges:
    """What one answer on a skill does to the value memory.

    Attributes
    ----------
    skill : label
        The skill answered.
    changes : DataFrame
        The new value minus the old. Rows are by (outcome, slot), and columns by unit.
    """

    skill: Any
    changes: pd.DataFrame

    @property
    def sizes(self) -> pd.DataFrame:
        """The length of each slot's change, after a ``wrong`` and a ``right`` answer."""
        return self.changes.pow(2).sum(axis=1).pow(0.5).unstack("outcome")

    def plot(self, ax: Any = None) -> HeatmapDisplay:
        """Draw the two changes side by side: the paper's Figure 7."""
        both = pd.concat([self.changes.loc["right"], self.changes.loc["wrong"]], axis=1)
        title = f"Memory change from an answer on {plain_text(self.skill)}"
        display = HeatmapDisplay(both, title=title, label="change in value").plot(ax)
        n_units = self.changes.shape[1]
        display.ax_.axvline(n_units - 0.5, color="black", linewidth=1)
        display.ax_.set_xticks(np.array([0.5, 1.5]) * n_units - 0.5, ["right", "wrong"], rotation=0)
        return display


@dataclass(frozen=True, eq=False, repr=False)
class Containment:
    """Whether joint skills use the slots of their parts.

    A skill uses the slots to which it gives more than an even share of its weight.

    Attributes
    ----------
    pairs : DataFrame
        A row for each ``joint`` skill and ``part``. ``contained`` is the share of the part's slots
        that the joint skill uses, and ``complete`` whether that is all of them. ``overlap`` is the
        weight that the two have in common. Each has a ``..._by_chance``: its mean over the joint
        skills that lack the part.
    """

    pairs: pd.DataFrame

    @property
    def summary(self) -> pd.DataFrame:
        """The mean of each measure, ``observed`` and ``by chance``."""
        means = self.pairs.drop(columns=["joint", "part"]).mean()
        measures = means.index[::2]
        return pd.DataFrame(means.to_numpy().reshape(-1, 2), measures, ["observed", "by chance"])

    def plot(self, ax: Any = None) -> PairsDisplay:
        """Draw each pair's overlap against that by chance."""
        title = "Slots of a part in its joint skill: {:.0%}, by chance {:.0%}"
        title = title.format(*self.summary.loc["contained"])
        pairs = self.pairs[["overlap_by_chance", "overlap"]].set_axis(
            ["by chance", "observed"], axis=1
        )
        return PairsDisplay(pairs, title=title, label="weight in common").plot(ax)


@dataclass(frozen=True, eq=False, repr=False)
class SlotMastery:
    """One student's mastery of each hidden skill.

    Attributes
    ----------
    mastery : DataFrame
        Steps by slots: after each answer, the chance of a right one on an average skill that
        reads that slot alone.
    answers : DataFrame
        The ``skill`` and ``correct`` of each step, and the ``slot`` that it writes to most.
    """

    mastery: pd.DataFrame
    answers: pd.DataFrame

    def plot(self, ax: Any = None) -> HeatmapDisplay:
        """Draw the mastery through time, and mark each answer at its slot."""
        slots, correct = self.answers[["slot", "correct"]].to_numpy().T
        marks = pd.DataFrame(
            {"row": slots, "column": range(len(slots)), "outcome": OUTCOMES[correct]}
        )
        title, label = "Mastery of each slot", "chance of a right answer"
        limits = self.mastery.min(axis=None), self.mastery.max(axis=None)
        display = HeatmapDisplay(
            self.mastery.T, title=title, label=label, limits=limits, marks=marks
        )
        return display.plot(ax)


class MemoryProbe:
    """Read the hidden skills that a DKVMN has found.

    Parameters
    ----------
    model : DKVMNClassifier or Pipeline
        Fitted.

    Examples
    --------
    >>> from sklearn_kt import DKVMNClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(20, n_skills=8, random_state=0))
    >>> MemoryProbe(DKVMNClassifier(memory_size=5).fit(X, y)).weights().shape
    (8, 5)
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self._open()

    def _open(self) -> tuple[Subject, Any]:
        subject = Subject(self.model)
        subject.require("DKVMNClassifier", "MemoryProbe")
        return subject, subject.recurrence

    def weights(self, skills: Any = None) -> pd.DataFrame:
        """Skills by slots: how much each of ``skills``, or of all, reads and writes there.

        A tuple within the list is a set of skills. Each row sums to 1.
        """
        subject, memory = self._open()
        cells = subject.cells(skills)
        weights = memory.slot_weights(subject.questions(cells))
        return pd.DataFrame(weights, label_index(cells)).rename_axis(columns="slot")

    def clusters(self) -> pd.DataFrame:
        """Each skill's heaviest ``slot`` and its ``weight``, sorted by both."""
        weights = self.weights()
        table = pd.DataFrame({"slot": weights.idxmax(axis=1), "weight": weights.max(axis=1)})
        return table.sort_values(["slot", "weight"], ascending=[True, False])

    def changes(self, skill: Any, *, history: Any = None) -> MemoryChanges:
        """The change in the memory from a wrong and from a right answer.

        Parameters
        ----------
        skill : label or tuple
            A skill, or a set of skills.
        history : History or DataFrame, optional
            Earlier answers, as in :meth:`OracleSimulator.run`.
        """
        subject, memory = self._open()
        cells = subject.cells([skill])
        before, wrong, right = (
            memory.values(practice(subject, cells, correct, np.array([n_steps]), history))
            for correct, n_steps in ((0, 0), (0, 1), (1, 1))
        )
        index = product(OUTCOMES, pd.RangeIndex(len(before), name="slot"))
        changes = pd.DataFrame(np.vstack([wrong - before, right - before]), index)
        return MemoryChanges(cells[0], changes.rename_axis(columns="unit"))

    def containment(self, joints: Any = None, *, separator: str = ";") -> Containment:
        """Whether joint skills use the slots of those of their parts that the model knows.

        Parameters
        ----------
        joints : list of tuples or Series, optional
            Sets of skills, such as ``X["skill"]``, whether the model takes them natively or a
            :class:`~sklearn_kt.SkillMerger` joins them. By default, the model's own skills.
        separator : str
            What joins the parts in the label of a joint skill, as in ``"77;179"``.
        """
        subject, memory = self._open()
        known = _known_parts(subject, joints, separator)
        if not any(known.values()):
            raise ValueError(
                "Found no joint skill with a part that the model also knows alone. Pass the sets "
                "of skills, such as joints=X['skill'], or the separator within their labels."
            )
        names = label_index(list(known))
        weights = memory.slot_weights(subject.questions(list(known)))
        singles, even = self.weights().to_numpy(), 1 / weights.shape[1]
        tables = []
        for code in sorted(set().union(*known.values())):
            has_part = np.array([code in parts for parts in known.values()])
            used = singles[code] >= min(even, singles[code].max())
            contained = (weights[:, used] >= even).mean(1)
            overlap = np.minimum(weights, singles[code]).sum(1)
            table = {"joint": names[has_part], "part": subject.skills[code]}
            measures = {"contained": contained, "complete": contained == 1, "overlap": overlap}
            for name, values in measures.items():
                table[name] = values[has_part]
                table[f"{name}_by_chance"] = np.nan if has_part.all() else values[~has_part].mean()
            tables.append(pd.DataFrame(table))
        return Containment(pd.concat(tables, ignore_index=True))

    def mastery(self, X: pd.DataFrame, y: ArrayLike, student: Any = None) -> SlotMastery:
        """Follow each slot through one student's answers.

        Parameters
        ----------
        X, y : DataFrame and array-like
            Rows of a sequence table, and their outcomes.
        student : label, optional
            Whose rows to take, if X has several students.
        """
        subject, memory = self._open()
        X, y = student_rows(X, y, student)
        X = subject.rewrite(X)
        paired, rows = around_answers(subject, X, y)
        batch, order = after_answers(paired), np.argsort(rows)
        steps = pd.RangeIndex(1, 1 + len(X), name="step")
        mastery = pd.DataFrame(memory.slot_chances(batch)[order], steps).rename_axis(columns="slot")
        slots = memory.slot_weights(batch.questions).argmax(1)[batch.asked[order]]
        answers = pd.DataFrame({"skill": X["skill"].to_numpy(), "correct": y, "slot": slots}, steps)
        return SlotMastery(mastery, answers)

    def plot(self, ax: Any = None) -> HeatmapDisplay:
        """Draw the weights, with the skills in the order of :meth:`clusters`."""
        weights = self.weights(self.clusters().index).T
        limits, title = (0, weights.to_numpy().max()), "Slot weights, with skills grouped by slot"
        return HeatmapDisplay(weights, title=title, label="weight", limits=limits).plot(ax)


def _known_parts(subject: Subject, joints: Any, separator: str) -> dict[Any, set[int]]:
    """Each joint skill that the model knows, in its labels, and the codes of its known parts."""
    codes, found = subject.vocabulary.codes["skill"], {}
    for cell in code_skills(pd.Series(subject.skills if joints is None else joints)).labels:
        joint, parts = subject.rename(cell), skill_cell(cell, separator)
        if type(parts) is tuple and all(label in codes for label in skills_in(joint)):
            alone = [part for part in map(subject.rename, parts) if part in codes and part != joint]
            found[joint] = {codes[part] for part in alone}
    return found
