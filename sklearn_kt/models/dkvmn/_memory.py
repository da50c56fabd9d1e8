"""Reading the value memory as a differentiable function: fused on the CPU, portable elsewhere.

Both take ``weights`` (questions, slots), ``erase`` and ``add`` (2 x questions, units) and
``start`` (slots, units), and return what each query reads (queries, units).
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sklearn_kt.models.dkvmn import _kernels
from sklearn_kt.models.neural import as_array, pad_units, pick
from sklearn_kt.sequences import Batch


def read_memory(batch: Batch, weights: Tensor, erase: Tensor, add: Tensor, start: Tensor) -> Tensor:
    """The reads, by the form that suits the device."""
    return (fused_reads if weights.is_cpu else portable_reads)(batch, weights, erase, add, start)


def fused_reads(batch: Batch, weights: Tensor, erase: Tensor, add: Tensor, start: Tensor) -> Tensor:
    reads = _Fused.apply(batch, weights, pad_units(erase), pad_units(add), pad_units(start).ravel())
    return reads if reads.shape[1] == start.shape[1] else reads[:, : start.shape[1]]


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, batch: Batch, *tables: Tensor) -> Tensor:
        ctx.arguments = (*batch.arrays, *map(as_array, tables))
        ctx.shapes = [table.shape for table in tables]
        return torch.from_numpy(_kernels.forward(*ctx.arguments)[0])

    @staticmethod
    def backward(ctx: Any, d_reads: Tensor) -> tuple[Tensor | None, ...]:
        gradients = zip(
            _kernels.backward(*ctx.arguments, as_array(d_reads)), ctx.shapes, strict=True
        )
        return None, *(torch.from_numpy(gradient).view(shape) for gradient, shape in gradients)


def portable_reads(
    batch: Batch, weights: Tensor, erase: Tensor, add: Tensor, start: Tensor
) -> Tensor:
    """A write is the map ``m -> keep * m + put``, and such maps compose.

    So all states follow from log2(length) rounds of whole-tensor operations, not one a step.
    """
    lengths = np.diff(batch.starts)
    tokens = 2 * batch.answered.astype(np.int64) + batch.correct
    shares = pick(weights, batch.answered)[:, :, None]
    keep = 1 - shares * pick(erase, tokens)[:, None]  # (answers, slots, units)
    put = shares * pick(add, tokens)[:, None]
    # Before each sequence goes the map that forgets everything and puts the start.
    source = np.insert(np.arange(len(tokens)), batch.starts[:-1], len(tokens))
    keep = pick(torch.cat([keep, torch.zeros_like(start)[None]]), source)
    put = pick(torch.cat([put, start[None]]), source)
    for reach in (2**power for power in range(int(lengths.max()).bit_length())):
        put = torch.cat([put[:reach], torch.addcmul(put[reach:], keep[reach:], put[:-reach])])
        keep = torch.cat([keep[:reach], keep[reach:] * keep[:-reach]])
    memory = pick(put, batch.state_rows)
    return (pick(weights, batch.asked)[:, :, None] * memory).sum(1)
