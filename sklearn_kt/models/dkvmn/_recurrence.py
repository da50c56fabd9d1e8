"""DKVMN's state is the value memory."""

import numpy as np
import torch

from sklearn_kt._compute.matmul import as_panels
from sklearn_kt.models._recurrence import Scan
from sklearn_kt.models.dkvmn import _kernels
from sklearn_kt.models.dkvmn._network import DKVMNNetwork, Tables
from sklearn_kt.models.neural import as_array, one_thread, pad_units
from sklearn_kt.sequences import Batch, Questions

Array = np.ndarray


class MemoryRecurrence:
    """The fitted network on the CPU kernels. A state is (slots, units padded with zeros), flat."""

    grain = 4_000

    def __init__(self, network: DKVMNNetwork) -> None:
        self.network = network
        with one_thread():
            self.panels = as_panels(as_array(pad_units(network.read_summary.weight.T)))
            self.output = as_array(pad_units(network.output))

    def start(self) -> Array:
        return as_array(pad_units(self.network.start_memory)).flatten()

    def bind(self, questions: Questions) -> Scan:
        with one_thread(), torch.no_grad():
            return self._scan_with(self.network.tables(questions))

    def _scan_with(self, tables: Tables) -> Scan:
        weights, biases = as_array(tables.weights), as_array(tables.biases)
        erase, add, summaries = (as_array(pad_units(table)) for table in tables[1:4])

        def scan(batch: Batch, state: Array) -> tuple[Array, Array]:
            reads, state = _kernels.forward(*batch.arrays, weights, erase, add, state)
            head = self.panels, summaries, self.output, biases
            return _kernels.chances(reads, batch.asked, *head), state

        return scan

    def slot_weights(self, questions: Questions) -> Array:
        """(questions, slots): how much each question reads and writes in each slot."""
        with one_thread(), torch.no_grad():
            return as_array(self.network.tables(questions).weights)

    def values(self, batch: Batch) -> Array:
        """(slots, units): the memory after the last answer of the batch."""
        n_slots, n_units = self.network.start_memory.shape
        return self.bind(batch.questions)(batch, self.start())[1].reshape(n_slots, -1)[:, :n_units]

    def slot_chances(self, batch: Batch) -> Array:
        """(queries, slots): the prediction for an average skill that reads one slot alone."""
        n_slots = len(self.network.start_memory)
        skills = np.arange(len(self.network.keys.rows) + 1, dtype=np.int32)
        with one_thread(), torch.no_grad():
            own = self.network.tables(batch.questions)
            every = self.network.tables(Questions(skills, skills[:-1], {}, len(skills) - 1))
            tables = own._replace(
                weights=torch.cat([own.weights, torch.eye(n_slots).to(own.weights)]),
                summaries=torch.cat([own.summaries, every.summaries.mean(0).expand(n_slots, -1)]),
                biases=torch.cat([own.biases, every.biases.mean().expand(n_slots)]),
            )
        slots = np.tile(len(batch.questions) + np.arange(n_slots), (len(batch.asked), 1))
        return self._scan_with(tables)(batch.asking(slots), self.start())[0].reshape(-1, n_slots)
