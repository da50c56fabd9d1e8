import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from sklearn_kt._compute.ragged import stable_order
from sklearn_kt._compute.simd import LANES, load, log, sigmoid, store, tanh
from sklearn_kt._compute.threads import n_threads, run_parallel

WIDE = np.concatenate([np.linspace(-30, 30, 4090), [0, 1e-20, 1e30, -1e30, np.inf, -np.inf]])


@pytest.mark.parametrize(
    ("ours", "exact", "points"),
    [(sigmoid, expit, WIDE), (tanh, np.tanh, WIDE), (log, np.log, np.geomspace(1e-30, 9, 4096))],
)
def test_vector_functions_are_as_exact_as_float32(ours, exact, points):
    @njit
    def apply(values):
        for at in range(0, len(values), LANES):
            store(values, at, ours(load(values, at)))
        return values

    points = points.astype(np.float32)
    assert_allclose(apply(points.copy()), exact(points.astype(float)), atol=3e-7, rtol=3e-7)


@given(st.lists(st.integers(0, 5) | st.integers(0, 2**62), min_size=1))
def test_stable_order_is_a_stable_sort(keys):
    keys = np.array(keys)
    assert_array_equal(np.arange(len(keys))[stable_order(keys)], np.argsort(keys, kind="stable"))


def test_tasks_may_nest_and_errors_reach_the_caller():
    assert run_parallel(lambda n: sum(run_parallel(abs, range(n))), [3, 4, 5]) == [3, 6, 10]
    with pytest.raises(ZeroDivisionError):
        run_parallel(lambda n: 1 / n, [3, 2, 1, 0, 4])


def test_a_workers_thread_limit_is_kept(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert n_threads() == 1
