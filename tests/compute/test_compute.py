import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from sklearn_kt._compute.matmul import add_products, as_panels, transposed_product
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


@pytest.mark.parametrize("n_panels", [1, 3, 4, 11])
def test_products_of_scattered_rows_are_numpys(n_panels):
    rng = np.random.default_rng(0)
    left, matrix, base = (
        rng.normal(size=shape).astype(np.float32)
        for shape in [(20, 9), (7, n_panels * LANES), (20, n_panels * LANES)]
    )
    rows = np.array([rng.permutation(20) for _ in range(3)])
    for n in range(15):
        out, expected = np.zeros((2, *base.shape), np.float32)
        add_products(rows, n, left, as_panels(matrix), base, out)
        expected[rows[2, :n]] = base[rows[1, :n]] + left[rows[0, :n], :7] @ matrix
        assert_allclose(out, expected, atol=1e-5)


def test_a_transposed_product_is_numpys():
    both = np.random.default_rng(0).normal(size=(300, 45)).astype(np.float32)
    left, right = both[:, :13], both[:, 13:]
    assert_allclose(transposed_product(left, right), left.T @ right, atol=1e-4)
