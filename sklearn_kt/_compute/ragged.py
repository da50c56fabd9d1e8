"""Index arithmetic for groups of unequal size that lie end to end in flat arrays."""

import numpy as np


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each group begins, and last where the final one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(begins: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices ``begin, ..., begin + length - 1`` of every group, end to end."""
    offsets = offsets_of(lengths)
    indices = np.repeat(begins - offsets[:-1], lengths)
    indices += np.arange(offsets[-1])
    return indices


def run_offsets(values: np.ndarray) -> np.ndarray:
    """The offsets of the runs of equal neighbours."""
    begins = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=begins[1:-1])
    return np.flatnonzero(begins)


def stable_order(keys: np.ndarray) -> np.ndarray | slice:
    """An index that sorts non-negative integers stably: ``slice(None)`` if they are sorted."""
    if (keys[1:] >= keys[:-1]).all():
        return slice(None)
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # NumPy sorts values with vector instructions, several times faster than it sorts indices.
    packed = keys.astype(np.int64)
    packed <<= bits
    packed += np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def unsort(values: np.ndarray, order: np.ndarray | slice) -> np.ndarray:
    """Undo ``values = original[order]``."""
    if isinstance(order, slice):
        return values
    original = np.empty_like(values)
    original[order] = values
    return original


def renumber(codes: np.ndarray, n_codes: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct codes in ascending order, and each code's rank among them as int32."""
    if n_codes > 16 * len(codes):  # the cost must follow the codes, not their range
        used, ranks = np.unique(codes, return_inverse=True)
        return used, ranks.astype(np.int32)
    present = np.zeros(n_codes, bool)
    present[codes] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[codes]
