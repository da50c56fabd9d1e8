"""To and from the table that pyBKT's ``Model.params()`` returns.

There, a class's prior is the learn rate of an extra step before the first answer, and the class
``Default`` holds the ordinary rates. A pair is written ``[label] [previous label]``, and
``Default`` is a skill's first answer. The outcomes, as classes, are 1 and 2.
"""

import re
from ast import literal_eval
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from sklearn_kt.models.bkt._table import (
    EMIT,
    FIRST_ANSWER,
    MOVE,
    PRIOR,
    START,
    Table,
    Variant,
    class_keys,
)
from sklearn_kt.sequences import Vocabulary, plain_label

Array = np.ndarray

_THEIRS = {
    "prior": "prior",
    "learn": "learns",
    "guess": "guesses",
    "slip": "slips",
    "forget": "forgets",
}
_INDEX = ["skill", "param", "class"]
_NO_SKILL = "(missing)"  # pandas would read "None" back as a gap
_PAIR = re.compile(r"\[(.+)\] \[(.+)\]")


def write_table(
    variant: Variant, params: pd.DataFrame, classes: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """Our parameters as pyBKT's table."""
    for name, lacking in (
        ("ability=True", variant.ability),
        ("forget='intervening'", variant.forget == "intervening"),
        ("prior_by together with learn_by or pair_by", variant.prior_by and variant.column(MOVE)),
    ):
        if lacking:
            raise ValueError(f"pyBKT has no model with {name}. Fit without it to export.")
    values: dict[tuple[Any, str], dict[str, float]] = {}
    for family, frame in classes.items():
        for row in frame.astype(object).to_dict("records"):
            label = row["class"]
            if family == "prior":
                label = label + 1 if variant.prior_by == FIRST_ANSWER else label
                row = {"skill": row["skill"], "learn": row["prior"], "forget": 0.0}
            elif "previous" in row:
                pair = np.array([label]), np.array([row["previous"]])
                label = "Default" if pd.isna(label) else "{} {}".format(*pair)
            for name in _THEIRS.keys() & row.keys():
                values.setdefault((plain_label(row["skill"]), name), {})[str(label)] = row[name]
    rows = []
    for skill, own in zip(params.index, params.to_dict("records"), strict=True):
        for name, theirs in _THEIRS.items():
            by_class = values.get((plain_label(skill), name), {"default": own[name]})
            if "default" not in by_class and variant.prior_by and name in ("learn", "forget"):
                by_class["Default"] = own[name]
            if name == "prior" and variant.prior_by and (plain_label(skill), "learn") in values:
                by_class = {"default": 0.0}
            text = _NO_SKILL if plain_label(skill) is None else str(skill)
            rows += [(text, theirs, *entry) for entry in sorted(by_class.items())]
    return pd.DataFrame(rows, columns=[*_INDEX, "value"]).set_index(_INDEX)


def _wide(params: Any) -> pd.DataFrame:
    """pyBKT's table with a row for each skill and class, and a column for each parameter."""
    long = params.reset_index() if isinstance(params, pd.DataFrame) else pd.DataFrame()
    if not {*_INDEX, "value"} <= set(long.columns) or long.empty:
        raise ValueError(
            "params must be pyBKT's Model.params(), a table of skill, param, class and value."
        )
    long = long.assign(**{"class": long["class"].map(str), "value": long["value"].astype(float)})
    if long["skill"].isna().any():
        raise ValueError("params has rows without a skill. Read it with keep_default_na=False.")
    if long.duplicated(_INDEX).any() or not long["value"].between(0, 1).all():
        raise ValueError("params must have one probability for each skill, param and class.")
    wide = long.pivot(index=["skill", "class"], columns="param", values="value")
    wide = wide.reindex(columns=list(_THEIRS.values())).set_axis(list(_THEIRS), axis=1)
    wide["forget"] = wide["forget"].fillna(wide["learn"] * 0)
    lacking = wide.groupby("skill").count().eq(0).any(axis=1)
    lacking |= (wide["guess"].isna() != wide["slip"].isna()).groupby("skill").any()
    if lacking.any():
        raise ValueError(f"params lacks some of the parameters of skill {lacking.idxmax()!r}.")
    return wide.reset_index()


def _literal(text: str) -> Any:
    try:
        return literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _labels(texts: Iterable[str]) -> list[Any]:
    """Classes as they were before pyBKT wrote them as text: numbers, if they all are."""
    texts = list(texts)
    numbers = [_literal(x) if re.fullmatch(r"[-.\d]+|True|False", x) else None for x in texts]
    if all(x is not None and str(x) == text for x, text in zip(numbers, texts, strict=True)):
        return [plain_label(x) for x in numbers]
    return texts


def _check_classes(variant: Variant, moves: pd.Series, emits: pd.Series) -> None:
    """Refuse settings that do not say what the table's classes are."""
    needed = set() if (emits == "default").all() else {"guess_by"}
    if (moves == "Default").any():
        others = moves[~moves.isin(["Default", "default"])]
        pairs = others.map(_PAIR.fullmatch).notna().all()
        needed.add("pair_by" if pairs else "prior_by")
    elif (moves != "default").any():
        needed.add("learn_by")
    for name in ("prior_by", "learn_by", "pair_by", "guess_by"):
        if name in needed and not getattr(variant, name):
            also = ", or 'first_answer'" if name == "prior_by" else ""
            raise ValueError(f"params has classes. Name their column with {name}={also}.")
        if name not in needed and getattr(variant, name):
            raise ValueError(f"{name} is set, but params has no classes of that kind.")
    if variant.ability or variant.forget == "intervening":
        raise ValueError("pyBKT's models have neither ability nor forget='intervening'.")


def read_table(params: Any, variant: Variant) -> tuple[Table, Array]:
    """pyBKT's table as ours. A skill with classes gets their mean as its own values."""
    wide = _wide(params)
    moves, emits = wide[wide["learn"].notna()], wide[wide["guess"].notna()]
    _check_classes(variant, moves["class"], emits["class"])
    priors = wide[wide["prior"].notna()].assign(unused=0.0)
    if variant.prior_by:
        ordinary = moves["class"].isin(["Default", "default"])
        moves, steps = moves[ordinary].assign(**{"class": "default"}), moves[~ordinary]
        start = steps["skill"].map(priors.set_index("skill")["prior"])
        steps = steps.assign(prior=start * (1 - steps["forget"]) + (1 - start) * steps["learn"])
        priors = pd.concat([priors[~priors["skill"].isin(steps["skill"])], steps]).assign(
            unused=0.0
        )
    frames = priors, moves, emits
    columns = ["prior", "unused"], ["learn", "forget"], ["slip", "guess"]

    skills = pd.Index(wide["skill"].unique())
    classes = [frame[frame["class"] != "default"] for frame in frames]
    labels = [[_labels(frame["class"])] for frame in classes]
    if variant.pair_by:
        found = [_PAIR.fullmatch(text) for text in classes[MOVE]["class"]]
        labels[MOVE] = [[m and plain_label(_literal(m[side])) for m in found] for side in (1, 2)]
    seen: dict[str, list[Any]] = {name: [] for name in variant.columns}
    for kind in range(3):
        seen.get(variant.column(kind) or "", []).extend(x for side in labels[kind] for x in side)
    names = [None if skill == _NO_SKILL else plain_label(skill) for skill in skills]
    vocabulary = Vocabulary({"skill": names} | {name: [] for name in seen})
    vocabulary = vocabulary.extended({"skill": [], **seen})

    keys = []
    for kind, frame in enumerate(classes):
        known = vocabulary.codes.get(variant.column(kind) or "", {1: 0, 2: 1}) | {None: START}
        if not all(x in known for x in labels[kind][0]):
            raise ValueError("The priors in params are not by the first answer. Name their column.")
        codes = [np.array([known[x] for x in side], np.int64) for side in labels[kind]]
        keys.append(class_keys(skills.get_indexer(frame["skill"]).astype(np.int64), kind, *codes))
    table = Table.of(keys, variant, vocabulary)
    values = np.empty((len(table.keys), 2))
    for kind in (PRIOR, MOVE, EMIT):
        own = frames[kind].groupby("skill")[columns[kind]].mean().loc[skills].to_numpy()
        rows = table.kind == kind
        values[rows] = np.vstack([own, own.mean(axis=0)])[table.skill[rows]]
        values[table.find(keys[kind], -1)] = classes[kind][columns[kind]].to_numpy()
    return table, values
