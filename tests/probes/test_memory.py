import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import sklearn_kt as kt
from sklearn_kt.models.dkvmn._recurrence import MemoryRecurrence
from sklearn_kt.probes import MemoryProbe


def tables(model):
    with torch.no_grad():
        return model.net_.module_.tables(model.vocabulary_.encode({"skill": model.skills_}))


def write(model, memory, skill, correct):
    """The paper's equations 9 and 10."""
    weights, erase, add, *_ = tables(model)
    code = model.skills_.get_loc(skill)
    weight, row = weights[code][:, None], 2 * code + correct
    return memory * (1 - weight * erase[row]) + weight * add[row]


def test_weights_and_clusters(fitted):
    probe = MemoryProbe(fitted("dkvmn"))
    weights, clusters = probe.weights(), probe.clusters()
    assert_allclose(weights, tables(fitted("dkvmn")).weights)
    assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
    assert clusters["slot"].is_monotonic_increasing
    for skill, slot, weight in clusters.itertuples():
        assert weights.loc[skill, slot] == weight == weights.loc[skill].max()


def test_changes_follow_the_equations(fitted):
    model = fitted("dkvmn")
    memory = write(model, model.net_.module_.start_memory.detach(), "add", 0)
    history = pd.DataFrame({"skill": ["add"], "correct": [0]})
    found = MemoryProbe(model).changes("times", history=history)
    for correct, outcome in enumerate(["wrong", "right"]):
        expected = write(model, memory, "times", correct) - memory
        assert_allclose(found.changes.loc[outcome], expected, atol=1e-6)
        assert_allclose(found.sizes[outcome], expected.norm(dim=1), atol=1e-5)


def test_mastery_follows_the_equations(fitted, table):
    model = fitted("dkvmn")
    probe, network, every = MemoryProbe(model), model.net_.module_, tables(model)
    found, memory = probe.mastery(*table, student=7), network.start_memory
    assert len(found.mastery) == 20
    for step, skill, correct, slot in found.answers.itertuples():
        memory = write(model, memory, skill, correct)
        summary = (network.read_summary(memory) + every.summaries.mean(0)).tanh()
        expected = (summary @ network.output + every.biases.mean()).sigmoid()
        assert_allclose(found.mastery.loc[step], expected.detach(), atol=1e-5)
        assert slot == probe.clusters()["slot"][skill]


@pytest.fixture(scope="module")
def sets():
    skills = [["a"], ["b"], ["a", "b"], ["b", "c"], ["c", "d"]] * 4
    return kt.make_sequences(pd.DataFrame({"student": 0, "skill": skills, "correct": [0, 1] * 10}))


def test_containment_worked_by_hand(sets, monkeypatch):
    model = make_pipeline(kt.SkillMerger(), kt.DKVMNClassifier(4, 4, max_epochs=1)).fit(*sets)
    assert model[-1].skills_.tolist() == ["a", "a;b", "b", "b;c", "c;d"]
    weights = np.array([[5, 5, 0, 0], [3, 3, 4, 0], [0, 0, 6, 4], [6, 0, 0, 4], [0, 0, 0, 10]]) / 10
    monkeypatch.setattr(MemoryRecurrence, "slot_weights", lambda _, asked: weights[asked.skills])
    found = MemoryProbe(model).containment()
    assert found.pairs.iloc[:, :2].to_numpy().tolist() == [["a;b", "a"], ["a;b", "b"], ["b;c", "b"]]
    expected = [[1, 0.25, 1, 0, 0.6, 0.25], [0.5, 0.5, 0, 0, 0.4, 0.4], [0.5, 0.5, 0, 0, 0.4, 0.4]]
    assert_allclose(found.pairs.iloc[:, 2:].astype(float), expected)
    assert_allclose(found.summary.loc["contained"], [2 / 3, 1.25 / 3])
    assert MemoryProbe(model).containment(sets[0]["skill"]).pairs.equals(found.pairs)
    assert len(found.plot().ax_.collections[0].get_offsets()) == 3


def test_containment_of_native_sets(sets):
    probe = MemoryProbe(kt.DKVMNClassifier(4, 4, max_epochs=1).fit(*sets))
    pairs = probe.containment(sets[0]["skill"]).pairs
    assert len(pairs) == 6
    for joint, part, overlap in pairs[["joint", "part", "overlap"]].to_numpy():
        assert overlap == pytest.approx(probe.weights([joint, part]).min().sum(), abs=1e-6)
    with pytest.raises(ValueError, match="no joint skill"):
        probe.containment()


def test_wrong_models(fitted):
    with pytest.raises(TypeError, match="needs a DKVMNClassifier, not PFAClassifier"):
        MemoryProbe(fitted("pfa"))
    with pytest.raises(ValueError, match="Unknown skill 'sums'"):
        MemoryProbe(fitted("dkvmn")).changes("sums")
