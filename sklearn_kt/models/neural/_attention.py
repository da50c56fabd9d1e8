"""Attention from queries to the answers before them."""

import numpy as np
import torch
from torch import Tensor, nn

from sklearn_kt.sequences import Batch

_BLOCK = 128


class CausalAttention(nn.Module):
    """Each query attends to the last ``span`` answers of its own history.

    Each head learns how fast its attention fades with distance, in place of position vectors, so
    a history of any length works. A head may also attend to nothing, as it must at the start.
    """

    def __init__(self, n_heads: int, span: int) -> None:
        super().__init__()
        self.span = span
        self.fading = nn.Parameter(torch.linspace(2, 0, n_heads + 2)[1:-1].clone())
        self.nothing = nn.Parameter(torch.zeros(n_heads))

    def forward(self, batch: Batch, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """(queries, size), (answers, size), (answers, width) -> (queries, width)"""
        n_heads, device = len(self.fading), queries.device
        stops = batch.starts[batch.query_sequences] + batch.step
        lengths = np.minimum(batch.step, self.span)
        queries, keys, values = (
            tensor.unflatten(1, (n_heads, -1)).transpose(0, 1) for tensor in (queries, keys, values)
        )
        queries = queries * queries.shape[2] ** -0.5
        blocks = [values.new_zeros(n_heads, 0, values.shape[2])]
        # Block by block, the cost follows the span and not the square of the batch.
        for number, block in enumerate(queries.split(_BLOCK, 1) if len(stops) else ()):
            rows = slice(number * _BLOCK, (number + 1) * _BLOCK)
            first, stop = (stops[rows] - lengths[rows]).min(), stops[rows].max()
            distance = (stops[rows, None] - np.arange(first, stop)).astype(np.float32)
            hidden = (distance < 1) | (distance > lengths[rows, None])
            age = torch.as_tensor(np.log(np.maximum(distance, 1)), device=device)
            mask = torch.as_tensor(hidden * np.float32(-1e30), device=device)
            bias = torch.addcmul(mask, self.fading[:, None, None], age, value=-1)
            scores = torch.baddbmm(bias, block, keys[:, first:stop].transpose(1, 2))
            nothing = self.nothing[:, None, None].expand(-1, len(distance), 1)
            weights = torch.cat([nothing, scores], 2).softmax(2)[:, :, 1:]
            blocks.append(weights @ values[:, first:stop])
        return torch.cat(blocks, 1).transpose(0, 1).flatten(1)
