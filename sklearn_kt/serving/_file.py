"""The model file: safetensors, with the model described in JSON and a checksum over it all."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sklearn_kt import __version__
from sklearn_kt._output import write_whole
from sklearn_kt.serving._estimators import EstimatorDecoder, EstimatorEncoder

FORMAT = 1

_BLANK_CHECKSUM = "0" * 64
_MAX_HEADER = 100_000_000  # safetensors' own limit
# Data that skops does not vouch for. `check_trees` checks the indices in the trees.
_TRUSTED = [
    "sklearn._loss.link.Interval",
    "sklearn._loss.link.LogitLink",
    "sklearn._loss.loss.HalfBinomialLoss",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, which holds no code and no student's answers.

    The file appears whole or not at all, so a save that fails leaves an older file as it was.

    Parameters
    ----------
    model : estimator
        A fitted estimator of this package, or a Pipeline, calibration or ensemble of such and of
        scikit-learn's. A neural model's ``callbacks`` are left out.
    path : str or path
        Where to write. The usual suffix is ``.safetensors``.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn_kt import PFAClassifier, make_sequences
    >>> from sklearn_kt.datasets import make_students
    >>> model = PFAClassifier("raw").fit(*make_sequences(make_students(random_state=0)))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, f"{folder}/pfa.safetensors")
    ...     load(f"{folder}/pfa.safetensors")
    PFAClassifier(counts='raw')
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"save(model, path) takes a fitted estimator, not {type(model).__name__}.")
    if hasattr(model, "best_estimator_"):
        raise TypeError(f"Cannot save a {type(model).__name__}. Save its best_estimator_.")
    check_is_fitted(model)
    encoder = EstimatorEncoder()
    description = json.dumps(encoder.encode(model), separators=(",", ":")).encode()
    arrays = {**encoder.arrays, "model": np.frombuffer(description, np.uint8)}
    if encoder.others:
        arrays["skops"] = np.frombuffer(_dump_others(encoder.others), np.uint8)
    write_whole(Path(path).expanduser().resolve(), _pack(arrays))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that :func:`save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    estimator
        The fitted model, on the CPU.

    Raises
    ------
    ValueError
        If the file is not a saved model, is cut short or altered, or needs a newer release.
    """
    arrays = _read(Path(path).expanduser())
    try:
        others = _load_others(arrays["skops"].tobytes()) if "skops" in arrays else []
        model = EstimatorDecoder(arrays, others).decode(json.loads(arrays["model"].tobytes()))
        if not isinstance(model, BaseEstimator):
            raise TypeError("it holds no estimator")
    except ImportError:
        raise
    except Exception as error:  # whatever a library says of contents that make no sense
        raise ValueError(
            f"{path} does not describe a model that sklearn_kt {__version__} can build "
            f"({type(error).__name__}: {error}). Load it with the release that saved it."
        ) from error
    return model


def _pack(arrays: dict[str, np.ndarray]) -> bytes:
    metadata = {"sklearn_kt": __version__, "version": str(FORMAT), "sha256": _BLANK_CHECKSUM}
    data = safetensors.numpy.save(arrays, metadata)
    return data.replace(_BLANK_CHECKSUM.encode(), hashlib.sha256(data).hexdigest().encode(), 1)


def _read(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        try:
            metadata = json.loads(file.read(size) if size < _MAX_HEADER else b"")["__metadata__"]
            release, version = metadata["sklearn_kt"], int(metadata["version"])
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ValueError(
                f"{path} is not a model from sklearn_kt.save, or its beginning is damaged or cut "
                "short. Pickles are never opened, since they can run code."
            ) from None
        if version > FORMAT:
            raise ValueError(
                f"{path} has format {version}, from the newer sklearn_kt {release}; this release "
                f"reads up to format {FORMAT}. Upgrade sklearn_kt."
            )
        file.seek(0)
        data = file.read()
    checksum = str(metadata.get("sha256"))
    blanked = data.replace(checksum.encode(errors="replace"), _BLANK_CHECKSUM.encode(), 1)
    if hashlib.sha256(blanked).hexdigest() != checksum:
        raise ValueError(
            f"{path} is damaged: it was truncated or altered after saving, and fails its "
            "checksum. Copy it or save it again."
        )
    try:
        return safetensors.numpy.load(data)
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged ({error}). Save it again.") from None


def _dump_others(others: list[Any]) -> bytes:
    import skops.io  # it takes seconds, and most models do without it

    refused = {type(other).__name__ for other in others if not _is_library_part(other)}
    if not refused:
        data = skops.io.dumps(others)
        refused = set(skops.io.get_untrusted_types(data=data)).difference(_TRUSTED)
    if refused:
        raise TypeError(
            f"Cannot save {', '.join(sorted(refused))}: loading it would mean running code. Use "
            "the estimators of sklearn_kt and scikit-learn, and plain labels and parameters."
        )
    return data


def _is_library_part(value: Any) -> bool:
    module = type(value).__module__.partition(".")[0]
    return module in ("sklearn", "numpy", "scipy", "builtins", "_loss")


def _load_others(data: bytes) -> list[Any]:
    import skops.io

    return skops.io.loads(data, trusted=_TRUSTED)
