"""Which models are fitted on which data, and running one of them."""

import json
import time
from dataclasses import dataclass
from itertools import islice

import joblib
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from skorch.callbacks import Callback

from benchmarks.paper import measures
from benchmarks.paper.data import EDNET_SETS, NAMES, load
from sklearn_kt import (
    BKTClassifier,
    DKTClassifier,
    DKVMNClassifier,
    PFAClassifier,
    SpreadShuffler,
    StudentKFold,
)

N_FOLDS = 5
CLAIMS_DATA = "09-10 (b)"
CURES_DATA = ["09-10 (b)", "09-10 (c)", "KDD"]


class SmallStart(Callback):
    """Start the one-hot inputs' weights as small as Glorot's rule would make them.

    The paper does not say how its weights start, and ours are large enough to outlast training.
    """

    def on_train_begin(self, net, **kwargs):
        rows = net.module_.answers.rows.data
        rows *= (2 / (2 * len(rows) + rows.shape[1] / 2)) ** 0.5 / rows.std()


COLUMNS = {
    "PFA": PFAClassifier(),
    "BKT": BKTClassifier(),
    "DKT": DKTClassifier(),
    "DKT (spread)": make_pipeline(SpreadShuffler(), DKTClassifier()),
    "DKT (untrained)": DKTClassifier(train_recurrent=False),
    "DKVMN": DKVMNClassifier(),
}
SET_UPS = {
    "DKT (paper)": DKTClassifier(200, embedding_size=None),
    "DKT (paper, untrained)": DKTClassifier(200, embedding_size=None, train_recurrent=False),
    "DKT (paper, small start)": DKTClassifier(200, embedding_size=None, callbacks=[SmallStart()]),
    "DKT (paper, long)": DKTClassifier(
        200, embedding_size=None, max_epochs=24, validation_fraction=0
    ),
}
CURES = {
    "wrong-way penalty": DKTClassifier(wrong_way_penalty=0.1),
    "waviness penalty": DKTClassifier(waviness_penalty=0.3),
    "attention": DKTClassifier(attention=True),
}
MEMORIES = {f"DKVMN ({size} slots)": DKVMNClassifier(memory_size=size) for size in (5, 50)}
MODELS = COLUMNS | SET_UPS | CURES | MEMORIES

# Beyond the tables, the dearer a model is the fewer folds it gets: (data, model, folds).
EXTRAS = [
    (CLAIMS_DATA, "DKT (paper)", 3),
    (CLAIMS_DATA, "DKT (paper, untrained)", 3),
    (CLAIMS_DATA, "DKT (paper, small start)", 2),
    (CLAIMS_DATA, "DKT (paper, long)", 2),
    *((data, cure, 3 if "wrong" in cure else 1) for data in CURES_DATA for cure in CURES),
    *(("EdNet", model, 1) for model in MEMORIES),
    (EDNET_SETS, "DKVMN", 1),
]


@dataclass(frozen=True)
class Run:
    """A model trained on four fifths of the students, with the fold's number as its seed."""

    data: str
    model: str
    fold: int

    def path(self, folder, suffix):
        return folder / "runs" / f"{self.data} - {self.model} - {self.fold}{suffix}"

    def estimator(self, source):
        model = clone(MODELS[self.model])
        wanted = {"random_state": self.fold} | ({"max_epochs": 1} if source.simulated else {})
        names = {name: name.rpartition("__")[2] for name in model.get_params()}
        return model.set_params(**{name: wanted[x] for name, x in names.items() if x in wanted})

    def settings(self, source):
        """What a stored result must have been made with, to be used again."""
        params = self.estimator(source).get_params()
        plain = {name: x for name, x in params.items() if isinstance(x, int | float | str | None)}
        return plain | {"simulated": source.simulated}

    def measures(self):
        if self.model.startswith("DKVMN"):
            return [measures.memory if self.data.startswith("EdNet") else measures.oracle]
        any_model = [measures.oracle, measures.updates, measures.order]
        if isinstance(MODELS[self.model], DKTClassifier):
            skipped = self.model == "DKT (untrained)"
            return [] if skipped else [measures.first_steps, *any_model]
        return any_model if (self.model, self.data) == ("BKT", CLAIMS_DATA) else []

    def stored(self, source, folder):
        """The result of an earlier call, or None."""
        path = self.path(folder, ".json")
        result = json.loads(path.read_text()) if path.exists() else {}
        return result if result.get("settings") == self.settings(source) else None

    def split(self, source):
        X, y = load(source, self.data)
        parts = next(islice(StudentKFold(N_FOLDS).split(X), self.fold, None))
        return [(X.iloc[rows], y.iloc[rows]) for rows in parts]

    def execute(self, source, folder):
        began = time.process_time()
        train, test = self.split(source)
        model, found = self.estimator(source).fit(*train), {}
        for measure in (measures.scores, *self.measures()):
            found |= {name: float(value) for name, value in measure(model, *test).items()}
        if self.fold == 0:  # for the figures
            joblib.dump(model, self.path(folder, ".pkl"))
        found["CPU seconds"] = time.process_time() - began
        # Renamed once whole, so that an interrupted run leaves no half result.
        draft = self.path(folder, ".part")
        draft.write_text(json.dumps({"settings": self.settings(source), "measures": found}))
        draft.replace(self.path(folder, ".json"))


def plan(source, n_folds, thorough):
    """Every run, fold by fold."""
    cells = [(data, model, N_FOLDS) for data in NAMES for model in COLUMNS] + EXTRAS
    return [
        Run(data, model, fold)
        for fold in range(n_folds)
        for data, model, n_wanted in cells
        if source.has(data) and (thorough or fold < n_wanted)
    ]
