"""The DKT estimator."""

from typing import Any, ClassVar

import pandas as pd

from sklearn_kt.models._recurrence import Recurrence
from sklearn_kt.models.dkt._network import DKTNetwork
from sklearn_kt.models.dkt._recurrence import LSTMRecurrence
from sklearn_kt.models.neural import NOT_NEGATIVE, POSITIVE_INTEGER, NeuralTracer


class DKTClassifier(NeuralTracer):
    """Deep Knowledge Tracing (Piech et al. 2015): an LSTM that reads skills and outcomes.

    Parameters
    ----------
    hidden_size : int
        The number of LSTM units.
    embedding_size : int or None
        The size of the vector learned for each skill and outcome. ``None`` feeds the LSTM one-hot
        inputs; with ``hidden_size=200`` that is the paper's network.
    use_items : bool
        Also learn about each item, from the ``item`` column.
    train_recurrent : bool
        If false, the LSTM keeps its random weights and only the output layer learns.
    attention : bool
        Let a prediction also attend to the states after the last ``window`` answers, by how well
        their skills match the one asked.
    wrong_way_penalty : float
        The weight of a loss on steps where a right answer lowers the log-odds of its own
        question, or a wrong one raises them. 0.1 removes most such steps.
    waviness_penalty : float
        The weight of a loss on how far predictions move at each step. Try 0.3.
    {training}

    Attributes
    ----------
    net_ : skorch.NeuralNet
        The trained network as ``module_``, on the CPU, and the losses by epoch as ``history``.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(50, n_skills=3, random_state=0))
    >>> DKTClassifier(random_state=0).fit(X, y).predict_skills(X).shape
    (2500, 3)
    """

    _network_class = DKTNetwork
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NeuralTracer._parameter_constraints,
        "embedding_size": [POSITIVE_INTEGER, None],
        "use_items": ["boolean"],
        "train_recurrent": ["boolean"],
        "attention": ["boolean"],
        "wrong_way_penalty": [NOT_NEGATIVE],
        "waviness_penalty": [NOT_NEGATIVE],
    }

    def __init__(
        self,
        hidden_size: int = 64,
        *,
        embedding_size: int | None = 32,
        use_items: bool = False,
        train_recurrent: bool = True,
        attention: bool = False,
        wrong_way_penalty: float = 0.0,
        waviness_penalty: float = 0.0,
        max_epochs: int = 8,
        dropout: float = 0.3,
        learning_rate: float = 0.02,
        weight_decay: float = 0.1,
        batch_size: int | str = "auto",
        window: int = 200,
        validation_fraction: float = 0.1,
        device: str = "cpu",
        callbacks: list[Any] | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_size = hidden_size
        self.embedding_size = embedding_size
        self.use_items = use_items
        self.train_recurrent = train_recurrent
        self.attention = attention
        self.wrong_way_penalty = wrong_way_penalty
        self.waviness_penalty = waviness_penalty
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

    def _columns(self, X: pd.DataFrame) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return ("item",) if self.use_items else (), ()

    def _architecture(self) -> dict[str, Any]:
        return {
            "n_skills": len(self.skills_),
            "n_items": len(self.vocabulary_.labels.get("item", ())),
            "hidden_size": self.hidden_size,
            "embedding_size": self.embedding_size,
            "dropout": self.dropout,
            "train_recurrent": self.train_recurrent,
            "attention_span": self.window if self.attention else 0,
            "wrong_way_penalty": self.wrong_way_penalty,
            "waviness_penalty": self.waviness_penalty,
        }

    def _recurrence(self) -> Recurrence:
        if self.architecture_["attention_span"]:
            return super()._recurrence()
        return LSTMRecurrence(self.net_.module_)
