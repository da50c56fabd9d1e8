"""Find a table's header, its format, and the column that plays each role."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from sklearn_kt.datasets._formats import FORMATS, TABLE, Format, simplify
from sklearn_kt.datasets._tables import Table

REQUIRED = "student", "skill", "correct"
_KC_COLUMN = re.compile(r"\s*kc[\s_]*[(\uff08](.*)[)\uff09](?:\.\d+)?\s*", re.IGNORECASE)
_DATE_WORD = re.compile(
    r"\b(?:date(?:time)?|timestamp|ts|submitted|finished|completed|administered)\b| (?:at|on)$"
)
_HELPERS = {
    "item": ["step"],
    "time": ["clock", "time2", "time3"],
    "response": ["maybe_response"],
}

# What the user said of each role: a column's name, or False for "none".
Choices = Mapping[str, str | Literal[False]]


@dataclass
class Layout:
    """How one header is understood. Columns are given by position."""

    format: Format
    names: list[str]
    roles: dict[str, int]
    kc_models: dict[str, list[int]]
    lacking: list[str]

    def find(self, name: str) -> int | None:
        """Return the position of a column as the user spelled it, or nearly."""
        if name in self.names:
            return self.names.index(name)
        simple = list(map(simplify, self.names))
        return simple.index(simplify(name)) if simplify(name) in simple else None


def find_layout(table: Table, choices: Choices) -> Layout | None:
    """Return the first header that lacks nothing, else the nearest miss, else None."""
    nearest = None
    for names in table.headers():
        layout = _understand([name.strip() for name in names], choices)
        if not layout.lacking:
            return layout
        if nearest is None or len(layout.roles) > len(nearest.roles):
            nearest = layout
    return nearest


def _understand(names: list[str], choices: Choices) -> Layout:
    simple = list(map(simplify, names))
    present = set(simple)
    format = next(known for known in FORMATS if present.issuperset(known.signature.split()))
    layout = Layout(format, names, {}, {}, [])
    for role, name in choices.items():
        if name is not False:
            if (position := layout.find(name)) is None:
                layout.lacking.append(role)
            else:
                layout.roles[role] = position
    settled = {*choices, *(helper for role in choices for helper in _HELPERS.get(role, []))}
    taken = {simple[layout.roles[role]] for role in REQUIRED if role in layout.roles}
    for role, spellings in format.roles.items():
        found = [name for name in spellings.split() if name in present - taken]
        if found and role not in settled:
            layout.roles[role] = simple.index(found[0])
            if role in REQUIRED and not format.lists:
                taken.add(found[0])
    if format.kc_models and "skill" not in choices:
        for position, name in enumerate(names):
            if model := _KC_COLUMN.fullmatch(name):
                layout.kc_models.setdefault(model[1].strip(), []).append(position)
        usual = [name for name in TABLE.roles["skill"].split() if name in present]
        if usual and not layout.kc_models:
            layout.roles["skill"] = simple.index(usual[0])
    known = {*layout.roles, *layout.lacking, "skill" if layout.kc_models else ""}
    layout.lacking += [role for role in REQUIRED if role not in known]
    return layout


def explain_lack(table: Table, layout: Layout | None, choices: Choices) -> str:
    if layout is None:
        return (
            f"{table.name} is not a log: it has no header with a student, a skill and an outcome, "
            "separated by commas, tabs, semicolons or bars, and is not in the three-line format."
        )
    if layout.find("user_answer") is not None and layout.find("solving_id") is not None:
        return f"{table.name} is one of EdNet's files. Use read_ednet(kt1, questions)."
    lacks = [
        f"no column {choices[role]!r}" if choices.get(role) else f"no column known to be {role!r}"
        for role in layout.lacking
    ]
    fix = ", ".join(f'{role}="..."' for role in layout.lacking)
    shown = [name[:40] for name in layout.names[:60]]
    return f"{table.name} has {' and '.join(lacks)}. Choose with {fix} from {shown}."


def check_layout(table: Table, layout: Layout) -> None:
    """Refuse headers that would be misread."""
    if layout.format.lists and layout.find("qidxs") is not None:
        raise ValueError(
            f"{table.name} holds pyKT's evaluation windows, which repeat each answer many times. "
            "Read test.csv, which they were cut from."
        )
    for position in layout.roles.values():
        if layout.names.count(name := layout.names[position]) > 1:
            raise ValueError(f"{table.name} has several columns named {name!r}. Keep only one.")
    outcome = layout.roles["correct"]
    for role in "student", "skill", "item", "time", "order", "response":
        if layout.roles.get(role) == outcome:
            raise ValueError(
                f"{table.name}: {layout.names[outcome]!r} holds the outcomes, so as the {role} it "
                "would give them away. Choose another column."
            )


def warn_of_unused_dates(table: Table, layout: Layout, choices: Choices) -> None:
    """A file may list the newest answer first, and only its dates can tell."""
    if {"time", "order"} & {*layout.roles, *choices}:
        return
    for name in layout.names:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
        if _DATE_WORD.search(words) and "birth" not in words:
            warnings.warn(
                f"{table.name} is read in the order of its rows, without {name!r}. If that says "
                f"when each answer was given, pass time={name!r}; if not, time=False.",
                stacklevel=2,
            )
            return


def candidate_kc_models(table: Table, layout: Layout, wanted: str | None) -> Sequence[str]:
    """Return the KC models worth reading, the likeliest first."""
    models = list(layout.kc_models)
    matches = [name for name in models if name == wanted] or [
        name for name in models if simplify(name) == simplify(wanted or "Default")
    ]
    if wanted is not None and not matches:
        raise ValueError(f"{table.name} has no KC model {wanted!r}. It has {models or 'none'}.")
    # DataShop adds these two to every data set: one skill in all, and one for each step.
    own = [name for name in models if simplify(name) not in ("singlekc", "uniquestep")]
    return matches[:1] or own or models


def choose_kc_model(cells: pd.DataFrame, layout: Layout, candidates: Sequence[str]) -> str:
    """Return the first model that tells skills apart."""
    telling = (name for name in candidates if cells[layout.kc_models[name][0]].nunique() > 1)
    return next(telling, candidates[0])
