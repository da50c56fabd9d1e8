"""A thread pool for kernels that release the GIL, and progress bars for long work."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import joblib
import numpy as np
from tqdm import tqdm

Task = TypeVar("Task")
Result = TypeVar("Result")

_cores = cache(joblib.cpu_count)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, since threads do not survive a fork."""
    return ThreadPoolExecutor(_cores(), thread_name_prefix="sklearn_kt")


def n_threads() -> int:
    """All cores, or fewer where ``OMP_NUM_THREADS`` says so, as joblib and Dask do in workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(limit), _cores())) if limit.isdigit() else _cores()


def progress_bar(description: str, total: int, verbose: bool = False) -> tqdm:
    """A bar that appears if asked for, or in a terminal once the work has proved long."""
    if verbose:
        return tqdm(desc=description, total=total)
    return tqdm(desc=description, total=total, delay=5, disable=None, leave=False)


def run_parallel(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    description: str | None = None,
    alone: bool = False,
) -> list[Result]:
    """Apply ``function`` to every task, with a progress bar if the work has a description.

    ``alone`` is for work so small that waking another thread would cost more.
    """
    if alone or len(tasks) == 1:
        return [function(task) for task in tasks]
    results: list[Any] = [None] * len(tasks)
    waiting = iter(list(enumerate(tasks)))
    bar = progress_bar(description, len(tasks)) if description and len(tasks) > 8 else None

    def work() -> None:
        for number, task in waiting:
            results[number] = function(task)
            if bar is not None:
                bar.update()

    # The caller works too, so nested calls cannot deadlock and Ctrl-C lands between tasks.
    others = [_pool(os.getpid()).submit(work) for _ in range(min(n_threads(), len(tasks)) - 1)]
    try:
        work()
    finally:
        deque(waiting, maxlen=0)
        for other in others:
            if not other.cancel():
                other.result()
        if bar is not None:
            bar.close()
    return results


def balanced_spans(offsets: np.ndarray, n_spans: int) -> list[tuple[int, int]]:
    """Cut the groups that ``offsets`` delimit into runs ``(first, stop)`` of about equal size."""
    n_groups = len(offsets) - 1
    if n_spans <= 1 or n_groups <= 1:
        return [(0, n_groups)]
    marks = offsets[0] + (offsets[-1] - offsets[0]) * np.arange(1, n_spans) / n_spans
    middles = (offsets[:-1] + offsets[1:]) / 2
    cuts = sorted({0, *np.searchsorted(middles, marks).tolist(), n_groups})
    return list(pairwise(cuts))
