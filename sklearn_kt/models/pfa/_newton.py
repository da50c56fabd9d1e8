"""PFA's penalised logistic regression, solved by Newton's method.

The penalty is ``alpha / 2`` times each parameter's squared distance from its mean over the skills.
"""

import numpy as np

from sklearn_kt._compute.jit import inlined, kernel
from sklearn_kt.models.pfa._likelihood import Evidence, LogLoss, multiply

Array = np.ndarray

USUAL_ALPHA = 15.0
_MEAN_PENALTY = 0.1  # keeps the mean finite where the outcomes can be separated
_MAX_STEPS = 100


@kernel
def _penalty_gradient(x: Array, alpha: Array) -> Array:
    gradient = np.empty(x.shape)
    for i in range(3):
        mean = 0.0
        for skill in range(len(x)):
            mean += x[skill, i] / len(x)
        for skill in range(len(x)):
            gradient[skill, i] = alpha[i] * (x[skill, i] - mean) + _MEAN_PENALTY / len(x) * mean
    return gradient


@inlined
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for skill in range(len(a)):
        total += a[skill, 0] * b[skill, 0] + a[skill, 1] * b[skill, 1] + a[skill, 2] * b[skill, 2]
    return total


@inlined
def _add(target: Array, scale: float, other: Array) -> None:
    for skill in range(len(target)):
        for i in range(3):
            target[skill, i] += scale * other[skill, i]


@kernel
def _solve(
    pairs: Array, curvature: Array, own_pairs: Array, inverses: Array, alpha: Array, residual: Array
) -> Array:
    """Conjugate gradients, compiled since SciPy's cost more than a small log's whole fit.

    They are preconditioned by the inverse of each skill's own block, which is nearly the whole
    inverse where no question has several skills. ``residual`` is overwritten.
    """
    x, direction = np.zeros(residual.shape), multiply(own_pairs, inverses, residual)
    size = _dot(residual, direction)
    enough = 1e-10 * size
    for _ in range(10 * residual.size):
        if not size > enough:
            break
        change = multiply(pairs, curvature, direction)
        _add(change, 1.0, _penalty_gradient(direction, alpha))
        length = size / _dot(direction, change)
        _add(x, length, direction)
        _add(residual, -length, change)
        following = multiply(own_pairs, inverses, residual)
        size, before = _dot(residual, following), size
        _add(following, size / before, direction)
        direction = following
    return x


@kernel
def _invert(blocks: Array, alpha: Array) -> Array:
    """The inverse of each symmetric 3 x 3 block, with ``alpha`` added to its diagonal."""
    inverses = np.empty(blocks.shape)
    for n in range(len(blocks)):
        a, d, f = blocks[n, 0, 0] + alpha[0], blocks[n, 1, 1] + alpha[1], blocks[n, 2, 2] + alpha[2]
        b, c, e = blocks[n, 0, 1], blocks[n, 0, 2], blocks[n, 1, 2]
        ab, ac, bc = c * e - b * f, b * e - c * d, b * c - a * e
        cofactors = (d * f - e * e, ab, ac, ab, a * f - c * c, bc, ac, bc, a * d - b * b)
        determinant = a * cofactors[0] + b * ab + c * ac
        for cell in range(9):
            inverses[n, cell // 3, cell % 3] = cofactors[cell] / determinant
    return inverses


def minimise(
    log_loss: LogLoss, start: Array, alpha: Array, tolerance: float
) -> tuple[Array, Evidence]:
    """The parameters, once a step gains less than ``tolerance``, and the evidence for them."""
    pairs = log_loss.pairs
    own = pairs[:, 0] == pairs[:, 1]
    x, step, best = start, np.zeros(start.shape), np.inf
    for _ in range(_MAX_STEPS):
        trial = x + step
        loss, gradient, curvature = log_loss(trial)
        penalty = _penalty_gradient(trial, alpha)
        loss += float(np.vdot(trial, penalty)) / 2
        if not loss <= best + 1e-9 * abs(best):
            step /= 4
            continue
        x, best, slope = trial, loss, gradient + penalty
        evidence = Evidence(pairs, curvature, multiply(pairs, curvature, x) - gradient)
        step = _solve(pairs, curvature, pairs[own], _invert(curvature[own], alpha), alpha, -slope)
        if -np.vdot(slope, step) < tolerance:  # convergence is quadratic, so this step ends it
            return x + step, evidence
    return x, evidence


def estimate_alpha(params: Array, evidence: Evidence, alpha: Array) -> Array:
    """The inverse variance of each parameter across skills, by MacKay's evidence updates."""
    own = evidence.pairs[:, 0] == evidence.pairs[:, 1]
    own_pairs, blocks = evidence.pairs[own], evidence.curvature[own]
    spread = params - params.mean(axis=0)
    pull = multiply(own_pairs, blocks, spread) + alpha * spread
    for _ in range(8):
        covariance = _invert(blocks, alpha)
        spread = multiply(own_pairs, covariance, pull)
        measured = len(blocks) - alpha * covariance.sum(axis=0).diagonal()
        # As if three more skills had shown the usual spread, for logs that have few.
        alpha = (measured + 3) / ((spread**2).sum(axis=0) + 3 / USUAL_ALPHA)
    return alpha
