"""Read any log."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from sklearn_kt.datasets import _columns, _labels
from sklearn_kt.datasets._answers import assemble
from sklearn_kt.datasets._columns import Choices, Layout
from sklearn_kt.datasets._delimited import DelimitedText
from sklearn_kt.datasets._formats import simplify
from sklearn_kt.datasets._lists import read_blocks, unfold
from sklearn_kt.datasets._rows import KEPT, LABEL_ROLES, Rows
from sklearn_kt.datasets._tables import Table, open_tables

StrPath = str | os.PathLike[str]
Keep = str | Sequence[str] | bool


def read_log(
    path: StrPath | Iterable[StrPath],
    *,
    student: str | None = None,
    skill: str | None = None,
    correct: str | None = None,
    item: str | Literal[False] | None = None,
    time: str | Literal[False] | None = None,
    response: str | Literal[False] | None = None,
    order: str | Literal[False] | None = None,
    skill_sep: str | None = None,
    day_first: bool | None = None,
    kc_model: str | None = None,
    keep: Keep = (),
    member: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a file of answers into a log with one row an answer.

    Files from ASSISTments, KDD Cup 2010, DataShop, pyBKT, pyKT and Gervet et al., and the
    three-line format, are recognised and get their publisher's conventions. In any other
    table, columns are found by their usual names, in any case and spacing.

    Parameters
    ----------
    path : path or list of paths
        Separated text, a workbook or Parquet; plain, zipped or packed with gzip, bzip2 or xz.
        Several files become one log.
    student, skill, correct : str, optional
        The columns to use, where they are not found or others are wanted.
    item, time : str or False, optional
        Likewise; False leaves the column out.
    response : str or False, optional
        The column with each answer's id, not its text. A student's rows with the same id
        become one row with all their skills.
    order : str or False, optional
        The column of sequence numbers by which to sort each student's rows.
    skill_sep : str, optional
        What separates several skills in one cell.
    day_first : bool, optional
        Whether 01/02/2024 is the first of February. Needed only if no date in the file tells.
    kc_model : str, optional
        Which KC model of a DataShop or KDD Cup file gives the skills. By default "Default",
        or else the first with more than one skill.
    keep : str, list of str or True, optional
        Other columns to return; True for all that have no role.
    member : str, optional
        Which file of a zip, or sheet of a workbook, if several could be meant.
    encoding : str, optional
        Needed only if the text is not UTF-8, UTF-16 with a byte-order mark, or Windows-1252.

    Returns
    -------
    pandas.DataFrame
        Columns `student`, `skill` and `correct`, then `item`, `time` and `response` where
        the file has them. An answer with several skills has a tuple of them, and a question
        left unanswered has NaN for `correct`.

    Raises
    ------
    ValueError
        If a file is truncated, inconsistent or ambiguous. The message names file and line.

    See Also
    --------
    summarize_log : What was read, folded and dropped.
    read_ednet : For EdNet, whose outcomes and skills come from a second file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "quiz.csv")
    ...     _ = path.write_text("Student ID;Topic;Is Correct\\n007;area;yes\\n007;angles;no\\n")
    ...     read_log(path)
      student   skill  correct
    0     007    area        1
    1     007  angles        0
    """
    given = {
        "student": student,
        "skill": skill,
        "correct": correct,
        "item": item,
        "time": time,
        "response": response,
        "order": order,
    }
    choices = {role: name for role, name in given.items() if name is not None}
    for role, name in choices.items():
        if not isinstance(name, str) and (name is not False or role in _columns.REQUIRED):
            raise TypeError(f"{role}= takes the name of a column, not {name!r}.")
    if skill is not None and kc_model is not None:
        raise ValueError("skill= and kc_model= both choose the skills. Pass only one.")
    paths = [path] if isinstance(path, str | os.PathLike) else path
    if hasattr(paths, "columns") or hasattr(paths, "read") or not (paths := list(paths)):
        raise TypeError("read_log takes a path, or a list of one or more paths.")
    pattern = re.escape(skill_sep) if skill_sep else None
    files = (open_tables(Path(one).expanduser(), member, encoding) for one in paths)
    parts = [
        read_rows(tables, choices, keep, kc_model).parse(pattern, day_first) for tables in files
    ]
    for part in parts if time is None else ():
        part.check_time_is_a_clock()
    return assemble(parts)


def read_rows(
    tables: list[Table], choices: Choices, keep: Keep = (), kc_model: str | None = None
) -> Rows:
    """Read the one table of a file that is a log."""
    layouts = [(table, _columns.find_layout(table, choices)) for table in tables]
    found = [(table, layout) for table, layout in layouts if layout and not layout.lacking]
    if len(found) > 1:
        names = [table.name for table, _ in found]
        raise ValueError(f"Several sheets hold a log: {names}. Choose one with member=.")
    if found:
        rows = _read_table(*found[0], keep, kc_model)
        _columns.warn_of_unused_dates(*found[0], choices)
    else:
        table, layout = max(layouts, key=lambda pair: len(pair[1].roles) if pair[1] else -1)
        headless = not layout or len(layout.roles) < 2
        if not (headless and isinstance(table, DelimitedText) and (blocks := read_blocks(table))):
            raise ValueError(_columns.explain_lack(table, layout, choices))
        if any(choices.values()) or kc_model or (keep and keep is not True):
            raise ValueError(
                f"{table.name} is in {blocks[0].name} format, without columns to choose."
            )
        frame = blocks[1].drop(columns=list(choices), errors="ignore")
        rows = Rows(frame, blocks[0], lambda line: f"{table.name}, line {line}")
    return rows


def _kept_columns(table: Table, layout: Layout, keep: Keep) -> dict[str, int]:
    reserved = {*_columns.REQUIRED, "item", "time", "response"}
    if isinstance(keep, bool):
        unused = [
            (name, i) for i, name in enumerate(layout.names) if i not in layout.roles.values()
        ]
        wanted = {name: i for name, i in unused if keep and name}
    else:
        wanted = {}
        for name in [keep] if isinstance(keep, str) else keep:
            if (position := layout.find(name)) is None:
                raise ValueError(
                    f"{table.name} has no column {name!r} to keep, only {layout.names}."
                )
            if not (name in reserved and layout.roles.get(name) == position):
                wanted[name] = position
    # Under a reserved name, a column would be mistaken for the one with that role.
    return {KEPT + (f"file_{name}" if name in reserved else name): i for name, i in wanted.items()}


def _read_table(table: Table, layout: Layout, keep: Keep, kc_model: str | None) -> Rows:
    _columns.check_layout(table, layout)
    roles, kept = layout.roles, _kept_columns(table, layout, keep)
    if "clock" in roles and "date" not in simplify(layout.names[roles["time"]]).removesuffix(
        "datetime"
    ):
        del roles["clock"]
    if "response" in roles:
        roles.pop("maybe_response", None)
    models = _columns.candidate_kc_models(table, layout, kc_model)
    labels = {i for role, i in roles.items() if role in LABEL_ROLES and not layout.format.lists}
    labels.update(i for model in models for i in layout.kc_models[model])
    cells = table.read(labels, {*roles.values(), *kept.values()} - labels)
    if cells.empty:
        raise ValueError(f"{table.name} has a header but no rows.")

    frame = pd.DataFrame({name: cells[i] for name, i in {**roles, **kept}.items()}, copy=False)
    headers = {role: layout.names[i] for role, i in roles.items()}
    rows = Rows(frame, layout.format, table.locate, headers)
    rows.dropped["empty"] = table.skipped
    if models:
        rows.kc_model = _columns.choose_kc_model(cells, layout, models)
        positions = layout.kc_models[rows.kc_model]
        skills = [_labels.clean(cells[i], layout.format.missing) for i in positions]
        rows.frame["skill"] = _labels.join(skills, _labels.JOINT)
        headers["skill"] = layout.names[positions[0]]
    if layout.format.lists:
        rows.drop("empty", frame["correct"].isna())
        if rows.frame.empty:
            raise ValueError(f"{table.name} has no outcomes: {headers['correct']!r} is empty.")
        lists = [role for role in roles if role != "student"]
        students = rows.frame.astype({"student": "category"})
        rows.frame = unfold(students, lists, table.locate)
    return rows
