"""The models that the command and the report know by name. Listing them imports nothing."""

from collections.abc import Iterable
from typing import Any

import sklearn_kt

_MAKERS = {
    "BKT": "BKTClassifier",
    "PFA": "PFAClassifier",
    "DKT": "DKTClassifier",
    "DKVMN": "DKVMNClassifier",
    "SAKT": "SAKTClassifier",
    "Boosted": "BoostedKTClassifier",
    "Best-LR": "make_best_lr",
    "DAS3H": "make_das3h",
    "IRT": "make_irt",
}
MODELS = tuple(_MAKERS)
DEFAULT_MODELS = ("BKT", "PFA", "DKT", "DKVMN", "Boosted")


def make_models(names: Iterable[str], seed: int) -> dict[str, Any]:
    """The named models with their default settings, seeded."""
    models = {}
    for name in names:
        models[name] = model = getattr(sklearn_kt, _MAKERS[name])()
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
    return models
