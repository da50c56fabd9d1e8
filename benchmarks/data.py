"""The real logs, each split by student as its publisher did, from the folder SKLEARN_KT_DATA."""

import os
import sys
from pathlib import Path

from sklearn_kt.datasets import read_ednet, read_log

_FILES = {
    **{
        name: (f"xiong/{name}_train.csv", f"xiong/{name}_test.csv")
        for name in ("0910_a", "0910_b", "0910_c", "2015_builder", "CAT")
    },
    "assist2015": ("pykt-assist2015/train_valid.csv", "pykt-assist2015/test.csv"),
    **{
        name: tuple(f"gervet/{name}/preprocessed_data_{part}.csv" for part in ("train", "test"))
        for name in ("assistments09", "statics")
    },
}
NAMES = [*_FILES, "algebra05", "EdNet"]


def load(name):
    """The training log and the test log."""
    if "SKLEARN_KT_DATA" not in os.environ:
        sys.exit("Set SKLEARN_KT_DATA to the folder of real logs; docs/performance.md lists them.")
    folder = Path(os.environ["SKLEARN_KT_DATA"])
    if name in _FILES:
        return tuple(read_log(folder / file) for file in _FILES[name])
    if name == "50 students":
        return tuple(log[log["student"] < 50] for log in load("0910_b"))
    if name == "EdNet":
        log = read_ednet(
            folder / "ednet/sample.csv.gz", folder / "ednet/questions.csv", keep="split"
        )
        test = log.pop("split") == "test"
    else:  # we have its test part only, so every fifth student of that tests
        log = read_log(folder / "gervet/algebra05/preprocessed_data_test.csv")
        test = log["student"].factorize()[0] % 5 == 0
    return log[~test], log[test]
