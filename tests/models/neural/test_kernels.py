"""The fused CPU kernels against the portable torch forms, and both against the equations."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.base import clone

from sklearn_kt import DKTClassifier, DKVMNClassifier, make_sequences
from sklearn_kt.datasets import make_students
from sklearn_kt.models.dkt._lstm import fused_lstm, portable_lstm
from sklearn_kt.models.dkvmn._memory import fused_reads, portable_reads
from sklearn_kt.models.neural import CausalAttention
from sklearn_kt.sequences import Vocabulary, make_batch
from tests.support import MODELS, VARIANTS, chances, logs, small, training_log

lengths = st.lists(st.integers(1, 12), min_size=1, max_size=30)


def ragged_batch(lengths):
    """Some positions are asked twice and some never."""
    X, _ = make_sequences(make_students(len(lengths), 3, lengths, random_state=0))
    X = X.sample(frac=1.5, replace=True, random_state=0)
    return make_batch(X, Vocabulary({"skill": []}), learn=True)[0]


def assert_same_values_and_gradients(forms, batch, tensors):
    results = []
    for form in forms:
        leaves = [tensor.clone().requires_grad_() for tensor in tensors]
        values = form(batch, *leaves)
        loss = (values * torch.linspace(-1, 2, values.numel()).view(values.shape).sin()).sum()
        results.append([values, *torch.autograd.grad(loss, leaves, materialize_grads=True)])
    for fused, portable in zip(*results, strict=True):
        torch.testing.assert_close(fused, portable, atol=1e-4, rtol=1e-4)


@given(lengths, st.sampled_from([1, 7, 16, 40]))
def test_fused_lstm_matches_torchs(lengths, size):
    batch, generator = ragged_batch(lengths), torch.Generator().manual_seed(0)
    inputs = torch.randn(2 * len(batch.questions), 4, size, generator=generator)
    recurrent = torch.randn(size, 4, size, generator=generator) / size**0.5
    assert_same_values_and_gradients((fused_lstm, portable_lstm), batch, [inputs, recurrent])


@given(lengths, st.sampled_from([1, 7, 16, 40]), st.integers(1, 6))
def test_fused_memory_matches_the_portable_form(lengths, size, slots):
    batch, generator = ragged_batch(lengths), torch.Generator().manual_seed(0)
    n = len(batch.questions)
    weights, erase, add, start = (
        torch.randn(*shape, generator=generator)
        for shape in [(n, slots), (2 * n, size), (2 * n, size), (slots, size)]
    )
    tensors = [weights.softmax(1), erase.sigmoid(), add.tanh(), start]
    assert_same_values_and_gradients((fused_reads, portable_reads), batch, tensors)


def one_student(model):
    model.fit(*make_sequences(training_log()))
    log = make_students(1, 4, 300, random_state=5)  # longer than a training window
    weights = {k: v.double().numpy() for k, v in model.net_.module_.state_dict().items()}
    easiness = weights["easiness.rows"][:, 0] + weights["easiness.shared"]
    return log, weights, easiness, chances(model, make_sequences(log)[0])


def test_dkt_follows_equations_1_to_6():
    log, w, easiness, predicted = one_student(small(DKTClassifier(embedding_size=None)))
    h, c, expected = np.zeros(8), np.zeros(8), []
    for skill, correct in zip(log["skill"], log["correct"], strict=True):
        expected.append(
            expit((w["outputs.rows"][skill] + w["outputs.shared"]) @ h + easiness[skill])
        )
        one_hot = np.eye(8)[2 * skill + correct]
        gates = one_hot @ w["answers.rows"].reshape(8, -1) + h @ w["recurrent"].reshape(8, -1)
        i, f, candidate, o = gates.reshape(4, -1) + w["gate_bias"]
        c = expit(f) * c + expit(i) * np.tanh(candidate)
        h = expit(o) * np.tanh(c)
    assert_allclose(predicted, expected, atol=1e-5)


def test_dkvmn_follows_equations_7_to_10():
    log, w, easiness, predicted = one_student(small(DKVMNClassifier(memory_size=3)))
    memory, expected = w["start_memory"], []
    for skill, correct in zip(log["skill"], log["correct"], strict=True):
        key = w["keys.rows"][skill] + w["keys.shared"]
        shares = softmax(w["key_memory"] @ key)
        summary = w["read_summary.weight"] @ (shares @ memory) + w["key_summary.weight"] @ key
        logit = w["output"] @ np.tanh(summary + w["key_summary.bias"]) + easiness[skill]
        expected.append(expit(logit))
        value = (w["values.rows"][skill] + w["values.shared"]).reshape(2, -1)[correct]
        erase = expit(w["to_erase.weight"] @ value + w["to_erase.bias"])
        add = np.tanh(w["to_add.weight"] @ value + w["to_add.bias"])
        memory = memory * (1 - np.outer(shares, erase)) + np.outer(shares, add)
    assert_allclose(predicted, expected, atol=1e-5)


@pytest.mark.parametrize(
    "model", [MODELS["DKVMNClassifier"], VARIANTS["DKT with items"]], ids=["DKVMN", "DKT"]
)
@settings(max_examples=8)
@given(logs())
def test_prediction_matches_the_network_that_was_trained(model, log):
    model = clone(model).fit(*make_sequences(training_log(n_students=10)))
    X, _ = make_sequences(log)
    batch, order = model._batch(X)
    trained = model.net_.module_(batch).sigmoid().detach()
    assert_allclose(chances(model, X)[order], trained, atol=1e-6)


def test_attention_matches_a_plain_loop():
    batch, attention = ragged_batch([90, 1, 150, 4]), CausalAttention(2, span=20)
    generator = torch.Generator().manual_seed(0)
    queries = torch.randn(len(batch.asked), 8, generator=generator)
    keys, values = torch.randn(2, len(batch.answered), 8, generator=generator)
    attended = attention(batch, queries, keys, values).detach()
    for query, (sequence, step) in enumerate(zip(batch.query_sequences, batch.step, strict=True)):
        distance = np.arange(1, min(step, 20) + 1)
        seen = batch.starts[sequence] + step - distance
        for head, units in enumerate([slice(4), slice(4, 8)]):
            scores = (keys[seen, units] @ queries[query, units]).numpy() / 2
            weights = softmax([0, *(scores - attention.fading[head].item() * np.log(distance))])
            expected = weights[1:] @ values[seen, units].numpy()
            assert_allclose(attended[query, units], expected, atol=1e-5)
