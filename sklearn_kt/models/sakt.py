"""Self-Attentive Knowledge Tracing."""

from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from sklearn_kt.models._recurrence import Recurrence
from sklearn_kt.models.neural import (
    POSITIVE_INTEGER,
    CausalAttention,
    Network,
    NeuralTracer,
    ReplayRecurrence,
    SkillTable,
    drop_out,
    pick,
)
from sklearn_kt.sequences import Batch


class SAKTNetwork(Network):
    """One block of attention from the question asked to earlier answers."""

    def __init__(
        self, n_skills: int, hidden_size: int, n_heads: int, span: int, dropout: float
    ) -> None:
        super().__init__(n_skills)
        self.dropout = dropout
        self.questions = SkillTable(n_skills, hidden_size, 0.5, shared=False)
        self.answers = SkillTable(n_skills, 2 * hidden_size, 0.3)
        self.to_query = nn.Linear(hidden_size, hidden_size)
        self.to_key_and_value = nn.Linear(hidden_size, 2 * hidden_size)
        self.attention = CausalAttention(n_heads, span)
        self.merge = nn.Linear(hidden_size, hidden_size)
        self.norm = nn.LayerNorm(hidden_size)
        self.feed_forward = nn.Sequential(
            nn.Linear(hidden_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, hidden_size)
        )
        self.output = nn.Linear(hidden_size, 1, bias=False)
        nn.init.normal_(self.output.weight, std=0.01)

    def forward(self, batch: Batch, rng: np.random.Generator | None = None) -> Tensor:
        questions = self.questions(batch.questions)
        queries = self.to_query(questions)
        answers = self.answers(batch.questions).view(2 * len(questions), -1)
        tokens = 2 * batch.answered + batch.correct
        keys, values = pick(self.to_key_and_value(answers), tokens).chunk(2, 1)
        # A key starts from its skill's query, so that like skills match before any training.
        keys = keys + pick(queries, batch.answered)
        attended = self.attention(batch, pick(queries, batch.asked), keys, values)
        state = self.norm(self.merge(attended) + pick(questions, batch.asked))
        state = state + self.feed_forward(drop_out(state, self.dropout, rng))
        logits = self.output(drop_out(state, self.dropout, rng))
        return (logits + pick(self.easiness(batch.questions), batch.asked))[:, 0]


class SAKTClassifier(NeuralTracer):
    """Self-Attentive Knowledge Tracing (Pandey and Karypis 2019).

    The question asked attends to the student's last ``window`` answers. In place of position
    vectors, each head learns how fast its attention fades with distance.

    Parameters
    ----------
    hidden_size : int
        The size of the embeddings, a multiple of ``n_heads``.
    n_heads : int
        The number of attention heads.
    {training}

    Attributes
    ----------
    net_ : skorch.NeuralNet
        The trained network as ``module_``, on the CPU, and the losses by epoch as ``history``.
    """

    _network_class = SAKTNetwork
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NeuralTracer._parameter_constraints,
        "n_heads": [POSITIVE_INTEGER],
    }

    def __init__(
        self,
        hidden_size: int = 64,
        n_heads: int = 4,
        *,
        max_epochs: int = 8,
        dropout: float = 0.2,
        learning_rate: float = 0.01,
        weight_decay: float = 0.1,
        batch_size: int | str = "auto",
        window: int = 100,
        validation_fraction: float = 0.1,
        device: str = "cpu",
        callbacks: list[Any] | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_size = hidden_size
        self.n_heads = n_heads
        self.max_epochs = max_epochs
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.batch_size = batch_size
        self.window = window
        self.validation_fraction = validation_fraction
        self.device = device
        self.callbacks = callbacks
        self.random_state = random_state
        self.verbose = verbose

    def _architecture(self) -> dict[str, Any]:
        if self.hidden_size % self.n_heads:
            raise ValueError(
                f"hidden_size={self.hidden_size} must be a multiple of n_heads={self.n_heads}."
            )
        return {
            "n_skills": len(self.skills_),
            "hidden_size": self.hidden_size,
            "n_heads": self.n_heads,
            "span": self.window,
            "dropout": self.dropout,
        }

    def _recurrence(self) -> Recurrence:
        return ReplayRecurrence(self.net_.module_, self.architecture_["span"])
