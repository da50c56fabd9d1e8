"""The base of the neural estimators."""

import inspect
import threading
from abc import abstractmethod
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from sklearn_kt.models._base import KnowledgeTracer
from sklearn_kt.models._recurrence import Recurrence
from sklearn_kt.models.neural._minibatches import Examples, Minibatches
from sklearn_kt.models.neural._network import Network
from sklearn_kt.models.neural._replay import ReplayRecurrence
from sklearn_kt.models.neural._training import train, trained_net
from sklearn_kt.sequences import Batch

_GLOBAL_GENERATOR = threading.Lock()
_MAX_VALIDATION_ROWS = 10_000

POSITIVE_INTEGER = Interval(Integral, 1, None, closed="left")
NOT_NEGATIVE = Interval(Real, 0, None, closed="left")

_TRAINING_PARAMETERS = """max_epochs : int
    Passes over the training rows. The learning rate rises and then falls to zero over them.
dropout : float
    The share of units dropped before the output layer in training.
learning_rate : float
    AdamW's highest rate.
weight_decay : float
    AdamW's weight decay.
batch_size : int or "auto"
    Rows in a minibatch. "auto" grows with the square root of the number of rows.
window : int
    Training cuts sequences to at most this many answers. Prediction uses whole histories.
validation_fraction : float
    The share of students held out, up to about 10,000 rows, to choose the best epoch.
device : str
    Where to train. A fitted model lives, and predicts, on the CPU.
callbacks : list of skorch callbacks, optional
    They can read ``train_loss`` and ``valid_loss`` in the history.
random_state : int, optional
    The seed.
verbose : bool
    Show a progress bar from the start."""


class NeuralTracer(KnowledgeTracer):
    """A model that trains a :class:`Network` through skorch.

    A subclass names its ``_network_class`` and gives that class's arguments in ``_architecture``.
    """

    _network_class: ClassVar[type[Network]]
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "hidden_size": [POSITIVE_INTEGER],
        "max_epochs": [POSITIVE_INTEGER],
        "dropout": [Interval(Real, 0, 1, closed="left")],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "weight_decay": [NOT_NEGATIVE],
        "batch_size": [POSITIVE_INTEGER, StrOptions({"auto"})],
        "window": [POSITIVE_INTEGER],
        "validation_fraction": [Interval(Real, 0, 1, closed="left")],
        "device": [str, torch.device],
        "callbacks": [list, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    max_epochs: int
    learning_rate: float
    weight_decay: float
    batch_size: int | str
    window: int
    validation_fraction: float
    device: str
    callbacks: list[Any] | None
    random_state: Any
    verbose: bool

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Put the shared parameters where a docstring says ``{training}``."""
        super().__init_subclass__(**kwargs)
        if cls.__doc__:
            cls.__doc__ = inspect.cleandoc(cls.__doc__).replace("{training}", _TRAINING_PARAMETERS)

    @abstractmethod
    def _architecture(self) -> dict[str, Any]:
        """The arguments of the network, as plain data, for the present vocabulary."""

    def _recurrence(self) -> Recurrence:
        return ReplayRecurrence(self.net_.module_)

    def _new_network(self, seed: int) -> Network:
        with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self._network_class(**self.architecture_).float()  # whatever the default

    def _fit(self, batch: Batch, y: np.ndarray, weight: np.ndarray, resume: bool) -> None:
        _check_device(self.device)
        given = self.random_state
        rng = np.random.default_rng(
            None if given is None else check_random_state(given).randint(2**31 - 1)
        )
        architecture = self._architecture()
        if resume:  # only the vocabulary may grow
            sizes = {name: n for name, n in architecture.items() if name in ("n_skills", "n_items")}
            architecture = {**self.architecture_, **sizes}
        self.architecture_: dict[str, Any] = architecture
        network = self._new_network(int(rng.integers(2**63)))

        examples, held_out = self._hold_out_students(
            Examples(batch, y, weight / weight.mean()), rng
        )
        network.prepare(examples, self.net_.module_ if resume else None)
        size = self.batch_size
        if not isinstance(size, Integral):  # more steps as the log grows, and larger ones
            size = int(np.clip(6 * np.sqrt(len(examples)), 64, 6400))
        sharded = torch.device(self.device).type == "cpu"
        self.net_: Any = train(
            network,
            Minibatches(examples.windows(self.window), int(size), sharded, rng),
            Minibatches(held_out.windows(self.window), 6400, sharded, rng) if held_out else None,
            learning_rate=self.learning_rate,
            plasticity=network.plasticity(self.net_.module_) if resume else {},
            weight_decay=self.weight_decay,
            callbacks=self.callbacks or [],
            max_epochs=self.max_epochs,
            device=self.device,
            verbose=self.verbose,
        )

    def _hold_out_students(
        self, examples: Examples, rng: np.random.Generator
    ) -> tuple[Examples, Examples | None]:
        order = rng.permutation(examples.batch.n_sequences)
        rows = np.cumsum(np.diff(examples.batch.query_starts)[order])
        n_held = min(
            int(self.validation_fraction * len(order)),
            int(np.searchsorted(rows, _MAX_VALIDATION_ROWS)) + 1,
        )
        if n_held == 0:
            return examples, None
        return examples.select(np.sort(order[n_held:])), examples.select(np.sort(order[:n_held]))

    def _saved_attributes(self) -> dict[str, Any]:
        weights = {name: x.numpy() for name, x in self.net_.module_.state_dict().items()}
        net = {"weights": weights, "history": self.net_.history.to_list()}
        return {**super()._saved_attributes(), "net_": net}

    def _restore(self, attributes: dict[str, Any]) -> None:
        super()._restore(attributes)
        network, net = self._new_network(0), attributes["net_"]
        network.load_state_dict({name: torch.tensor(x) for name, x in net["weights"].items()})
        self.net_ = trained_net(network, net["history"])


def _check_device(device: str) -> None:
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"Cannot train on device={device!r} ({reason}). Use 'cpu'.") from error
