"""Write logs in the formats that other tools read."""

from pathlib import Path

import numpy as np
import pandas as pd

from sklearn_kt._output import as_cell
from sklearn_kt.datasets._read import StrPath
from sklearn_kt.sequences import code_skills, make_sequences, skills_in


def write_three_line(log: pd.DataFrame, path: StrPath) -> pd.Series:
    """Write a log in the three-line format: a student's length, skills and outcomes.

    The format has one whole number for an answer's skill. If the log's skills are such numbers
    they stay; otherwise each label, or set of labels, gets one. An answer is never repeated.

    Parameters
    ----------
    log : pandas.DataFrame
        Anything that `make_sequences` takes without options.
    path : path
        The file to write.

    Returns
    -------
    pandas.Series
        The skill that each number stands for. Numbers depend on the log, so split it for
        another tool after writing, not before, unless its skills are numbers already.
    """
    answers, skills = _ordered_answers(log)
    numbers = np.arange(1, len(skills) + 1)
    if all(len(labels) == 1 and _is_whole(labels[0]) for labels in skills):
        numbers = np.array([int(labels[0]) for labels in skills])
    texts = numbers.astype(str).astype(object)[answers["skill"]]
    outcomes = np.array(["0", "1"], dtype=object)[answers["correct"]]
    with Path(path).expanduser().open("w", encoding="ascii", newline="\n") as file:
        for rows in answers.groupby("position", sort=False).indices.values():
            file.write(f"{len(rows)}\n{','.join(texts[rows])}\n{','.join(outcomes[rows])}\n")
    meanings = [labels[0] if len(labels) == 1 else labels for labels in skills]
    return pd.Series(meanings, index=numbers, dtype=object, name="skill").sort_index()


def write_pybkt(log: pd.DataFrame, path: StrPath) -> None:
    """Write a log as a CSV file that pyBKT fits with its default column names.

    The columns are `order_id`, `user_id`, `skill_name`, `correct` and, if the log has items,
    `problem_id`. pyBKT models each skill alone, so an answer gets a row for each of its skills,
    all with one `order_id`; `read_log` folds them again.

    Parameters
    ----------
    log : pandas.DataFrame
        Anything that `make_sequences` takes without options.
    path : path
        The file to write.
    """
    answers, skills = _ordered_answers(log)
    table = pd.DataFrame(
        {
            "order_id": np.arange(1, len(answers) + 1),
            "user_id": answers["student"],
            "skill_name": pd.Series(skills, dtype=object).to_numpy()[answers["skill"]],
            "correct": answers["correct"],
        }
    )
    if "item" in answers:
        table["problem_id"] = answers["item"]
    table = table.explode("skill_name")
    for name in table.columns.intersection(["user_id", "skill_name", "problem_id"]):
        codes, labels = pd.factorize(table[name])
        table[name] = np.array([*map(as_cell, labels), ""], dtype=object)[codes]
    table.to_csv(Path(path).expanduser(), index=False)


def _ordered_answers(log: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple]]:
    """Return the answers student by student and in order, with codes into a list of skill sets."""
    X, y = make_sequences(log)
    skills = code_skills(X["skill"]).compact()
    answers = X.drop(columns="history").reset_index(drop=True)
    answers = answers.assign(skill=skills.codes, correct=np.asarray(y, dtype=int))
    answers["position"] = pd.factorize(answers["student"])[0]
    keys = ["position", "time"] if "time" in answers else ["position"]
    answers = answers.sort_values(keys, kind="stable", ignore_index=True)
    return answers, [skills_in(cell) for cell in skills.labels]


def _is_whole(label: object) -> bool:
    return isinstance(label, int) and label >= 0
