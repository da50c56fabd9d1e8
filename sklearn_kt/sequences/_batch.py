"""From the rows of a sequence table to the flat arrays that models scan."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_kt._compute.ragged import offsets_of, ranges, renumber, run_offsets, stable_order
from sklearn_kt._compute.threads import balanced_spans
from sklearn_kt.sequences._labels import Coded
from sklearn_kt.sequences._log import as_coded, code_column
from sklearn_kt.sequences._vocabulary import Questions, Unseen, Vocabulary


@dataclass(frozen=True)
class Batch:
    """Students' answers, and the queries put to a model along the way.

    Sequence ``s`` has the answers ``starts[s]:starts[s + 1]`` and the queries
    ``query_starts[s]:query_starts[s + 1]``. Query ``j`` asks question ``asked[j]`` after
    ``step[j]`` of the sequence's answers; steps never fall within a sequence, and may repeat or
    skip. Answers are inputs only. Targets, where there are any, belong to the queries.
    """

    questions: Questions
    starts: np.ndarray  # int64
    answered: np.ndarray  # int32, the question of each answer
    correct: np.ndarray  # int8
    query_starts: np.ndarray  # int64
    step: np.ndarray  # int32
    asked: np.ndarray  # int32
    answer_numbers: dict[str, np.ndarray]  # float64, NaN where missing
    query_numbers: dict[str, np.ndarray]  # `time` only: the rest would give the outcome away

    @property
    def n_sequences(self) -> int:
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """``starts, answered, correct, query_starts, step, asked``, to pass to a kernel."""
        return self.starts, self.answered, self.correct, self.query_starts, self.step, self.asked

    @property
    def query_sequences(self) -> np.ndarray:
        """The sequence of each query."""
        return np.repeat(np.arange(self.n_sequences), np.diff(self.query_starts))

    @property
    def state_rows(self) -> np.ndarray:
        """Each query's row in an array of every sequence's states, its start state included."""
        sequences = self.query_sequences
        return self.starts[sequences] + sequences + self.step

    def compact(self) -> "Batch":
        """Without the questions that are neither asked nor answered."""
        used, codes = renumber(np.concatenate([self.asked, self.answered]), len(self.questions))
        asked, answered = codes[: len(self.asked)], codes[len(self.asked) :]
        return replace(self, questions=self.questions[used], asked=asked, answered=answered)

    def part(self, first: int, stop: int) -> "Batch":
        """The sequences ``first:stop``, without copying their answers."""
        starts, query_starts = self.starts[first : stop + 1], self.query_starts[first : stop + 1]
        answers, queries = slice(starts[0], starts[-1]), slice(query_starts[0], query_starts[-1])
        return self._gather(starts - starts[0], answers, query_starts - query_starts[0], queries)

    def parts(self, n_parts: int) -> list["Batch"]:
        """At most ``n_parts`` runs of whole sequences, about equal in work."""
        if n_parts <= 1:
            return [self]
        spans = balanced_spans(self.starts + self.query_starts, n_parts)
        return [self.part(*span) for span in spans]

    def select(self, sequences: np.ndarray) -> tuple["Batch", np.ndarray]:
        """The given sequences, and the positions of their queries in this batch."""
        n_answers = self.starts[sequences + 1] - self.starts[sequences]
        n_queries = self.query_starts[sequences + 1] - self.query_starts[sequences]
        answers = ranges(self.starts[sequences], n_answers)
        queries = ranges(self.query_starts[sequences], n_queries)
        return self._gather(offsets_of(n_answers), answers, offsets_of(n_queries), queries), queries

    def _gather(
        self, starts: np.ndarray, answers: Any, query_starts: np.ndarray, queries: Any
    ) -> "Batch":
        return Batch(
            self.questions,
            starts,
            self.answered[answers],
            self.correct[answers],
            query_starts,
            self.step[queries],
            self.asked[queries],
            {name: values[answers] for name, values in self.answer_numbers.items()},
            {name: values[queries] for name, values in self.query_numbers.items()},
        )

    def asking(self, asked: np.ndarray) -> "Batch":
        """The batch in which query ``j`` gives way to one for each question in ``asked[j]``."""
        width = asked.shape[1]
        return replace(
            self,
            query_starts=self.query_starts * width,
            step=np.repeat(self.step, width),
            asked=asked.astype(np.int32, copy=False).ravel(),
            query_numbers={n: np.repeat(v, width) for n, v in self.query_numbers.items()},
        )


def make_batch(
    X: pd.DataFrame, vocabulary: Vocabulary, *, learn: bool = False, unseen: Unseen | None = None
) -> tuple[Batch, np.ndarray | slice, Vocabulary]:
    """Run each student of a checked table once, up to their last row, with a query for each row.

    Returns the batch, ``order`` such that its queries are the rows ``X.iloc[order]``, and the
    vocabulary: with ``learn``, extended by the labels of X's rows, never by those of histories.
    """
    if absent := [n for n in (*vocabulary.labels, *vocabulary.numbers) if n not in X.columns]:
        raise ValueError(
            f"This model uses the column {absent[0]!r}, which X lacks. Give it to make_sequences "
            "as item=, time= or features=; its cells may be missing."
        )
    history = X["history"].array
    order = stable_order(
        history.log.starts[history.sequences] + history.sequences + history.lengths
    )
    sequences, step = history.sequences[order], np.array(history.lengths[order])
    query_starts = run_offsets(sequences)
    log = history.log.heads(sequences[query_starts[:-1]], step[query_starts[1:] - 1])

    own = {name: as_coded(code_column(name, X[name]))[order] for name in vocabulary.labels}
    if learn:
        vocabulary = vocabulary.extended({name: column.labels for name, column in own.items()})
    question, values = distinct_questions(
        {name: Coded.concatenate([own[name], as_coded(log.column(name))]) for name in own}
    )
    batch = Batch(
        vocabulary.encode(values, unseen),
        # Copies, since a worker's log is read-only, for which kernels would compile again.
        np.array(log.starts),
        question[len(step) :],
        np.array(log.columns["correct"]),
        query_starts,
        step,
        question[: len(step)],
        {name: as_numbers(name, log.column(name)) for name in vocabulary.numbers},
        {n: as_numbers(n, code_column(n, X[n])[order]) for n in vocabulary.numbers if n == "time"},
    )
    return batch, order, vocabulary


def distinct_questions(columns: dict[str, Coded]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each row's question, and each question's label in every column."""
    skill, *others = columns.values()
    if not others:
        return skill.codes, {"skill": skill.labels}
    question = skill.codes
    for column in others:
        key = question.astype(np.int64) * len(column.labels) + column.codes
        question = pd.factorize(key)[0].astype(np.int32)
    example = np.empty(question.max() + 1, np.intp)
    example[question] = np.arange(len(question))
    return question, {name: column[example].values() for name, column in columns.items()}


def as_numbers(name: str, column: np.ndarray | Coded) -> np.ndarray:
    if not isinstance(column, Coded):
        return np.require(column, np.float64, "W")
    try:
        return column.labels.astype(np.float64)[column.codes]
    except (TypeError, ValueError):
        raise ValueError(f"The column {name!r} must hold numbers for this model.") from None
