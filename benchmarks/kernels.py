"""The neural kernels' arithmetic rate on one core, beside that of a large matrix product."""

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.jobs.harness import timed
from sklearn_kt import make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.models.dkt._lstm import fused_lstm
from sklearn_kt.models.dkvmn._memory import fused_reads
from sklearn_kt.models.neural import one_thread
from sklearn_kt.sequences import Vocabulary, make_batch


def rates(name, function, batch, tensors, forward_flops, backward_flops):
    """The operations are those of the equations, without activations or recomputed states."""
    leaves = [tensor.clone().requires_grad_() for tensor in tensors]
    ones = torch.ones_like(function(batch, *tensors))
    function(batch, *leaves).backward(ones)
    for work, call, flops in [
        ("forward", lambda: function(batch, *tensors), forward_flops),
        (
            "both ways",
            lambda: function(batch, *leaves).backward(ones),
            forward_flops + backward_flops,
        ),
    ]:
        yield {
            "kernel": f"{name}, {work}",
            "GFLOP/s": flops * len(batch.asked) / timed(call)[0] / 1e9,
        }


def run():
    X, _ = make_sequences(make_students(18, 100, 90, random_state=0))  # one shard of training
    batch = make_batch(X, Vocabulary({"skill": []}), learn=True)[0]
    n = len(batch.questions)
    with one_thread(), threadpool_limits(1):
        square = np.ones((2000, 2000), np.float32)
        seconds, _ = timed(lambda: square @ square)
        yield {"kernel": "NumPy float32 matrix product", "GFLOP/s": 2 * 2000**3 / seconds / 1e9}
        for size in 64, 200:
            tensors = [torch.randn(2 * n, 4, size), torch.randn(size, 4, size) / size]
            yield from rates(f"LSTM, {size}", fused_lstm, batch, tensors, 8 * size**2, 16 * size**2)
        for size, slots in (64, 20), (200, 50):
            tensors = [
                torch.rand(n, slots) / slots,
                *torch.rand(2, 2 * n, size),
                torch.rand(slots, size),
            ]
            cells = size * slots
            yield from rates(
                f"memory, {size} x {slots}", fused_reads, batch, tensors, 6 * cells, 12 * cells
            )
