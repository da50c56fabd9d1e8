"""The LSTM as a differentiable function: fused on the CPU, portable elsewhere.

Both take ``inputs`` (2 x questions, 4, units), the share of the gates that each answer brings, and
``recurrent`` (units, 4, units). Both return the hidden states (answers + sequences, units), where
each sequence begins with a row of zeros.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sklearn_kt._compute.matmul import as_panels, transposed_product
from sklearn_kt._compute.ragged import ranges
from sklearn_kt.models.dkt import _kernels
from sklearn_kt.models.neural import as_array, pad_units, pick
from sklearn_kt.sequences import Batch


def lstm(batch: Batch, inputs: Tensor, recurrent: Tensor) -> Tensor:
    """The hidden states, by the form that suits the device."""
    return (fused_lstm if inputs.is_cpu else portable_lstm)(batch, inputs, recurrent)


def fused_lstm(batch: Batch, inputs: Tensor, recurrent: Tensor) -> Tensor:
    hidden = _Fused.apply(batch, pad_units(inputs).flatten(1), pad_units(recurrent).flatten(1))
    return hidden if hidden.shape[1] == len(recurrent) else hidden[:, : len(recurrent)]


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, batch: Batch, inputs: Tensor, recurrent: Tensor) -> Tensor:
        weights, blank = as_array(recurrent), np.zeros(inputs.shape[1] // 2, np.float32)
        hidden, cells, gates = _kernels.forward(
            *_kernels.sequences_of(batch),
            as_array(inputs),
            as_panels(weights),
            blank,
            inputs.requires_grad,
        )
        ctx.kept = batch, len(inputs), weights, hidden, cells, gates
        return torch.from_numpy(hidden)

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[None, Tensor, Tensor]:
        batch, n_inputs, weights, hidden, cells, gates = ctx.kept
        del ctx.kept  # the kernel overwrites the gates, so this can run only once
        transposed = as_panels(as_array(pad_units(torch.from_numpy(weights).T)))
        d_inputs = _kernels.backward(
            *_kernels.sequences_of(batch),
            n_inputs,
            transposed,
            cells,
            gates,
            as_array(d_hidden).copy(),
        )
        d_recurrent = transposed_product(hidden[:, : len(weights)], gates)
        return None, torch.from_numpy(d_inputs), torch.from_numpy(d_recurrent)


def portable_lstm(batch: Batch, inputs: Tensor, recurrent: Tensor) -> Tensor:
    size, lengths = len(recurrent), np.diff(batch.starts)
    steps = np.arange(max(lengths.max(), 1))
    tokens = np.zeros((batch.n_sequences, len(steps)), np.int64)
    tokens[steps < lengths[:, None]] = 2 * batch.answered + batch.correct
    gates = pick(inputs.flatten(1), tokens.ravel()).unflatten(0, tokens.shape)
    blank = gates.new_zeros(1, batch.n_sequences, size)
    weights = [torch.eye(4 * size).to(gates), recurrent.flatten(1).T.contiguous()]
    hidden = torch.lstm(  # what nn.LSTM calls, with inputs that are already gates
        gates, (blank, blank), weights, False, 1, 0.0, torch.is_grad_enabled(), False, True
    )[0]
    rows = ranges(np.arange(batch.n_sequences) * (len(steps) + 1), lengths + 1)
    return pick(F.pad(hidden, (0, 0, 1, 0)).flatten(0, 1), rows)
