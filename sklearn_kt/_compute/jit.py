"""The one way in which kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

# Kernels are plain loops, so the passes that rewrite array expressions would only cost time.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled.enable_caching()
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates and returns no array, and so compiles sooner."""
    return kernel(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper that only kernels call. It may not allocate arrays."""
    # Without the runtime, passing an array costs no atomic reference count.
    options = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}
    return numba.njit(**_OPTIONS, **options)(function)
