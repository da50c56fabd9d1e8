"""BKT's state is the chance that each skill is not yet mastered.

The state begins with the number of answers and the chance of each level of ability (one level,
without ability). Then each skill has that chance for each level, the number of answers at its last
one if forgetting needs it, and that answer's label if pairs do. A skill's zeros mean no answer
yet. The chance of *not* knowing is kept, since it stays precise through a long run of successes.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_kt._compute.jit import inlined, kernel
from sklearn_kt._compute.simd import LANES
from sklearn_kt.models._recurrence import Scan
from sklearn_kt.models.bkt._table import (
    BASE,
    EMIT,
    MOVE,
    OPENING,
    PAIR,
    PRIOR,
    SKILL,
    START,
    Table,
    move_row,
)
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray

CHANCE, MASTERY, DRAW = range(3)
LEVELS = np.linspace(-3.25, 3.25, LANES)  # of ability, in standard deviations
LEVEL_CHANCES = np.exp(-(LEVELS**2) / 2) / np.exp(-(LEVELS**2) / 2).sum()

_TINY = 1e-12  # an answer that the model calls impossible must not divide by zero


@inlined
def _kept(state: Array, values: Array, members: Array, member: int, last: int) -> Any:
    """The share of mastery that has outlasted the answers on other skills."""
    gap = state[0] - state[last]
    return math.pow(1 - values[members[member, BASE] + MOVE, 1], gap) if gap else 1.0


@inlined
def _shifted(chance: float, odds: float) -> Any:
    return chance if odds == 1 else chance * odds / (chance * odds + 1 - chance)


@kernel
def _scan(
    starts: Array,
    answered: Array,
    correct: Array,
    query_starts: Array,
    step: Array,
    asked: Array,
    start: Array,
    state: Array,
    out: Array,
    skill_starts: Array,
    members: Array,
    keys: Array,
    values: Array,
    odds: Array,
    width: int,
    gaps: bool,
    mode: int,
) -> None:
    """Fill ``out`` and the zeroed ``state``. To DRAW, ``out`` comes in with uniform numbers."""
    levels = len(odds)
    for slot in range(len(start)):
        state[slot] = start[slot]
    for sequence in range(len(starts) - 1):
        if sequence:  # undo only what the last sequence touched, as skills may be many
            for slot in range(1 + levels):
                state[slot] = start[slot]
            for answer in range(starts[sequence - 1], starts[sequence]):
                question = answered[answer]
                for member in range(skill_starts[question], skill_starts[question + 1]):
                    block = 1 + levels + width * members[member, SKILL]
                    for slot in range(block, block + width):
                        state[slot] = start[slot] if slot < len(start) else 0.0
        query = query_starts[sequence]
        for answer in range(starts[sequence], starts[sequence + 1] + 1):
            while query < query_starts[sequence + 1] and step[query] == answer - starts[sequence]:
                first, stop = skill_starts[asked[query]], skill_starts[asked[query] + 1]
                value = 0.0
                for member in range(first, stop):
                    block, row = 1 + levels + width * members[member, SKILL], members[member, EMIT]
                    kept = _kept(state, values, members, member, block + levels) if gaps else 1.0
                    for level in range(levels):
                        no = state[block + level]
                        no = no * kept + (1 - kept) if no else 1 - values[members[member, PRIOR], 0]
                        if mode == MASTERY:
                            value += state[1 + level] * (1 - no)
                        else:
                            value += state[1 + level] * (
                                no * _shifted(values[row, 1], odds[level])
                                + (1 - no) * _shifted(1 - values[row, 0], odds[level])
                            )
                value = value / (stop - first) if value < stop - first else 1.0
                if mode == DRAW:
                    value = 1.0 if out[query] < value else 0.0
                    if answer < starts[sequence + 1]:
                        correct[answer] = value
                out[query] = value
                query += 1
            if answer == starts[sequence + 1]:
                break

            first, stop = skill_starts[answered[answer]], skill_starts[answered[answer] + 1]
            right, evidence = np.int64(correct[answer]), 0.0
            for level in range(levels):
                likelihood = 0.0
                for member in range(first, stop):
                    block, row = 1 + levels + width * members[member, SKILL], members[member, EMIT]
                    slot = block + level
                    kept = _kept(state, values, members, member, block + levels) if gaps else 1.0
                    prior = members[member, OPENING]
                    prior = members[member, PRIOR] if prior < 0 else prior + right
                    no = state[slot] * kept + (1 - kept) if state[slot] else 1 - values[prior, 0]
                    guess = _shifted(values[row, 1], odds[level])
                    succeed = _shifted(1 - values[row, 0], odds[level])
                    without = no * (1 - right + (2 * right - 1) * guess + _TINY)
                    chance = without + (1 - no) * (1 - right + (2 * right - 1) * succeed + _TINY)
                    likelihood += chance
                    previous = np.int64(state[block + width - 1] if state[slot] else START)
                    row, no = move_row(members, keys, member, previous), without / chance
                    state[slot] = no * (1 - values[row, 0]) + (1 - no) * values[row, 1] + 1e-200
                if levels > 1:
                    state[1 + level] = state[1 + level] * likelihood + 1e-200
                    evidence += state[1 + level]
            if levels > 1:
                for level in range(levels):
                    state[1 + level] /= evidence
            state[0] += 1
            for member in range(first, stop):
                block = 1 + levels + width * members[member, SKILL]
                if gaps:
                    state[block + levels] = state[0]
                if members[member, PAIR] >= 0:
                    state[block + width - 1] = members[member, PAIR] & START


@dataclass(frozen=True)
class BKTRecurrence:
    """``values`` has the probabilities of the table's rows, and ``spread`` is that of ability."""

    table: Table
    values: Array
    spread: float
    mode: int = CHANCE
    grain = 50_000

    def start(self) -> Array:
        return np.append(0.0, LEVEL_CHANCES if self.table.variant.ability else 1.0)

    def _arguments(self, questions: Questions) -> tuple[int, tuple[Any, ...]]:
        """The size of the state, and the kernel's arguments that no batch changes."""
        variant = self.table.variant
        odds = np.exp(self.spread * LEVELS) if variant.ability else np.ones(1)
        gaps = variant.forget == "intervening"
        width = len(odds) + gaps + bool(variant.pair_by)
        rows = questions.skill_starts, self.table.members(questions), self.table.keys, self.values
        return 1 + len(odds) + width * questions.n_skills, (*rows, odds, width, gaps)

    def bind(self, questions: Questions) -> Scan:
        size, arguments = self._arguments(questions)
        arguments += (self.mode,)

        def scan(batch: Batch, start: Array) -> tuple[Array, Array]:
            state, out = np.zeros(max(size, len(start))), np.empty(len(batch.asked))
            _scan(*batch.arrays, start, state, out, *arguments)
            return out, state

        return scan

    def draw(self, batch: Batch, rng: np.random.Generator) -> Array:
        """Draw an outcome for each query, which replaces that of the answer that follows it."""
        size, arguments = self._arguments(batch.questions)
        out = rng.random(len(batch.asked))
        _scan(*batch.arrays, self.start(), np.zeros(size), out, *arguments, DRAW)
        return out.astype(np.int64)
