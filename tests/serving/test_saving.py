import copy
import datetime as dt
import json
import os
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sklearn_kt as kt
from sklearn_kt.serving import _file

SAVED = sorted((Path(__file__).parent / "saved").glob("format-*/*.safetensors"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def reloaded(path):
    def through_a_file(model):
        kt.save(model, path)
        return kt.load(path)

    return through_a_file


def rewrite(path, old, new):
    """Change the description and mend the checksum, as a faulty writer would."""
    arrays = safetensors.numpy.load(path.read_bytes())
    text = arrays["model"].tobytes()
    assert old in text
    arrays["model"] = np.frombuffer(text.replace(old, new), np.uint8)
    path.write_bytes(_file._pack(arrays))


def test_a_loaded_model_is_the_saved_one(model, make_log, table, reloaded):
    X, _ = table(make_log(3, 6, seed=1))
    loaded = reloaded(model)
    assert repr(loaded) == repr(model)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert vars(loaded).keys() == vars(model).keys()
    for name, value in vars(model).items():
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(getattr(loaded, name), value)


@pytest.mark.parametrize("file", SAVED, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_files_of_every_format_still_open(file, table):
    X, _ = table(pd.DataFrame(json.loads(file.with_name("log.json").read_text())))
    expected = json.loads(file.with_suffix(".chances.json").read_text())
    assert_allclose(kt.load(file).predict_proba(X)[:, 1], expected, atol=1e-5)


@pytest.mark.filterwarnings("error")
def test_a_preset_opens_beside_another_scikit_learn(make_log, table, path):
    X, y = table(make_log())
    model = kt.make_best_lr(C=0.5).fit(X, y)
    kt.save(model, path)
    rewrite(path, f'"{sklearn.__version__}"'.encode(), b'"0.1"')
    rewrite(path, b'"fit_intercept"', b'"its_old_name"')
    loaded = kt.load(path)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_allclose(clone(loaded).fit(X, y).predict_proba(X), model.predict_proba(X))


def test_every_model_has_a_kept_file():
    kept = b"".join(file.read_bytes() for file in SAVED)
    models = [name for name in kt.__all__ if name.endswith("Classifier")]
    assert [name for name in models if name.encode() not in kept] == []


@pytest.mark.parametrize("estimator", [kt.PFAClassifier, kt.BKTClassifier])
@pytest.mark.parametrize(
    "labels",
    [
        [7, "7", 2.5, None, 2**70, "é\n\ud800", float("inf"), b"\x00"],
        [True, False],
        [dt.date(2024, 1, 2), dt.datetime(2024, 1, 3, 4, tzinfo=dt.UTC), dt.timedelta(1, 2, 3)],
        pd.date_range("2024-03-30", periods=3, tz="Europe/Oslo").tolist(),
        pd.to_timedelta([1, 2], unit="s").tolist(),
        pd.period_range("2024-01", periods=2, freq="M").tolist(),
        [Decimal("1.10"), UUID(int=5), pd.Interval(0, 1), dt.time(9, 30)],
    ],
)
def test_label_types_survive(estimator, labels, reloaded):
    skills = pd.Series(labels * 4, dtype=object)
    X, y = kt.make_sequences(
        pd.DataFrame({"student": 1, "skill": skills, "correct": skills.index % 3 == 0})
    )
    model = estimator().fit(X, y)
    loaded = reloaded(model)
    assert list(map(repr, loaded.vocabulary_.skills)) == list(map(repr, model.vocabulary_.skills))
    assert list(map(repr, loaded.skills_)) == list(map(repr, model.skills_))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))

    tracer, other = kt.Tracer(model), kt.Tracer(loaded)
    tracer.update(1, dt.date(1999, 1, 1), 1)
    other.set_state(1, tracer.get_state(1))
    assert other.predict(1, dt.date(1999, 1, 1)) == tracer.predict(1, dt.date(1999, 1, 1))
    assert other.predict(1, dt.date(1999, 1, 1)) != other.predict(1, dt.date(1999, 1, 2))


def test_parameters_survive(make_log, table, reloaded):
    X, y = table(make_log())
    model = kt.BKTClassifier(
        guess_by="item",
        fixed={"slip": {("s1", 2): np.float32(0.125)}},
        bounds={"guess": (0, 0.4)},
        initial=kt.BKTClassifier().fit(X, y).params_[["learn"]],
        max_iter=np.int64(200),
        random_state=np.random.RandomState(3),
    ).fit(X, y)
    loaded = reloaded(model)
    for name in "fixed", "bounds", "initial", "max_iter":
        assert repr(getattr(loaded, name)) == repr(getattr(model, name))
    assert_array_equal(clone(loaded).fit(X, y).params_, clone(model).fit(X, y).params_)

    mapping = pd.Series({("s0", "s1"): "both", ("s0", "s2"): "both"})
    assert reloaded(kt.SkillMerger(mapping)).mapping.to_dict() == mapping.to_dict()
    assert type(reloaded(kt.SpreadShuffler())) is kt.SpreadShuffler


def test_a_model_set_to_train_on_a_gpu_loads_without_its_callbacks(
    fitted, table, make_log, reloaded
):
    import torch

    X, _ = table(make_log(2))
    model = copy.deepcopy(fitted("dkt")).set_params(device=torch.device("cuda"), callbacks=[print])
    loaded = reloaded(model)
    assert (loaded.device, loaded.callbacks) == ("cuda", None)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.net_.history[:, "train_loss"] == model.net_.history[:, "train_loss"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "wrapped",
    [
        CalibratedClassifierCV(kt.PFAClassifier(), cv=kt.StudentKFold(2)),
        CalibratedClassifierCV(kt.PFAClassifier(), cv=2, method="isotonic"),
        VotingClassifier([("a", kt.PFAClassifier()), ("b", kt.BKTClassifier())], voting="soft"),
        StackingClassifier([("a", kt.PFAClassifier())], cv=kt.StudentKFold(2)),
        make_pipeline(kt.SpreadShuffler(), kt.PFAClassifier()),
        make_pipeline(kt.HistoryFeatures(), GradientBoostingClassifier(n_estimators=2)),
        make_pipeline(kt.HistoryFeatures(), MLPClassifier((3,), max_iter=2)),
        make_pipeline(kt.HistoryFeatures(), FunctionTransformer(np.tanh), LogisticRegression()),
    ],
)
def test_scikit_learns_wrappers(wrapped, make_log, table, reloaded):
    X, y = table(make_log())
    model = clone(wrapped).fit(X, y)
    assert_array_equal(reloaded(model).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", ["pfa", "bkt", "dkt", "dkvmn", "sakt", "best-lr"])
def test_the_file_holds_neither_students_nor_answers(fitted, make_log, table, path, name):
    sizes = []
    for n_students in 30, 300:
        log = make_log(n_students)
        log["student"] = "pupil-" + log["student"].astype(str)
        kt.save(clone(fitted(name)).fit(*table(log)), path)
        assert b"pupil" not in path.read_bytes()
        sizes.append(path.stat().st_size)
    assert sizes[1] - sizes[0] < 270  # less than a byte for each further student


def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(fitted, make_log, table, path):
    class Mine(kt.PFAClassifier):
        pass

    X, y = table(make_log())
    kt.save(fitted("pfa"), path)
    before = path.read_bytes()
    for model, message in [
        (Mine(), "Mine"),
        (make_pipeline(FunctionTransformer(lambda X: X), kt.PFAClassifier()), "lambda"),
        (make_pipeline(kt.HistoryFeatures(), KNeighborsClassifier()), "students' answers"),
        (GridSearchCV(kt.PFAClassifier(), {"alpha": [1]}, cv=2), "best_estimator_"),
    ]:
        with pytest.raises(TypeError, match=message):
            kt.save(model.fit(X, y), path)
    with pytest.raises(NotFittedError):
        kt.save(kt.PFAClassifier(), path)
    with pytest.raises(TypeError, match=r"save\(model, path\)"):
        kt.save(path, fitted("pfa"))
    with pytest.raises(FileNotFoundError, match="folder"):
        kt.save(fitted("pfa"), path.parent / "absent" / "model")
    assert path.read_bytes() == before


def test_a_full_disk_leaves_the_old_file_whole(fitted, path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    kt.save(fitted("pfa"), path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        kt.save(fitted("bkt"), path)
    assert list(path.parent.iterdir()) == [path]
    assert type(kt.load(path)) is kt.PFAClassifier


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_again_keeps_links_and_permissions(fitted, path):
    kt.save(fitted("pfa"), path)
    path.chmod(0o640)
    link = path.with_name("latest")
    link.symlink_to(path)
    kt.save(fitted("bkt"), link)
    assert type(kt.load(path)) is kt.BKTClassifier
    assert path.stat().st_mode & 0o777 == 0o640


def test_any_cut_or_changed_byte_is_noticed(fitted, path):
    kt.save(fitted("pfa"), path)
    data = path.read_bytes()
    for at in range(0, len(data), 7):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="damaged"):
                kt.load(path)


def test_newer_files_and_other_files_are_named(fitted, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_file, "FORMAT", _file.FORMAT + 1)
        kt.save(fitted("pfa"), path)
    with pytest.raises(ValueError, match="Upgrade"):
        kt.load(path)
    for data in pickle.dumps(fitted("pfa")), safetensors.numpy.save({"w": np.ones(2)}):
        path.write_bytes(data)
        with pytest.raises(ValueError, match=r"not a model from sklearn_kt\.save"):
            kt.load(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"HistoryFeatures"', b'"Tracer"'),
        (b'"pipeline.Pipeline"', b'"datasets.load_iris"'),
        (b'"pipeline.Pipeline"', b'"pathlib.Path"'),
    ],
)
def test_only_estimators_are_built(fitted, path, old, new):
    kt.save(fitted("irt"), path)
    rewrite(path, old, new)
    with pytest.raises(ValueError, match="not an estimator that a file may hold"):
        kt.load(path)


@pytest.mark.parametrize("name", ["pfa", "bkt-variants", "dkt", "dkvmn", "boosted", "irt"])
def test_an_array_of_the_wrong_size_is_an_error(fitted, path, name):
    model = fitted(name)
    kt.save(model[0] if name == "irt" else model, path)
    arrays = safetensors.numpy.load(path.read_bytes())
    accepted = []
    for key, array in arrays.items():
        if key == "model" or array.size < 2 or array.tolist() == [0, 1]:  # not classes_
            continue
        for axis in np.flatnonzero(np.array(array.shape) > 1):
            path.write_bytes(_file._pack({**arrays, key: np.delete(array, -1, axis).copy()}))
            try:
                kt.load(path)
                accepted.append((key, array.shape, axis))
            except ValueError:
                pass
    assert accepted == []


def test_trees_that_lead_nowhere_are_an_error(fitted, reloaded):
    boosted, forest = copy.deepcopy(fitted("histogram-trees")), copy.deepcopy(fitted("forest"))
    boosted[-1]._predictors[0][0].nodes["left"][0] = 10**6
    forest[-1][-1].estimators_[0].tree_.feature[0] = 10**6
    ours = copy.deepcopy(fitted("boosted"))
    ours.trees_ = {name: np.full((1, 2), 10**6, x.dtype) for name, x in ours.trees_.items()}
    for model in boosted, forest, ours:
        with pytest.raises(ValueError, match="do not fit together"):
            reloaded(model)


def test_classical_models_are_served_without_torch(fitted, tmp_path):
    for name in "bkt", "best-lr":
        kt.save(fitted(name), tmp_path / name)
    code = (
        "import sys, sklearn_kt as kt\n"
        "for file, state in zip(sys.argv[1::2], sys.argv[2::2]):\n"
        "    kt.Tracer(kt.load(file)).set_state(1, bytes.fromhex(state))\n"
        "assert not {'torch', 'skops'} & set(sys.modules)"
    )
    pairs = [(tmp_path / n, kt.Tracer(fitted(n)).get_state(1).hex()) for n in ("bkt", "best-lr")]
    subprocess.run([sys.executable, "-c", code, *pairs[0], *pairs[1]], check=True)
