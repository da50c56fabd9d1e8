"""The paper's "spread" ablation."""

import numpy as np
import pandas as pd

from sklearn_kt._compute.jit import inlined, kernel
from sklearn_kt._compute.ragged import offsets_of, stable_order, unsort
from sklearn_kt.preprocessing._base import TableRewriter
from sklearn_kt.sequences import Coded, HistoryArray, Vocabulary, check_table, code_skills

Array = np.ndarray


class SpreadShuffler(TableRewriter):
    """Interleave each student's skills, keeping the order within every skill.

    Histories are rewritten as if the student had taken every skill's first attempt, then every
    second attempt, and so on, with skills in the order of their first appearance. BKT and PFA
    predict as before, and a model that leans on the latest answers loses accuracy.

    This is an ablation, not a forecast: later answers on other skills move into a row's history.
    A row's own answer, and later ones on its skills, never do.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> log = pd.DataFrame({"student": 1, "skill": list("aaabbb"), "correct": [0, 1, 1, 0, 0, 1]})
    >>> X, y = make_sequences(log)
    >>> spread = SpreadShuffler().fit_transform(X)
    >>> "".join(spread["history"][5].to_frame()["skill"])
    'ababa'
    """

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """``X`` with its histories in round-robin order."""
        X = check_table(X)
        # Whole students, so that a row's new history does not depend on the other rows of X.
        history = X["history"].array.own_students()
        log, sequences = history.log, history.sequences
        rows = stable_order(log.starts[sequences] + sequences + history.lengths)

        skill = Coded.concatenate([code_skills(X["skill"])[rows], log.columns["skill"]])
        sets = Vocabulary({"skill": []}).encode({"skill": skill.labels})
        answers, lengths = _round_robin(
            np.array(log.starts),
            skill.codes[len(X) :],
            offsets_of(np.bincount(sequences)),
            np.array(history.lengths[rows]),
            skill.codes[: len(X)],
            sets.skill_starts,
            sets.skills,
            sets.n_skills,
        )
        spread = HistoryArray(log.rearranged(answers, log.starts), sequences, unsort(lengths, rows))
        return X.assign(history=spread)


@inlined
def _place(skills: Array, rounds: Array, first_seen: Array, now: int) -> tuple[int, int]:
    """The round after the last of any of these skills, and when the first of them appeared."""
    latest, first = 0, now
    for skill in skills:
        if rounds[skill]:
            latest, first = max(latest, rounds[skill]), min(first, first_seen[skill])
    return latest + 1, first


@kernel
def _round_robin(
    starts: Array,
    answered: Array,
    row_starts: Array,
    step: Array,
    asked: Array,
    skill_starts: Array,
    skills: Array,
    n_skills: int,
) -> tuple[Array, Array]:
    """The answers' new order, and how many of its student's answers then precede each row."""
    order, lengths = np.empty(len(answered), np.int64), np.empty(len(asked), np.int32)
    rounds, first_seen = np.zeros(n_skills, np.int64), np.zeros(n_skills, np.int64)
    for student in range(len(starts) - 1):
        begin, size = starts[student], starts[student + 1] - starts[student]
        first_row, n_rows = row_starts[student], row_starts[student + 1] - row_starts[student]
        keys, row_keys, row = np.empty(size, np.int64), np.empty(n_rows, np.int64), 0
        rounds[:] = 0
        for now in range(size + 1):
            while row < n_rows and step[first_row + row] == now:
                question = asked[first_row + row]
                members = skills[skill_starts[question] : skill_starts[question + 1]]
                attempt, first = _place(members, rounds, first_seen, now)
                row_keys[row] = attempt * (size + 1) + first
                row += 1
            if now < size:
                question = answered[begin + now]
                members = skills[skill_starts[question] : skill_starts[question + 1]]
                attempt, first = _place(members, rounds, first_seen, now)
                keys[now] = attempt * (size + 1) + first
                for skill in members:
                    if not rounds[skill]:
                        first_seen[skill] = now
                    rounds[skill] = attempt
        ranked = np.argsort(keys, kind="mergesort")
        places = np.searchsorted(keys[ranked], row_keys)
        for now in range(size):
            order[begin + now] = begin + ranked[now]
        for row in range(n_rows):
            lengths[first_row + row] = places[row]
    return order, lengths
