"""The DKVMN estimator."""

from typing import Any, ClassVar

from sklearn_kt.models.dkvmn._network import DKVMNNetwork
from sklearn_kt.models.dkvmn._recurrence import MemoryRecurrence
from sklearn_kt.models.neural import POSITIVE_INTEGER, NeuralTracer


class DKVMNClassifier(NeuralTracer):
    """The Dynamic Key-Value Memory Network (Zhang et al. 2017).

    Each student has a memory of several slots. A skill's key decides how much it reads from each
    slot to predict, and how much an answer erases from it and adds to it.

    Parameters
    ----------
    hidden_size : int
        The size of keys, values and slots.
    memory_size : int
        The number of slots, or hidden skills.
    {training}

    Attributes
    ----------
    net_ : skorch.NeuralNet
        The trained network as ``module_``, on the CPU, and the losses by epoch as ``history``.

    Examples
    --------
    >>> from sklearn_kt import make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> X, y = make_sequences(make_students(50, random_state=0))
    >>> DKVMNClassifier(memory_size=5, random_state=0).fit(X, y).predict_proba(X).shape
    (2500, 2)
    """

    _network_class = DKVMNNetwork
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **NeuralTracer._parameter_constraints,
        "memory_size": [POSITIVE_INTEGER],
    }

    def __init__(
        self,
        hidden_size: int = 64,
        memory_size: int = 20,
        *,
        max_epochs: int = 10,
        dropout: float = 0.1,
        learning_rate: float = 0.02,
        weight_decay: float = 0.05,
        batch_size: int | str = "auto",
        window: int = 200,
        validation_fraction: float = 0.1,
        device: str = "cpu",
        callbacks: list[Any] | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_size = hidden_size
        self.memory_size = memory_size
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
        return {
            "n_skills": len(self.skills_),
            "hidden_size": self.hidden_size,
            "memory_size": self.memory_size,
            "dropout": self.dropout,
        }

    def _recurrence(self) -> MemoryRecurrence:
        return MemoryRecurrence(self.net_.module_)
