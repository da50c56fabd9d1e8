"""PFA's penalised logistic regression, solved by Newton's method."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from sklearn_kt._compute.jit import kernel
from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.models.pfa._recurrence import PFARecurrence, logit
from sklearn_kt.sequences import Batch

Array = np.ndarray

USUAL_ALPHA = 15.0
_POPULATION_PENALTY = 0.1
_MAX_STEPS = 100


@dataclass(frozen=True)
class Evidence:
    """The loss on past rows near its minimum, as ``x @ curvature @ x / 2 - pull @ x``."""

    curvature: sparse.csr_array
    pull: Array

    @classmethod
    def none(cls) -> "Evidence":
        return cls(sparse.csr_array((0, 0)), np.zeros(0))

    def grown(self, size: int) -> "Evidence":
        """With room for the parameters of new skills."""
        curvature = self.curvature.copy()
        curvature.resize((size, size))
        return Evidence(curvature, np.pad(self.pull, (0, size - len(self.pull))))


@kernel
def _derivatives(
    params: Array,
    asked: Array,
    skill_starts: Array,
    skills: Array,
    terms: Array,
    y: Array,
    weight: Array,
    block_starts: Array,
) -> tuple[float, Array, Array]:
    """The log-loss, its gradient, and its Hessian as a 3 x 3 block per question and skill pair."""
    loss, term = 0.0, 0
    gradient, blocks = np.zeros(params.shape), np.zeros((block_starts[-1], 3, 3))
    for query, question in enumerate(asked):
        first, stop = skill_starts[question], skill_starts[question + 1]
        odds = logit(params, skills, first, stop, terms, term)
        small = math.exp(-abs(odds))
        chance = (1.0 if odds > 0 else small) / (1 + small)
        loss += weight[query] * (max(odds, 0.0) - odds * y[query] + math.log(1 + small))
        error, spread = weight[query] * (chance - y[query]), weight[query] * chance * (1 - chance)
        block = block_starts[question]
        for a in range(term, term + stop - first):
            left = (1.0, np.float64(terms[a, 0]), np.float64(terms[a, 1]))
            for i in range(3):
                gradient[skills[first + a - term], i] += error * left[i]
            for b in range(term, term + stop - first):
                for i in range(3):
                    blocks[block, i, 0] += spread * left[i]
                    blocks[block, i, 1] += spread * left[i] * terms[b, 0]
                    blocks[block, i, 2] += spread * left[i] * terms[b, 1]
                block += 1
        term += stop - first
    return loss, gradient, blocks


class LogLoss:
    """The log-loss of a batch's queries as a function of the (skills, 3) parameters."""

    def __init__(
        self, counter: PFARecurrence, batch: Batch, y: Array, weight: Array, n_skills: int
    ) -> None:
        # The cut depends on the data alone, so the result does not depend on the cores.
        parts = batch.parts(min(2 * (len(y) // 30_000), 2 + len(y) // 500_000, 32))
        terms = run_parallel(lambda part: counter.count(part, counter.start())[0], parts)
        cuts = np.cumsum([len(part.asked) for part in parts])[:-1]
        self.parts = list(zip(parts, terms, np.split(y, cuts), np.split(weight, cuts), strict=True))
        self.n_skills = n_skills

        starts, skills = batch.questions.skill_starts, batch.questions.skills
        sizes = np.diff(starts) * (np.bincount(batch.asked, minlength=len(starts) - 1) > 0)
        self.block_starts = offsets_of(sizes**2)
        partners = np.repeat(sizes, sizes)
        row = np.repeat(skills[ranges(starts[:-1], sizes)], partners).astype(np.int64)
        column = skills[ranges(np.repeat(starts[:-1], sizes), partners)]
        pairs, self.pair_of_block = np.unique(row * n_skills + column, return_inverse=True)
        self.layout = pairs % n_skills, np.searchsorted(pairs // n_skills, np.arange(n_skills + 1))

    def __call__(self, params: Array) -> tuple[float, Array, sparse.csr_array]:
        def derivatives(task: tuple[Batch, Array, Array, Array]) -> tuple[float, Array, Array]:
            part, terms, y, weight = task
            members = part.questions.skill_starts, part.questions.skills
            return _derivatives(params, part.asked, *members, terms, y, weight, self.block_starts)

        loss, gradient, blocks = map(sum, zip(*run_parallel(derivatives, self.parts), strict=True))
        merged = np.zeros((len(self.layout[0]), 3, 3))
        np.add.at(merged, self.pair_of_block, blocks)
        hessian = sparse.bsr_array((merged, *self.layout), shape=(params.size, params.size))
        return loss, np.ravel(gradient), hessian.tocsr()


def minimise(
    log_loss: LogLoss, past: Evidence, start: Array, alpha: Array
) -> tuple[Array, Evidence]:
    """Minimise log-loss + past evidence + ``alpha / 2`` x squared distance from the mean skill."""
    past = past.grown(start.size)

    def penalty_gradient(x: Array) -> Array:
        by_skill = x.reshape(-1, 3)
        mean = by_skill.mean(axis=0)
        return (alpha * (by_skill - mean) + _POPULATION_PENALTY / len(by_skill) * mean).ravel()

    x, step, best = start.ravel(), np.zeros(start.size), np.inf
    for _ in range(_MAX_STEPS):
        trial = x + step
        loss, gradient, hessian = log_loss(trial.reshape(-1, 3))
        past_slope = past.curvature @ trial
        loss += trial @ (past_slope / 2 - past.pull + penalty_gradient(trial) / 2)
        if not loss <= best + 1e-9 * abs(best):
            step /= 4
            continue
        x, best = trial, loss
        curvature, gradient = hessian + past.curvature, gradient + past_slope - past.pull
        slope = gradient + penalty_gradient(x)
        system = LinearOperator(
            curvature.shape, lambda v, h=curvature: h @ v + penalty_gradient(v), dtype=float
        )
        step = cg(system, -slope, rtol=1e-6, M=_block_inverse(curvature, alpha))[0]
        evidence = Evidence(curvature, curvature @ x - gradient)
        if -slope @ step < 1e-3:  # convergence is quadratic, so this last step all but ends it
            x = x + step
            break
    return x.reshape(-1, 3), evidence


def _own_blocks(curvature: sparse.csr_array) -> Array:
    """Each skill's 3 x 3 block: the whole matrix where no question has several skills."""
    blocks = np.empty((curvature.shape[0] // 3, 3, 3))
    for apart in range(3):
        diagonal = curvature.diagonal(apart)
        for i in range(3 - apart):
            blocks[:, i, i + apart] = blocks[:, i + apart, i] = diagonal[i::3]
    return blocks


def _block_inverse(curvature: sparse.csr_array, alpha: Array) -> LinearOperator:
    inverses = np.linalg.inv(_own_blocks(curvature) + np.diag(alpha))
    return LinearOperator(
        curvature.shape, lambda v: (inverses @ v.reshape(-1, 3, 1)).ravel(), dtype=float
    )


def estimate_alpha(params: Array, evidence: Evidence, alpha: Array) -> Array:
    """The inverse variance of each parameter across skills, by MacKay's evidence updates."""
    blocks, spread = _own_blocks(evidence.curvature), params - params.mean(axis=0)
    pull = (blocks + np.diag(alpha)) @ spread[:, :, None]
    for _ in range(8):
        covariance = np.linalg.inv(blocks + np.diag(alpha))
        spread = (covariance @ pull)[:, :, 0]
        measured = (1 - alpha * covariance.diagonal(axis1=1, axis2=2)).sum(axis=0)
        # As if three more skills had shown the usual spread, for logs that have few.
        alpha = (measured + 3) / ((spread**2).sum(axis=0) + 3 / USUAL_ALPHA)
    return alpha
