"""Cutting students' sequences into the minibatches of training."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt._compute.threads import balanced_spans
from sklearn_kt.sequences import Batch

Array = np.ndarray

_SHARD_SIZE = 1600
_SMALLEST_SHARD = 250


@dataclass(frozen=True)
class Examples:
    """A batch with a target and a weight for each query."""

    batch: Batch
    y: Array
    weight: Array

    def __len__(self) -> int:
        return len(self.y)

    def select(self, sequences: Array) -> "Examples":
        batch, queries = self.batch.select(sequences)
        return Examples(batch, self.y[queries], self.weight[queries])

    def windows(self, longest: int) -> "Examples":
        """Each sequence cut into equal windows, which a network reads from its start state."""
        batch, lengths = self.batch, np.diff(self.batch.starts)
        counts = np.maximum(1, -(-lengths // longest))
        sizes = np.maximum(1, -(-lengths // counts))
        counts = np.maximum(1, -(-lengths // sizes))
        within = ranges(np.zeros_like(counts), counts) * np.repeat(sizes, counts)
        starts = np.append(np.repeat(batch.starts[:-1], counts) + within, batch.starts[-1])
        # A query at a cut ends the earlier window, so that only first answers lack a history.
        sequence = batch.query_sequences
        window = offsets_of(counts)[sequence] + np.maximum(batch.step - 1, 0) // sizes[sequence]
        query_starts = offsets_of(np.bincount(window, minlength=len(within)))
        step = (batch.step - within[window]).astype(np.int32)
        return replace(
            self, batch=replace(batch, starts=starts, query_starts=query_starts, step=step)
        )


@dataclass(frozen=True)
class Shard:
    """Some sequences of a minibatch, which one thread takes through the network."""

    examples: Examples
    sequences: Array
    seed: int


class Minibatches:
    """Shuffled minibatches of about ``size`` rows, each as a list of shards.

    The shards depend on the data alone, so a fit does not depend on the number of cores.
    """

    def __init__(self, examples: Examples, size: int, sharded: bool, rng: np.random.Generator):
        self.examples, self.sharded, self.rng = examples, sharded, rng
        self.n_queries = np.diff(examples.batch.query_starts)
        self.useful = np.flatnonzero(self.n_queries)
        self.n_batches = min(max(1, round(len(examples) / size)), len(self.useful))

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[list[Shard]]:
        order = self.rng.permutation(self.useful)
        lengths = np.diff(self.examples.batch.starts)[order] + 1
        for first, stop in balanced_spans(offsets_of(self.n_queries[order]), self.n_batches):
            work = int(lengths[first:stop].sum())
            n_shards = 2 * max(1, work // (2 * _SHARD_SIZE))
            if not self.sharded or work < 2 * _SMALLEST_SHARD:
                n_shards = 1
            n_shards = min(n_shards, stop - first)
            # Longest first, there and back, which makes the shards about equal.
            ranked = order[first:stop][np.argsort(-lengths[first:stop], kind="stable")]
            turn = np.arange(len(ranked)) % (2 * n_shards)
            seat = np.minimum(turn, 2 * n_shards - 1 - turn)
            seeds = self.rng.integers(2**63, size=n_shards).tolist()
            yield [Shard(self.examples, ranked[seat == n], seed) for n, seed in enumerate(seeds)]
