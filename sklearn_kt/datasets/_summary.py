"""Account for every row of a file."""

from dataclasses import dataclass, field

import pandas as pd

from sklearn_kt.sequences import parse_outcomes


@dataclass(frozen=True)
class LogSummary:
    """What a log holds and how it was read. Printing it gives a short report.

    For a log straight from a reader, `rows_read` is the sum of `rows_folded`, `rows_dropped`,
    `n_unanswered` and `n_answers`.

    Attributes
    ----------
    n_answers, n_correct, n_unanswered : int
        Rows with an outcome, with an outcome of 1, and without one.
    n_students, n_skills, n_skill_sets : int
        Distinct students, single skills, and combinations of skills.
    n_without_skill : int
        Rows that name no skill.
    lengths : dict
        The "min", "median", "mean" and "max" of the number of answers a student.
    format : str or None
        The format recognised. It and what follows are empty if no reader made the log.
    columns : dict
        The file's column for each role.
    kc_model : str or None
        The KC model used.
    rows_read, rows_folded : int
        Rows in the file (entries, where a line is a list), and those merged into another.
    rows_dropped : dict
        The number of rows left out, by reason.
    """

    n_answers: int
    n_correct: int
    n_unanswered: int
    n_students: int
    n_skills: int
    n_skill_sets: int
    n_without_skill: int
    lengths: dict[str, float]
    format: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    kc_model: str | None = None
    rows_read: int = 0
    rows_folded: int = 0
    rows_dropped: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = []
        if self.format:
            columns = ", ".join(f"{role}={name!r}" for role, name in self.columns.items())
            lines += [
                ("format", self.format + f" ({columns})" * bool(columns)),
                ("rows read", f"{self.rows_read:,}"),
                ("folded", f"{self.rows_folded:,} (repeats of an answer)"),
                *(("dropped", f"{count:,} ({why})") for why, count in self.rows_dropped.items()),
            ]
        lines += [
            ("unanswered", f"{self.n_unanswered:,}"),
            ("answers", f"{self.n_answers:,} ({self.n_correct:,} right)"),
            ("students", f"{self.n_students:,}"),
            ("skills", f"{self.n_skills:,} in {self.n_skill_sets:,} sets"),
            ("no skill", f"{self.n_without_skill:,} rows"),
            ("lengths", ", ".join(f"{k} {round(v, 1):,g}" for k, v in self.lengths.items())),
        ]
        return "\n".join(f"{name:<11}{value}" for name, value in lines)


def summarize_log(log: pd.DataFrame) -> LogSummary:
    """Count a log's answers, students and skills, and the rows that reading folded or dropped.

    Parameters
    ----------
    log : pandas.DataFrame
        With columns `student`, `skill` and `correct`. The readers leave their counts in
        `log.attrs`; those describe the whole file, even if rows were removed since.

    Returns
    -------
    LogSummary

    Examples
    --------
    >>> log = pd.DataFrame({"student": [1, 1], "skill": ["a", ("a", "b")], "correct": [0, 1]})
    >>> summarize_log(log).n_skills
    2
    """
    if lacking := [name for name in ("student", "skill", "correct") if name not in log]:
        raise ValueError(f"The log has no column {lacking[0]!r}. Rename one, or use read_log.")
    outcomes = pd.Series(parse_outcomes(log["correct"]))
    lengths = outcomes.groupby(pd.factorize(log["student"])[0]).count()
    skills = log["skill"].dropna()
    try:
        cells = skills.unique()
    except TypeError:  # lists
        cells = skills
    sets = {frozenset(cell if pd.api.types.is_list_like(cell) else [cell]) for cell in cells}
    return LogSummary(
        n_answers=int(outcomes.count()),
        n_correct=int((outcomes == 1).sum()),
        n_unanswered=int(outcomes.isna().sum()),
        n_students=len(lengths),
        n_skills=len(frozenset().union(*sets)),
        n_skill_sets=len(sets),
        n_without_skill=len(log) - len(skills),
        lengths=lengths.agg(["min", "median", "mean", "max"]).to_dict(),
        **log.attrs.get("reading", {}),
    )
