"""Checks on what a file held, since compiled code trusts the sizes and indices that it is given."""

from typing import Any

import numpy as np


def _require(condition: Any, estimator: Any) -> None:
    if not condition:
        raise ValueError(f"the arrays of its {type(estimator).__name__} do not fit together")


def check_restored(estimator: Any) -> None:
    """Refuse one of our estimators if its arrays disagree with each other or with its labels."""
    skills = estimator.vocabulary_.skills
    _require(len(getattr(estimator, "skills_", skills)) == len(skills), estimator)
    _require(estimator._fits_together(), estimator)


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
