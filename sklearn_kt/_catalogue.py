"""The models that the command and the report know by name. Listing them imports nothing."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

_MAKERS = {
    "BKT": ("models.bkt", "BKTClassifier"),
    "PFA": ("models.pfa", "PFAClassifier"),
    "DKT": ("models.dkt", "DKTClassifier"),
    "DKVMN": ("models.dkvmn", "DKVMNClassifier"),
    "SAKT": ("models.sakt", "SAKTClassifier"),
    "Boosted": ("models.boosted", "BoostedKTClassifier"),
    "Best-LR": ("models.presets", "make_best_lr"),
    "DAS3H": ("models.presets", "make_das3h"),
    "IRT": ("models.presets", "make_irt"),
}
MODELS = tuple(_MAKERS)
DEFAULT_MODELS = ("BKT", "PFA", "DKT", "DKVMN", "Boosted")


def make_models(names: Iterable[str], seed: int) -> dict[str, Any]:
    """The named models with their default settings, seeded."""
    models = {}
    for name in names:
        module, maker = _MAKERS[name]
        models[name] = model = getattr(import_module(f"sklearn_kt.{module}"), maker)()
        if "random_state" in model.get_params():
            model.set_params(random_state=seed)
    return models
