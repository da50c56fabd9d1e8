"""Checks on what a file held, since compiled code trusts the sizes and indices that it is given."""

from typing import Any

import numpy as np


def _require(condition: Any, estimator: Any) -> None:
    if not condition:
        raise ValueError(f"the arrays of its {type(estimator).__name__} do not fit together")


def _pfa_fits(model: Any) -> bool:
    n = len(model.skills_)
    return (model.params_.shape, model.pull_.shape, model.curvature_.shape) == (
        (n, 3),
        (3 * n,),
        (3 * n, 3 * n),
    )


def _bkt_fits(model: Any) -> bool:
    keys, table = model.row_keys_, model._recurrence().table
    return (
        np.array_equal(table.of([keys], table.variant, model.vocabulary_).keys, keys)
        and model.curvature_.shape == (len(model.skills_) + 1, 6, 6)
        and model.stiffness_.shape == (len(keys), 2)
    )


def _features_fit(features: Any) -> bool:
    n_effects = 1 + sum(map(len, features.vocabulary_.labels.values()))
    timed = "time" in features.vocabulary_.numbers
    return features.effects_.shape == features.precision_.shape == (
        n_effects,
    ) and features.vocabulary_.numbers == ("time",) * timed + tuple(features.extras_)


def _boosted_fits(model: Any) -> bool:
    n_features = len(model.features_.get_feature_names_out())
    n_inputs = n_features + len(model.estimators_) + 1
    ((_, n_leaves),) = {array.shape for array in model.trees_.values()}
    splits = model.trees_["features"]
    return (
        model.features_.design_ == "full"
        and model.coef_.shape * 2 == model.precision_.shape == (n_inputs, n_inputs)
        and n_leaves.bit_count() == 1
        and ((splits >= 0) & (splits < n_features)).all()
    )


# The neural models need no entry, since torch checks each weight against the architecture.
_FITS = {
    "PFAClassifier": _pfa_fits,
    "BKTClassifier": _bkt_fits,
    "HistoryFeatures": _features_fit,
    "BoostedKTClassifier": _boosted_fits,
}


def check_restored(estimator: Any) -> None:
    """Refuse one of our estimators if its arrays disagree with each other or with its labels."""
    skills = estimator.vocabulary_.skills
    _require(len(getattr(estimator, "skills_", skills)) == len(skills), estimator)
    if fits := _FITS.get(type(estimator).__name__):
        _require(fits(estimator), estimator)


def check_trees(estimator: Any) -> None:
    """Refuse a scikit-learn estimator whose trees lead outside their nodes or the features."""
    tree: Any = getattr(estimator, "tree_", None)
    if hasattr(tree, "children_left"):
        _require(0 < tree.node_count <= tree.capacity, estimator)
        left, right = tree.children_left, tree.children_right
        _check_nodes(estimator, left != -1, left, right, tree.feature)
    for predictors in getattr(estimator, "_predictors", ()):
        for predictor in predictors:
            nodes = predictor.nodes
            inner = nodes["is_leaf"] == 0
            _check_nodes(estimator, inner, nodes["left"], nodes["right"], nodes["feature_idx"])
            bitsets = nodes["bitset_idx"][nodes["is_categorical"] != 0]
            _require((bitsets < len(predictor.raw_left_cat_bitsets)).all(), estimator)
    members = getattr(estimator, "estimators_", None)
    for member in np.ravel(members) if isinstance(members, np.ndarray) else ():
        # Gradient boosting hands its own input to the trees, past their checks.
        _require(member.n_features_in_ <= estimator.n_features_in_, estimator)


def _check_nodes(
    estimator: Any, inner: np.ndarray, left: np.ndarray, right: np.ndarray, features: np.ndarray
) -> None:
    parents, features = np.flatnonzero(inner), features[inner]
    _require(
        len(inner) and ((features >= 0) & (features < estimator.n_features_in_)).all(), estimator
    )
    for children in left[inner], right[inner]:
        _require(((parents < children) & (children < len(inner))).all(), estimator)
