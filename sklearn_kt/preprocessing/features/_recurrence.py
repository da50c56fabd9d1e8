"""The features as a recurrence: a start state, and a scan that advances it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sklearn_kt._compute.jit import kernel
from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.preprocessing.features._difficulty import Difficulty
from sklearn_kt.preprocessing.features._records import LONG_NAMES, SHORT_NAMES
from sklearn_kt.preprocessing.features._scan import QUESTION_NAMES, scan_features, start_state
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray

_NO_TIMES = np.empty(0)


def count_names(windows: list[str]) -> list[str]:
    """The names of the counts within each time window."""
    return [f"{count}_{window}" for window in windows for count in ("attempts", "wins")]


def scan_names(windows: list[str], extras: list[str]) -> list[str]:
    """The names of all that the scan can yield, in its order."""
    recalled = [f"{kind}({extra})" for extra in extras for kind in ("last", "mean")]
    block = [*SHORT_NAMES, *LONG_NAMES, *count_names(windows), *recalled]
    return [
        *QUESTION_NAMES,
        *(f"{scope}_{name}" for scope in ("student", "skill") for name in block),
        *(f"item_{name}" for name in SHORT_NAMES),
    ]


def item_codes(questions: Questions) -> Array:
    """Each question's item, or -1."""
    items = questions.labels.get("item")
    return np.full(len(questions), -1, np.int32) if items is None else items


@dataclass(frozen=True)
class FeatureRecurrence:
    """Scans that yield (queries, features): an array, or with ``one_hot`` a sparse matrix."""

    difficulty: Difficulty
    columns: Array  # positions in `scan_names`
    windows: Array  # seconds, ascending
    usual_gap: float
    extras: dict[str, float]  # the typical value of each extra column
    one_hot: bool
    grain = 50_000

    @cached_property
    def _typical(self) -> Array:
        return np.array(list(self.extras.values()), np.float64)

    def start(self) -> Array:
        return start_state(len(self.windows), len(self.extras))

    def bind(self, questions: Questions) -> Callable[[Batch, Array], tuple[Any, Array]]:
        items = item_codes(questions)
        members = questions.skill_starts, questions.skills, items
        table = self.difficulty.describe(questions, items)
        settings = self.windows, self.usual_gap, self._typical, self.columns, self.one_hot

        def scan(batch: Batch, state: Array) -> tuple[Any, Array]:
            extras = np.empty((len(batch.answered), len(self.extras)))
            for number, name in enumerate(self.extras):
                extras[:, number] = batch.answer_numbers[name]
            values, terms, state = scan_features(
                *batch.arrays,
                batch.answer_numbers.get("time", _NO_TIMES),
                batch.query_numbers.get("time", _NO_TIMES),
                extras,
                *members,
                questions.n_skills,
                table,
                *settings,
                state,
            )
            if not self.one_hot:
                return values, state
            sizes = self.difficulty.n_skills, self.difficulty.n_items
            *entries, width = _one_hot(batch.asked, *members, *sizes, values, terms)
            return sparse.csr_matrix(tuple(entries), (len(values), width)), state

        return scan

    def run(self, batch: Batch) -> Any:
        """The features of every query, with each sequence run from the start state."""
        scan, start = self.bind(batch.questions), self.start()
        parts = batch.parts((len(batch.answered) + len(batch.asked)) // self.grain)
        return stack(run_parallel(lambda part: scan(part, start)[0], parts, "Features"))


def stack(blocks: list[Any]) -> Any:
    """The rows of dense or sparse blocks, end to end."""
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


@kernel
def _one_hot(
    asked: Array,
    skill_starts: Array,
    skills: Array,
    items: Array,
    n_skills: int,
    n_items: int,
    values: Array,
    terms: Array,
) -> tuple[Array, Array, Array, int]:
    """Compressed rows, and their width: the values, each skill's 1 and counts, each item's 1."""
    n_values, stride = values.shape[1], 1 + terms.shape[1]
    first_item = n_values + n_skills * stride
    size = len(asked) * (n_values + 1) + len(terms) * stride
    data, columns = np.empty(size), np.empty(size, np.int32)
    row_starts, at, term = np.zeros(len(asked) + 1, np.int64), 0, 0
    for query, question in enumerate(asked):
        for column in range(n_values):
            data[at], columns[at] = values[query, column], column
            at += data[at] != 0
        for member in range(skill_starts[question], skill_starts[question + 1]):
            for field in range(stride if skills[member] < n_skills else 0):
                data[at] = terms[term, field - 1] if field else 1.0
                columns[at] = n_values + skills[member] * stride + field
                at += data[at] != 0
            term += 1
        if 0 <= items[question] < n_items:
            data[at], columns[at] = 1.0, first_item + items[question]
            at += 1
        row_starts[query + 1] = at
    return data[:at], columns[:at], row_starts, first_item + n_items
