"""Logistic regression with a normal prior, which carries one fit's evidence into the next."""

import numpy as np
from scipy.special import expit

from sklearn_kt._compute.jit import kernel
from sklearn_kt.models.boosted._boosting import Rows, log_loss

Array = np.ndarray

_CHUNK = 16_384


@kernel
def weigh(coefficients: Array, values: Array) -> Array:
    """Each row's log-odds, in double precision. The last coefficient is the intercept."""
    sums = np.empty(len(values))
    for row in range(len(values)):
        total = coefficients[-1]
        for column in range(values.shape[1]):
            total += coefficients[column] * values[row, column]
        sums[row] = total
    return sums


def fit_logistic(rows: Rows, mean: Array, precision: Array) -> tuple[Array, Array]:
    """The posterior's mode and precision, for coefficients that add to the rows' log-odds."""

    def objective(coefficients: Array) -> tuple[float, Array]:
        log_odds, shift = rows.log_odds + weigh(coefficients, rows.values), coefficients - mean
        return log_loss(log_odds, rows.y, rows.weight) + shift @ precision @ shift / 2, log_odds

    coefficients = mean
    loss, log_odds = objective(coefficients)
    for _ in range(30):
        gradient, hessian = precision @ (coefficients - mean), precision.copy()
        for first in range(0, len(rows.y), _CHUNK):
            part = slice(first, first + _CHUNK)
            chance, weight = expit(log_odds[part]), rows.weight[part]
            design = np.column_stack([rows.values[part], np.ones(len(chance))])
            gradient += (weight * (chance - rows.y[part])) @ design
            design *= np.sqrt(weight * chance * (1 - chance))[:, None]
            hessian += design.T @ design
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-3:
            return coefficients - step, hessian
        while (trial := objective(coefficients - step))[0] > loss:
            step /= 2
        coefficients, (loss, log_odds) = coefficients - step, trial
    return coefficients, hessian
