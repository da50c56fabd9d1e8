"""The boosted model's state is that of its features and of each inner model, end to end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from sklearn_kt._compute.jit import kernel
from sklearn_kt.models._recurrence import Scan
from sklearn_kt.models.boosted._forest import Forest
from sklearn_kt.models.boosted._linear import weigh
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray

# Beyond this, the log-odds of a single-precision chance are mostly rounding error.
_SUREST = 1e-4


@kernel
def log_odds_of(chances: Array, low: float, high: float) -> Array:
    """An inner model's opinion, within limits, on the scale on which opinions are added."""
    log_odds = np.empty(len(chances))
    for row, chance in enumerate(chances):
        log_odds[row] = min(max(np.log((chance + _SUREST) / (1 - chance + _SUREST)), low), high)
    return log_odds


@dataclass(frozen=True)
class BoostedRecurrence:
    """The log-odds are linear in the features and the inner models' log-odds, plus the trees.

    Each input is kept within its range in training, or a very long history would carry the line
    to certainty.
    """

    features: Any
    limits: Array  # (2, features)
    coefficients: Array
    inner: list[tuple[Any, ...]]  # (recurrence, coefficient, low limit, high limit)
    forest: Forest
    grain = 12_000

    def _starts(self) -> list[Array]:
        return [self.features.start(), *(model.start() for model, *_ in self.inner)]

    def start(self) -> Array:
        return _join(self._starts())

    def bind(self, questions: Questions) -> Scan:
        describe = self.features.bind(questions)
        scans = [(model.bind(questions), settings) for model, *settings in self.inner]
        dtypes = [start.dtype for start in self._starts()]

        def scan(batch: Batch, state: Array) -> tuple[Array, Array]:
            states = _split(state, dtypes)
            values, states[0] = describe(batch, states[0])
            values = np.minimum(np.maximum(values, self.limits[0]), self.limits[1])
            log_odds = weigh(self.coefficients, values) + self.forest.predict(values)
            for number, (inner_scan, (coefficient, low, high)) in enumerate(scans, 1):
                chances, states[number] = inner_scan(batch, states[number])
                log_odds += coefficient * log_odds_of(chances, low, high)
            return expit(log_odds), _join(states)

        return scan


def _join(states: list[Array]) -> Array:
    """The lengths of the states, then the states."""
    return np.concatenate([[len(state) for state in states], *states], dtype=np.float64)


def _split(state: Array, dtypes: list[np.dtype]) -> list[Array]:
    states, first = [], len(dtypes)
    for length, dtype in zip(state[:first].tolist(), dtypes, strict=True):
        states.append(state[first : first + int(length)].astype(dtype))
        first += int(length)
    return states
