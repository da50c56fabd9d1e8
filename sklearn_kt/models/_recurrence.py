"""The one statement of a fitted model that prediction, the probes and the tracer all run on."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from sklearn_kt._compute.threads import n_threads, run_parallel
from sklearn_kt.sequences import Batch, Questions

Scan = Callable[[Batch, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""``scan(batch, state)`` runs each sequence of the batch from ``state``.

It returns a value for each query, and a new array with the state after the last answer of the
last sequence. It changes neither argument, and may be called from several threads at once. So a
batch of one answer is an update, and a batch of one query is a prediction.
"""


class Recurrence(Protocol):
    """A student's state, how an answer changes it, and what it predicts."""

    #: How many answers and queries make a part worth a thread of its own. Parts are cut to
    #: between one and four times this, which bounds the memory of a scan.
    grain: int

    def start(self) -> np.ndarray:
        """The state of a student without answers: a flat array, which a scan may lengthen."""

    def bind(self, questions: Questions) -> Scan:
        """Work out what depends on the questions alone, for any batches that share them."""


def scan_batch(recurrence: Recurrence, batch: Batch, description: str = "Predicting") -> np.ndarray:
    """The value of every query, with each sequence run from the start state, on all cores."""
    scan, start = recurrence.bind(batch.questions), recurrence.start()
    grains = (len(batch.answered) + len(batch.asked)) // recurrence.grain
    parts = batch.parts(max(min(grains, n_threads()), grains // 4))
    return np.concatenate(run_parallel(lambda part: scan(part, start)[0], parts, description))


def scan_skills(
    recurrence: Recurrence, batch: Batch, skills: np.ndarray, block_size: int = 2**21
) -> Iterator[np.ndarray]:
    """Ask each of ``skills`` in place of every query, and yield (queries, skills) in blocks.

    A block has whole sequences and about ``block_size`` values. The questions keep their other
    labels, but have no item, since an item belongs to its own skill.
    """
    old = batch.questions
    kept = [codes for name, codes in old.labels.items() if name != "item"]
    _, examples, context = np.unique(
        np.column_stack([np.zeros(len(old)), *kept]), axis=0, return_index=True, return_inverse=True
    )
    source = np.repeat(examples, len(skills))
    questions = Questions(
        np.concatenate([old.skill_starts, old.skill_starts[-1] + 1 + np.arange(len(source))]),
        np.concatenate([old.skills, np.tile(skills, len(examples))], dtype=np.int32),
        {
            name: np.append(
                codes, np.full_like(source, -1) if name == "item" else codes[source]
            ).astype(np.int32)
            for name, codes in old.labels.items()
        },
        old.n_skills,
    )
    first_asked = (len(old) + context.ravel() * len(skills)).astype(np.int32)
    columns = np.arange(len(skills), dtype=np.int32)
    batch = replace(batch, questions=questions)
    for part in batch.parts(len(batch.asked) * len(skills) // block_size):
        asking = part.asking(first_asked[part.asked][:, None] + columns)
        yield scan_batch(recurrence, asking).reshape(-1, len(skills))
