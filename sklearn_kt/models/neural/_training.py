"""Training through skorch. Nothing else in the package knows about it."""

import math
from typing import Any

import numpy as np
import torch
from skorch import NeuralNet
from skorch.callbacks import BatchScoring, Callback, EpochScoring, EpochTimer, LRScheduler
from torch.nn import functional as F

from sklearn_kt._compute.threads import progress_bar, run_parallel
from sklearn_kt.models.neural._minibatches import Minibatches, Shard
from sklearn_kt.models.neural._network import Network, one_thread

_WARM_UP = 0.15
_BETAS = (0.9, 0.99)


class _Net(NeuralNet):
    """A skorch net whose data sets are :class:`Minibatches`."""

    def get_default_callbacks(self) -> list[Any]:
        return [("epoch_timer", EpochTimer())]

    def get_split_datasets(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        return X

    def get_iterator(self, dataset: Minibatches | None, training: bool = False) -> Any:
        return dataset

    def fit_loop(self, *args: Any, **kwargs: Any) -> Any:
        self.interrupted = False
        try:
            return super().fit_loop(*args, **kwargs)
        except KeyboardInterrupt as interrupt:
            # skorch swallows these, since callbacks raise them to stop early. Theirs come from a
            # `raise` statement; the user's Ctrl-C lands anywhere else.
            self.interrupted = not _stops_early(interrupt)
            raise

    def run_single_epoch(
        self, iterator: Minibatches | None, training: bool, prefix: str, **kwargs: Any
    ) -> None:
        if iterator is None:  # no student is held out, but callbacks still look for this loss
            self._record_loss(prefix, self.history[-1, "train_loss"])
            return
        self.module_.train(training)
        loss_sum, weight_sum = 0.0, 0.0
        for shards in iterator:
            self.notify("on_batch_begin", batch=shards, training=training)
            loss, weight = self._step(shards, training)
            loss_sum, weight_sum = loss_sum + loss, weight_sum + weight
            self.history.record_batch(f"{prefix}_loss", loss / weight)
            self.history.record_batch(f"{prefix}_batch_size", weight)
            self.notify("on_batch_end", batch=shards, training=training, loss=loss / weight)
        self._record_loss(prefix, loss_sum / weight_sum)

    def _record_loss(self, prefix: str, loss: float) -> None:
        earlier = (epoch[f"{prefix}_loss"] for epoch in self.history.to_list()[:-1])
        self.history.record(f"{prefix}_loss_best", loss < min(earlier, default=math.inf))
        self.history.record(f"{prefix}_loss", loss)

    def _step(self, shards: list[Shard], training: bool) -> tuple[float, float]:
        """One minibatch: its summed loss and its weight."""
        parameters = self.optimizer_.param_groups[0]["params"]

        def run(shard: Shard) -> tuple[float, float, Any]:
            examples = shard.examples.select(shard.sequences)
            batch = examples.batch.compact()
            y, weight = (
                torch.as_tensor(values.astype(np.float32), device=self.device)
                for values in (examples.y, examples.weight)
            )
            if torch.get_num_threads() > 1:  # a thread of the pool, at its first task
                torch.set_num_threads(1)
            with torch.set_grad_enabled(training):
                if training:
                    loss = self.module_.loss(batch, y, weight, np.random.default_rng(shard.seed))
                else:
                    logits = self.module_(batch)
                    loss = F.binary_cross_entropy_with_logits(logits, y, weight, reduction="sum")
            gradients = ()
            if training:
                gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
            return loss.item(), examples.weight.sum(), gradients

        losses, weights, gradients = zip(*run_parallel(run, shards), strict=True)
        if training:
            for parameter, (first, *others) in zip(
                parameters, zip(*gradients, strict=True), strict=True
            ):
                parameter.grad = sum(others, first).contiguous()
            self.notify("on_grad_computed", named_parameters=self.module_.named_parameters())
            self.optimizer_.step()
        return sum(losses), float(sum(weights))

    def initialize_optimizer(self, triggered_directly: Any = None) -> Any:
        parameters = [p for p in self.module_.parameters() if p.requires_grad]
        settings = self.get_params_for("optimizer")
        self.optimizer_ = self.optimizer(parameters, lr=self.lr, **settings)
        return self


def _stops_early(interrupt: KeyboardInterrupt) -> bool:
    """Whether one of skorch's own callbacks raised this, as ``EarlyStopping`` does."""
    traceback: Any = interrupt.__traceback__
    while traceback.tb_next:
        traceback = traceback.tb_next
    frame = traceback.tb_frame
    from_skorch = frame.f_globals.get("__name__", "").startswith("skorch.callbacks")
    return from_skorch and "KeyboardInterrupt" in frame.f_code.co_names


class _OneCycle(Callback):
    """Raise the learning rate, then let it fall to nothing by the last epoch."""

    def on_train_begin(self, net: _Net, X: Any = None, **kwargs: Any) -> None:
        self.done_, self.n_steps_ = 0, len(X[0]) * net.max_epochs

    def on_batch_begin(self, net: _Net, training: bool = False, **kwargs: Any) -> None:
        if training:
            at = (self.done_ + 0.5) / self.n_steps_
            height = min(at / _WARM_UP, (1 - at) / (1 - _WARM_UP))
            net.optimizer_.param_groups[0]["lr"] = net.lr * height
            self.done_ += 1


class _Damping(Callback):
    """Let weights take only a share of each step. Adam would undo a scaling of the gradients."""

    def __init__(self, shares: dict[torch.Tensor, torch.Tensor]) -> None:
        self.shares = shares

    def on_train_begin(self, net: _Net, **kwargs: Any) -> None:
        self.kept_ = [(x.data, x.data.clone(), share.to(x)) for x, share in self.shares.items()]

    def on_batch_end(self, net: _Net, training: bool = False, **kwargs: Any) -> None:
        for weights, before, share in self.kept_ if training else ():
            weights.copy_(before.lerp_(weights, share))


class _KeepBest(Callback):
    """End with the weights of the epoch that did best on the held-out students."""

    def on_train_begin(self, net: _Net, X: Any = None, **kwargs: Any) -> None:
        self.holds_out_ = X[1] is not None
        self.weights_: dict[str, torch.Tensor] | None = None

    def on_epoch_end(self, net: _Net, **kwargs: Any) -> None:
        if self.holds_out_ and net.history[-1, "valid_loss_best"]:
            self.weights_ = {name: x.clone() for name, x in net.module_.state_dict().items()}

    def on_train_end(self, net: _Net, **kwargs: Any) -> None:
        if self.weights_ is not None:
            net.module_.load_state_dict(self.weights_)


class _Progress(Callback):
    def on_train_begin(self, net: _Net, X: Any = None, **kwargs: Any) -> None:
        self.bar_ = progress_bar("Training", len(X[0]) * net.max_epochs, bool(net.verbose))

    def on_batch_end(self, net: _Net, training: bool = False, **kwargs: Any) -> None:
        self.bar_.update(training)

    def on_epoch_end(self, net: _Net, **kwargs: Any) -> None:
        losses = {name: x for name, x in net.history[-1].items() if name.endswith("_loss")}
        self.bar_.set_postfix(losses, refresh=False)

    def on_train_end(self, net: _Net, **kwargs: Any) -> None:
        self.bar_.close()


def trained_net(network: Network, epochs: list[dict[str, Any]]) -> NeuralNet:
    """A net on the CPU that holds a trained network and its history, and no optimiser state."""
    net = _Net(network.cpu().eval(), torch.nn.BCEWithLogitsLoss)
    net.initialize_callbacks().initialize_history()._initialize_module()
    net.history.extend(epochs)
    net.initialized_ = True
    net.cuda_dependent_attributes_ = []  # so that it pickles plainly
    return net


def train(
    network: Network,
    training: Minibatches,
    validation: Minibatches | None,
    *,
    learning_rate: float,
    weight_decay: float,
    plasticity: dict[torch.Tensor, torch.Tensor],
    callbacks: list[Any],
    **settings: Any,
) -> NeuralNet:
    """Fit ``network`` with AdamW. ``settings`` are skorch's ``max_epochs``, ``device``, ..."""
    for callback in (given[1] if isinstance(given, tuple) else given for given in callbacks):
        if isinstance(callback, BatchScoring | EpochScoring | LRScheduler):
            raise ValueError(
                f"{type(callback).__name__} does not apply: the model sets its own learning rate, "
                "and offers train_loss and valid_loss as scores. Remove it from callbacks."
            )
    net = _Net(
        network,
        torch.nn.BCEWithLogitsLoss,
        optimizer=torch.optim.AdamW,
        lr=learning_rate,
        optimizer__weight_decay=weight_decay,
        optimizer__betas=_BETAS,
        optimizer__fused=True,
        callbacks=[_OneCycle(), _Damping(plasticity), _KeepBest(), _Progress(), *callbacks],
        **settings,
    )
    with one_thread():
        net.fit((training, validation))
    if net.interrupted:
        raise KeyboardInterrupt
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise ValueError("Training diverged. Lower learning_rate.")
    network.zero_grad()
    return trained_net(network, [{**epoch, "batches": []} for epoch in net.history])
