"""Random questions for simulated students."""

from numbers import Integral

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from sklearn_kt.models.bkt._table import EMIT, MOVE, PRIOR, START, Table
from sklearn_kt.sequences import label_index


def random_plan(
    table: Table, n_students: int, n_answers: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Questions on skills drawn evenly, in classes that those skills have met."""
    for argument, value in (("n_students", n_students), ("n_answers", n_answers)):
        check_scalar(value, argument, Integral, min_val=1)
    students = np.repeat(np.arange(n_students), n_answers)
    skills = rng.integers(table.n_skills, size=len(students))
    plan = pd.DataFrame(
        {"student": students, "skill": label_index(table.vocabulary.skills)[skills]}
    )
    for kind in (EMIT, MOVE, PRIOR):
        name = table.variant.column(kind)
        if name is None or name in plan:
            continue
        labels = table.vocabulary.labels[name]
        if kind == PRIOR:  # a student stays in one group
            codes = rng.integers(max(len(labels), 1), size=n_students)[students]
        else:
            rows = table.classes(kind)
            rows = rows[table.keys[rows] & START != START]
            first, stop = (np.searchsorted(table.skill[rows], skills, s) for s in ("left", "right"))
            drawn = np.where(stop > first, rng.integers(first, np.maximum(stop, first + 1)), -1)
            codes = np.append(table.keys[rows] & START, len(labels))[drawn]
        plan[name] = pd.Series(label_index([*labels, None])[codes]).infer_objects()
    return plan
