"""The DKVMN network."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sklearn_kt.models.dkvmn._memory import read_memory
from sklearn_kt.models.neural import Network, SkillTable, drop_out, pick
from sklearn_kt.sequences import Batch, Questions


class Tables(NamedTuple):
    """All that depends on the question alone, worked out once and not at every answer."""

    weights: Tensor  # (questions, slots)
    erase: Tensor  # (2 x questions, units), wrong and right in turn
    add: Tensor  # (2 x questions, units)
    summaries: Tensor  # (questions, units), the key's share of the summary layer
    biases: Tensor  # (questions,)


class DKVMNNetwork(Network):
    """A static key memory that addresses each student's value memory."""

    def __init__(self, n_skills: int, hidden_size: int, memory_size: int, dropout: float) -> None:
        super().__init__(n_skills)
        self.dropout = dropout
        self.keys = SkillTable(n_skills, hidden_size, 1.0)
        self.values = SkillTable(n_skills, 2 * hidden_size, 0.4)
        self.key_memory = nn.Parameter(torch.randn(memory_size, hidden_size) / hidden_size**0.5)
        self.start_memory = nn.Parameter(0.1 * torch.randn(memory_size, hidden_size))
        self.to_erase = nn.Linear(hidden_size, hidden_size)
        self.to_add = nn.Linear(hidden_size, hidden_size)
        self.key_summary = nn.Linear(hidden_size, hidden_size)
        self.read_summary = nn.Linear(hidden_size, hidden_size, bias=False)
        self.output = nn.Parameter(0.02 * torch.randn(hidden_size))

    def tables(self, questions: Questions) -> Tables:
        keys, values = self.keys(questions), self.values(questions).view(2 * len(questions), -1)
        return Tables(
            (keys @ self.key_memory.T).softmax(1),
            self.to_erase(values).sigmoid(),
            self.to_add(values).tanh(),
            self.key_summary(keys),
            self.easiness(questions)[:, 0],
        )

    def forward(self, batch: Batch, rng: np.random.Generator | None = None) -> Tensor:
        weights, erase, add, summaries, biases = self.tables(batch.questions)
        reads = read_memory(batch, weights, erase, add, self.start_memory)
        summary = torch.addmm(
            pick(summaries, batch.asked), reads, self.read_summary.weight.T
        ).tanh()
        return drop_out(summary, self.dropout, rng) @ self.output + pick(biases, batch.asked)
