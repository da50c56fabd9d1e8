"""The table of probabilities as the DataFrames that users read and edit."""

import numpy as np
import pandas as pd

from sklearn_kt.models.bkt._table import BITS, COLUMNS, MOVE, NAMES, PLACES, START, Table
from sklearn_kt.sequences import label_index

Array = np.ndarray

FAMILIES = ("prior", "learn", "guess")
_NAMES = pd.Index(NAMES)
_KINDS, _SIDES = np.array([PLACES[name] for name in NAMES]).T


def to_frames(
    table: Table, values: Array
) -> tuple[pd.DataFrame, pd.Series, dict[str, pd.DataFrame]]:
    """The parameters by skill, the pooled ones, and those of the classes."""
    own, skills = values[table.own[:, _KINDS], _SIDES], label_index(table.vocabulary.skills)
    classes = {}
    for kind, family in enumerate(FAMILIES):
        if len(rows := table.classes(kind)) == 0:
            continue
        labels, keys = table.variant.labels(kind, table.vocabulary), table.keys[rows]
        columns = {"skill": skills[table.skill[rows]]}
        if kind == MOVE and table.variant.pair_by:
            labels = [*labels, None]
            columns["previous"] = label_index(labels)[
                np.minimum(keys >> BITS & START, len(labels) - 1)
            ]
        columns["class"] = label_index(labels)[np.minimum(keys & START, len(labels) - 1)]
        columns |= {name: values[rows, PLACES[name][1]] for name in NAMES if name in COLUMNS[kind]}
        classes[family] = pd.DataFrame(
            {name: pd.Series(c, dtype=c.dtype) for name, c in columns.items()}
        )
    return pd.DataFrame(own[:-1], skills, _NAMES), pd.Series(own[-1], _NAMES), classes


def from_frames(
    table: Table, params: pd.DataFrame, pooled: pd.Series, classes: dict[str, pd.DataFrame]
) -> Array:
    """Undo :func:`to_frames`."""
    if len(params) != len(table.own) - 1 or not params.columns.equals(_NAMES):
        raise ValueError(f"params_ must keep its row for each skill, and the columns {NAMES}.")
    values = np.zeros((len(table.keys), 2))
    values[table.own[:, _KINDS], _SIDES] = np.vstack([params.to_numpy(), pooled.to_numpy()])
    for family, frame in classes.items():
        kind = FAMILIES.index(family)
        for side, name in enumerate(COLUMNS[kind]):
            values[table.classes(kind), side] = frame[name].to_numpy()
    if not (values.min() >= 0 and values.max() <= 1):
        raise ValueError("BKT's parameters are probabilities, so they must lie between 0 and 1.")
    return values
