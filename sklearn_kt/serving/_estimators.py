"""Estimators as plain data: a public class name, parameters and fitted attributes."""

import hashlib
import inspect
import json
from importlib import import_module
from typing import Any

import joblib
import sklearn
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

import sklearn_kt
from sklearn_kt.serving._checks import check_restored, check_trees
from sklearn_kt.serving._values import Decoder, Encoder

# Private classes of scikit-learn that may hold one of our models.
_HOLDERS = {"calibration._CalibratedClassifier", "calibration._SigmoidCalibration"}
# The presets' parts, whose public attributes are all they need, in any version of scikit-learn.
_PORTABLE = {"pipeline.Pipeline", "linear_model.LogisticRegression"}
# Where neighbours, kernel machines and Gaussian processes keep their training rows.
_TRAINING_ROWS = {"_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_"}


def _our_class(name: str) -> type | None:
    found = getattr(sklearn_kt, name) if name in sklearn_kt.__all__ else None
    allowed = isinstance(found, type) and issubclass(found, BaseEstimator | BaseCrossValidator)
    return found if allowed else None


def _sklearn_class(path: str) -> type | None:
    module, name = path.split(".")
    if module not in sklearn.__all__ or (name.startswith("_") and path not in _HOLDERS):
        return None
    found = getattr(import_module(f"sklearn.{module}"), name, None)
    allowed = isinstance(found, type) and issubclass(found, BaseEstimator | BaseCrossValidator)
    return found if allowed or path in _HOLDERS else None


def _parameters(estimator: Any) -> dict[str, Any]:
    if not isinstance(estimator, BaseEstimator):
        return vars(estimator)
    parameters = estimator.get_params(deep=False)
    parameters.pop("callbacks", None)  # they are code, and play no part in a fitted model
    if "device" in parameters:
        parameters["device"] = str(parameters["device"])
    return parameters


def _fitted_attributes(estimator: Any) -> dict[str, Any]:
    attributes = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
    if attributes and hasattr(estimator, "_saved_attributes"):
        attributes = estimator._saved_attributes()
    return dict(sorted(attributes.items()))


class EstimatorEncoder(Encoder):
    """Also encodes our estimators and the public ones of scikit-learn."""

    def _other(self, value: Any) -> Any:
        cls = type(value)
        package, _, module = cls.__module__.partition(".")
        if package == "sklearn_kt" and _our_class(cls.__name__) is cls:
            output = getattr(value, "_sklearn_output_config", None)
            parts = [cls.__name__, _parameters(value), _fitted_attributes(value), output]
            return {"estimator": self.encode(parts)}
        path = f"{module.partition('.')[0]}.{cls.__name__}"
        if package == "sklearn" and _sklearn_class(path) is cls:
            if _TRAINING_ROWS.intersection(vars(value)):
                raise TypeError(
                    f"Cannot save {cls.__name__}: it keeps its training rows, so the file would "
                    "hold students' answers. Use a linear model or trees."
                )
            return {"sklearn": self.encode([path, dict(value.__getstate__())])}
        return super()._other(value)


class EstimatorDecoder(Decoder):
    """The inverse of :class:`EstimatorEncoder`."""

    def _build(self, kind: str, contents: Any) -> Any:
        if kind not in ("estimator", "sklearn"):
            return super()._build(kind, contents)
        name, *parts = contents
        cls = _our_class(name) if kind == "estimator" else _sklearn_class(name)
        if cls is None:
            raise ValueError(f"{name!r} is not an estimator that a file may hold")
        if name in _PORTABLE:
            return _portable_estimator(cls, *parts)
        return (_our_estimator if kind == "estimator" else _sklearn_estimator)(cls, *parts)


def _our_estimator(
    cls: type, parameters: dict[str, Any], attributes: dict[str, Any], output: Any
) -> Any:
    if not issubclass(cls, BaseEstimator):  # a splitter, whose attributes stacking may have set
        return _sklearn_estimator(cls, parameters)
    estimator = cls(**parameters)
    if output is not None:
        estimator._sklearn_output_config = output
    if attributes:
        getattr(estimator, "_restore", vars(estimator).update)(attributes)
        check_restored(estimator)
    return estimator


def _portable_estimator(cls: type, state: dict[str, Any]) -> Any:
    """Build through the constructor, from the parameters that this scikit-learn has too."""
    given = {name: state[name] for name in inspect.signature(cls).parameters if name in state}
    retired = [name for name, x in given.items() if isinstance(x, str) and x == "deprecated"]
    estimator = cls(**{name: value for name, value in given.items() if name not in retired})
    vars(estimator).update({name: value for name, value in state.items() if name.endswith("_")})
    return estimator


def _sklearn_estimator(cls: type, state: dict[str, Any]) -> Any:
    estimator: Any = object.__new__(cls)
    getattr(estimator, "__setstate__", vars(estimator).update)(state)
    check_trees(estimator)
    return estimator


def fingerprint(steps: list[Any]) -> bytes:
    """64 bytes that identify what the steps have learnt, before and after saving or pickling."""
    encoder = EstimatorEncoder()
    data = encoder.encode(
        [[type(step).__name__, _fitted_attributes(step) or _parameters(step)] for step in steps]
    )
    layout = [[array.dtype.str, array.shape] for array in encoder.arrays.values()]
    others = [joblib.hash(other) for other in encoder.others]
    digest = hashlib.blake2b(json.dumps([data, layout, others]).encode())
    for array in encoder.arrays.values():
        digest.update(array.tobytes())
    return digest.digest()
