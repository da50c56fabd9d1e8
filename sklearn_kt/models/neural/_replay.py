"""The recurrence of a network that looks back at past answers, as attention does."""

from dataclasses import dataclass

import numpy as np
import torch

from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt.models._recurrence import Scan
from sklearn_kt.models.neural._network import Network, one_thread
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray


@dataclass(frozen=True)
class ReplayRecurrence:
    """The state is the student's answers themselves, which the network reads anew each time.

    It holds their number, then for all of them the outcomes, the sizes of their skill sets and
    each other column of labels, and last the skills. Only the last ``span`` are kept, if given.
    """

    network: Network
    span: int | None = None
    grain = 4096

    def start(self) -> Array:
        return np.zeros(1, np.int32)

    def bind(self, questions: Questions) -> Scan:
        return self._scan

    def _scan(self, batch: Batch, state: Array) -> tuple[Array, Array]:
        batch = batch.compact()
        batch = _after(state, batch) if state[0] else batch
        chances = np.empty(0)
        if len(batch.asked):
            with one_thread(), torch.no_grad():
                chances = self.network(batch).double().sigmoid().numpy()
        first, stop = batch.starts[-2:]
        last = slice(first if self.span is None else max(first, stop - self.span), stop)
        past = batch.questions[batch.answered[last]]
        columns = [batch.correct[last], np.diff(past.skill_starts), *past.labels.values()]
        return chances, np.concatenate([[len(past)], *columns, past.skills], dtype=np.int32)


def _after(state: Array, batch: Batch) -> Batch:
    """The batch with the answers of ``state`` put before each of its sequences."""
    n, old = int(state[0]), batch.questions
    end = 1 + n * (2 + len(old.labels))
    correct, sizes, *labels = state[1:end].reshape(-1, n)
    questions = Questions(
        np.concatenate([old.skill_starts, old.skill_starts[-1] + np.cumsum(sizes)]),
        np.concatenate([old.skills, state[end:]]),
        {
            name: np.append(old.labels[name], new)
            for name, new in zip(old.labels, labels, strict=True)
        },
        old.n_skills,
    )
    lengths = np.diff(batch.starts)
    begins = np.column_stack([np.full_like(lengths, len(batch.answered)), batch.starts[:-1]])
    source = ranges(begins.ravel(), np.column_stack([np.full_like(lengths, n), lengths]).ravel())
    return Batch(
        questions,
        offsets_of(lengths + n),
        np.concatenate([batch.answered, len(old) + np.arange(n)], dtype=np.int32)[source],
        np.concatenate([batch.correct, correct], dtype=np.int8)[source],
        batch.query_starts,
        batch.step + np.int32(n),
        batch.asked,
        {},
        {},
    )
