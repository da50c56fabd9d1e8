"""The DKT network and its loss."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sklearn_kt._compute.ragged import offsets_of, ranges
from sklearn_kt.models.dkt._lstm import lstm
from sklearn_kt.models.neural import (
    CausalAttention,
    Examples,
    Network,
    SkillTable,
    drop_out,
    new_share,
    pick,
)
from sklearn_kt.sequences import Batch, Questions

_ITEM_SIZE = 16
_HALF_TRUST = torch.tensor([2.0] + [2000.0] * _ITEM_SIZE)  # rows, for easiness and for the vector
_KEY_SIZE = 16
_MARGIN = 0.12  # in log-odds, so that corrected steps end clear of zero


class ItemTable(nn.Module):
    """Each item's easiness and vector, as departures from its skill: zero if it is unseen."""

    counts: Tensor

    def __init__(self, n_items: int) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.zeros(n_items, 1 + _ITEM_SIZE))
        self.register_buffer("counts", torch.zeros(n_items))

    def count(self, batch: Batch) -> None:
        codes = batch.questions.labels["item"][batch.asked]
        self.counts += torch.as_tensor(np.bincount(codes[codes >= 0], minlength=len(self.rows)))

    def forward(self, questions: Questions) -> Tensor:
        """-> (questions, 1 + item size)"""
        codes = questions.labels["item"]
        known = (codes >= 0) & (codes < len(self.rows))
        counts = pick(self.counts, codes * known) * torch.as_tensor(known).to(self.counts)
        # Adam moves a rare item as fast as a common one, which would soon learn it by heart.
        trust = counts[:, None] / (counts[:, None] + _HALF_TRUST.to(counts))
        return pick(self.rows, codes * known) * trust


class DKTNetwork(Network):
    """An LSTM over (skill, outcome), and an output layer with a row for each skill."""

    def __init__(
        self,
        n_skills: int,
        n_items: int,
        hidden_size: int,
        embedding_size: int | None,
        dropout: float,
        train_recurrent: bool,
        attention_span: int,
        wrong_way_penalty: float,
        waviness_penalty: float,
    ) -> None:
        super().__init__(n_skills)
        self.dropout = dropout
        self.wrong_way_penalty, self.waviness_penalty = wrong_way_penalty, waviness_penalty
        gates = 4 * hidden_size
        width = embedding_size or gates
        # One-hot inputs times a matrix are rows of that matrix, with nothing shared among them.
        self.answers = SkillTable(n_skills, 2 * width, 0.7, shared=embedding_size is not None)
        self.to_gates = nn.Linear(width, gates, bias=False) if embedding_size else nn.Identity()
        self.gate_bias = nn.Parameter(torch.zeros(4, hidden_size))
        self.gate_bias.data[1] = 1  # remember by default
        self.recurrent = nn.Parameter(
            torch.randn(hidden_size, 4, hidden_size) * 0.5 / hidden_size**0.5
        )
        if not train_recurrent:
            for part in (self.answers, self.to_gates, self.gate_bias, self.recurrent):
                part.requires_grad_(False)
        self.outputs = SkillTable(n_skills, hidden_size, 0.01)

        self.items = ItemTable(n_items) if n_items else None
        if n_items:
            self.item_to_answer = nn.Linear(1 + _ITEM_SIZE, 2 * width, bias=False)
            self.item_to_answer.requires_grad_(train_recurrent)
            self.item_to_output = nn.Linear(_ITEM_SIZE, hidden_size, bias=False)

        self.attention = CausalAttention(1, attention_span) if attention_span else None
        if attention_span:
            self.keys = SkillTable(n_skills, _KEY_SIZE, 1.0, shared=False)
            self.context_outputs = SkillTable(n_skills, hidden_size, 0.01)

    def prepare(self, examples: Examples, old: Network | None) -> None:
        super().prepare(examples, old)
        if self.items is not None:
            self.items.count(examples.batch)

    def plasticity(self, old: Any) -> dict[Tensor, Tensor]:
        shares = super().plasticity(old)
        if self.items is not None:
            shares[self.items.rows] = new_share(self.items.counts, old.items.counts)
        return shares

    def tables(self, questions: Questions) -> tuple[Tensor, Tensor, Tensor]:
        """-> gate inputs (2 x questions, 4, units), output rows (questions, units), biases"""
        answers, outputs = self.answers(questions), self.outputs(questions)
        biases = self.easiness(questions)[:, 0]
        if self.items is not None:
            items = self.items(questions)
            answers = answers + self.item_to_answer(items)
            outputs = outputs + self.item_to_output(items[:, 1:])
            biases = biases + items[:, 0]
        gates = self.to_gates(answers.view(2 * len(questions), -1))
        return gates.unflatten(1, (4, -1)) + self.gate_bias, outputs, biases

    def forward(self, batch: Batch, rng: np.random.Generator | None = None) -> Tensor:
        inputs, outputs, biases = self.tables(batch.questions)
        return self._read(batch, lstm(batch, inputs, self.recurrent), outputs, biases, rng)

    def _read(
        self,
        batch: Batch,
        hidden: Tensor,
        outputs: Tensor,
        biases: Tensor,
        rng: np.random.Generator | None = None,
    ) -> Tensor:
        """The log-odds of the batch's queries, from its hidden states."""
        states = pick(hidden, batch.state_rows)
        logits = (drop_out(states, self.dropout, rng) * pick(outputs, batch.asked)).sum(1)
        if self.attention is not None:
            keys, lengths = self.keys(batch.questions), np.diff(batch.starts)
            after = pick(hidden, ranges(batch.starts[:-1] + np.arange(len(lengths)) + 1, lengths))
            context = self.attention(
                batch, pick(keys, batch.asked), pick(keys, batch.answered), after
            )
            rows = pick(self.context_outputs(batch.questions), batch.asked)
            logits = logits + (drop_out(context, self.dropout, rng) * rows).sum(1)
        return logits + pick(biases, batch.asked)

    def loss(self, batch: Batch, y: Tensor, weight: Tensor, rng: np.random.Generator) -> Tensor:
        if not (self.wrong_way_penalty or self.waviness_penalty):
            return super().loss(batch, y, weight, rng)
        inputs, outputs, biases = self.tables(batch.questions)
        hidden = lstm(batch, inputs, self.recurrent)
        logits = self._read(batch, hidden, outputs, biases, rng)
        loss = F.binary_cross_entropy_with_logits(logits, y, weight, reduction="sum")

        # Only the steps at training rows count: other answers may be held out.
        sequences = batch.query_sequences
        answers = batch.starts[sequences] + batch.step
        rows = np.flatnonzero(answers < batch.starts[sequences + 1])
        query_starts = offsets_of(np.bincount(sequences[rows], minlength=batch.n_sequences))

        def around_each_step(asked: np.ndarray) -> list[Tensor]:
            steps = replace(batch, query_starts=query_starts, asked=asked)
            return [
                self._read(replace(steps, step=batch.step[rows] + taken), hidden, outputs, biases)
                for taken in (0, 1)
            ]

        if self.wrong_way_penalty:
            before, after = around_each_step(batch.answered[answers[rows]])
            sign = torch.as_tensor(2.0 * batch.correct[answers[rows]] - 1).to(before)
            wrong_way = F.relu(_MARGIN - sign * (after - before))
            loss = loss + self.wrong_way_penalty * wrong_way @ pick(weight, rows)
        if self.waviness_penalty:  # one question drawn at each step stands for them all
            before, after = around_each_step(rng.integers(len(batch.questions), size=len(rows)))
            change = (after.sigmoid() - before.sigmoid()).abs()
            loss = loss + self.waviness_penalty * (change + change**2) @ pick(weight, rows)
        return loss
