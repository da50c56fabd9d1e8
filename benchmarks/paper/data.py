"""The paper's six data sets, or simulated stand-ins."""

import warnings
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from sklearn_kt import SkillMerger, datasets, make_sequences

XIONG = {
    "09-10 (a)": partial(datasets.fetch_assistments_2009, "a"),
    "09-10 (b)": partial(datasets.fetch_assistments_2009, "b"),
    "09-10 (c)": partial(datasets.fetch_assistments_2009, "c"),
    "14-15": datasets.fetch_assistments_2015,
    "KDD": datasets.fetch_kdd_2010,
}
NAMES = [*XIONG, "EdNet"]
EDNET_SETS = "EdNet, native sets"


@dataclass(frozen=True)
class Source:
    """A folder with xiong/ and ednet/, or none for the fetchers' cache, or a simulation."""

    folder: Path | None = None
    simulated: bool = False

    def has(self, name):
        if self.simulated:
            return name in ("09-10 (b)", "EdNet", EDNET_SETS)
        return name in XIONG or bool(self.folder and (self.folder / "ednet").exists())

    def read(self, name):
        if self.simulated:
            return _simulate(name)
        if name in XIONG:
            home = self.folder and self.folder / "xiong"
            return XIONG[name](data_home=home, download_if_missing=home is None)
        ednet = self.folder / "ednet"
        if (sample := ednet / "sample.csv.gz").exists():
            return datasets.read_ednet(sample, ednet / "questions.csv")
        return datasets.read_ednet(ednet / "KT1", ednet / "questions.csv", n_students=10_000)


@cache
def load(source, name):
    """X and y. As in the paper, there are no items, and each set of EdNet's tags is one skill."""
    if name == "EdNet":
        X, y = load(source, EDNET_SETS)
        return SkillMerger().transform(X), y
    with warnings.catch_warnings():
        # Versions (a) and (b) repeat answers, and are used as the paper used them.
        warnings.filterwarnings("ignore", "Neighbouring rows")
        X, y = make_sequences(source.read(name), item=None)
    return X.drop(columns="time", errors="ignore"), y


def _simulate(name):
    log = datasets.make_students(20, 25, 25, ability=1, random_state=0)
    if name == EDNET_SETS:
        tags = [[77], [77, 179], [179], [5, 77], [5], [5, 6]]
        log["skill"] = [tags[skill] for skill in np.asarray(log["skill"]) % len(tags)]
    return log
