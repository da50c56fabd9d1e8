"""Unfold files that hold a student's whole sequence on a line: three-line and pyKT's."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sklearn_kt.datasets._delimited import TOP_ROWS, DelimitedText
from sklearn_kt.datasets._files import first_byte
from sklearn_kt.datasets._formats import BLOCKS, Format
from sklearn_kt.datasets._labels import TEXT

# A block starts with a length, or in pyKT's data.txt with a student and a length.
_BLOCK_START = re.compile(r'[ "]*+(?:([^,;\t"]++)"?[,;\t][ "]*+)??([0-9]{1,9})(?:\.0+)?[\s,;"]*')
_PADDING = ' \t,;"\x1a'


def unfold(
    rows: pd.DataFrame, lists: list[str], locate: Callable[[int], str], separator: str = ","
) -> pd.DataFrame:
    """Give each entry of the `lists` columns a row. The index says which row it came from."""
    cells = {}
    for name in lists:
        text = pa.array(rows[name].astype(TEXT).str.strip(" [],"), pa.large_string())
        cells[name] = pc.split_pattern(text, separator)
    lengths = {name: pc.list_value_length(c).fill_null(0).to_numpy() for name, c in cells.items()}
    for name in lists:
        if (differs := lengths[name] != lengths["correct"]).any():
            row = int(differs.argmax())
            raise ValueError(
                f"{locate(rows.index[row])}: {lengths[name][row]} entries for {name} but "
                f"{lengths['correct'][row]} outcomes. The file is truncated or inconsistent."
            )
    parents = np.repeat(np.arange(len(rows)), lengths["correct"])
    entries = rows.drop(columns=lists).iloc[parents]
    for name in lists:
        values = pc.utf8_trim(pc.list_flatten(cells[name]), ' "').dictionary_encode()
        entries[name] = values.to_pandas().array
    return entries


def read_blocks(text: DelimitedText) -> tuple[Format, pd.DataFrame] | None:
    """Read a file of blocks of lines, if it is one. The index holds lines, counted from 1."""
    top = text.data[first_byte(text.data) : 2**20].decode(errors="replace").splitlines()
    start = next(filter(None, map(_BLOCK_START.fullmatch, top[:TOP_ROWS])), None)
    if start is None:
        return None
    first = top.index(start.string)
    # pyKT's blocks have six lines; anything else with two cells a line is a table.
    if start[1] and not all(
        line.count(",") in (0, int(start[2]) - 1) for line in top[first + 1 : first + 4]
    ):
        return None
    format, roles = BLOCKS[2 if start[1] else 1]
    every_line = text.data[first_byte(text.data) :].splitlines()
    lines = (
        (number, content)
        for number, line in enumerate(every_line[first:], first + 1)
        if (content := line.decode(errors="backslashreplace").rstrip(_PADDING))
    )
    blocks: list[dict] = []
    for number, line in lines:
        head = _BLOCK_START.fullmatch(line)
        if head is None or bool(head[1]) != bool(start[1]):
            raise ValueError(
                f"{text.name}, line {number}: expected the length of a student's sequence, found "
                f"{line[:40]!r}. A line above is missing or extra."
            )
        block = {"student": head[1] or str(len(blocks)), "length": int(head[2]), "at": number}
        if head[2] == "0" and not b"".join(every_line[number : number + 1]).strip(b" ,;"):
            continue  # a student without answers
        for role in roles:
            last = number
            number, block[role] = next(lines, (0, ""))
            block[f"{role} at"] = number
            if not number:
                raise ValueError(
                    f"{text.name}, line {last}: the file ends inside a student's lines. It is "
                    "truncated, or a line above is missing."
                )
        blocks.append(block)
    return (format, _unfold_blocks(pd.DataFrame(blocks), roles, text.name)) if blocks else None


def _unfold_blocks(rows: pd.DataFrame, roles: tuple[str, ...], name: str) -> pd.DataFrame:
    lists = [role for role in roles if role and (role == "correct" or (rows[role] != "NA").any())]
    separator = max(",;\t", key="".join(rows["correct"][:1000]).count)
    counts = {role: rows[role].str.count(separator) + 1 for role in lists}
    # Some published files number their students where the length belongs.
    numbered = len(rows) >= 10 and (rows["length"] != counts["correct"]).mean() > 0.5
    if not numbered:
        wrong = pd.DataFrame(counts).ne(rows["length"], axis=0)
        if wrong.any(axis=None):
            row = wrong.any(axis=1).idxmax()
            role = wrong.loc[row].idxmax()
            raise ValueError(
                f"{name}, line {rows[f'{role} at'][row]}: {counts[role][row]} entries, but line "
                f"{rows['at'][row]} announces {rows['length'][row]}. The file is truncated or "
                "inconsistent."
            )
    students = (
        rows[["student", *lists]].astype({"student": "category"}).set_axis(rows["correct at"])
    )
    entries = unfold(students, lists, lambda line: f"{name}, line {line}", separator)
    return entries if "skill" in lists else entries.assign(skill=entries.get("item"))
