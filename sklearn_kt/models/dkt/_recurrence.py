"""DKT's state is the LSTM's hidden and cell vectors."""

import numpy as np
import torch

from sklearn_kt._compute.matmul import as_panels
from sklearn_kt._compute.simd import padded
from sklearn_kt.models._recurrence import Scan
from sklearn_kt.models.dkt import _kernels
from sklearn_kt.models.dkt._network import DKTNetwork
from sklearn_kt.models.neural import as_array, one_thread, pad_units
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray


class LSTMRecurrence:
    """The fitted LSTM and output layer, on the CPU kernels."""

    grain = 12_000

    def __init__(self, network: DKTNetwork) -> None:
        self.network, self.size = network, len(network.recurrent)
        with one_thread():
            self.panels = as_panels(as_array(pad_units(network.recurrent).flatten(1)))

    def start(self) -> Array:
        return np.zeros(2 * padded(self.size), np.float32)

    def _tables(self, questions: Questions) -> tuple[Array, Array, Array]:
        with one_thread(), torch.no_grad():
            inputs, outputs, biases = self.network.tables(questions)
            inputs, outputs = pad_units(inputs).flatten(1), pad_units(outputs)
            return as_array(inputs), as_array(outputs), as_array(biases)

    def bind(self, questions: Questions) -> Scan:
        inputs, outputs, biases = self._tables(questions)

        def scan(batch: Batch, state: Array) -> tuple[Array, Array]:
            given = *_kernels.sequences_of(batch), batch.query_starts, batch.step, batch.asked
            return _kernels.predict(*given, inputs, self.panels, outputs, biases, state)

        return scan

    def activations(self, batch: Batch) -> Array:
        """(queries, 6, units): [f, i, C~, C, o, h] of the step that led to each query's state.

        They are zero at a query with no answer before it.
        """
        inputs = self._tables(batch.questions)[0]
        hidden, cells, gates = _kernels.forward(
            *_kernels.sequences_of(batch), inputs, self.panels, self.start(), True
        )
        rows = batch.state_rows
        i, f, candidate, o = gates[rows - 1].reshape(len(rows), 4, -1).transpose(1, 0, 2)
        parts = np.stack([f, i, candidate, cells[rows], o, hidden[rows]], 1)[:, :, : self.size]
        parts[batch.step == 0] = 0
        return parts
