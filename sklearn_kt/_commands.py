"""What each command does. Results go to standard output, and remarks to standard error."""

import os
import sys
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import sklearn_kt as kt
from sklearn_kt._catalogue import make_models
from sklearn_kt._output import as_cell, write_whole
from sklearn_kt.datasets import make_students, read_log, summarize_log
from sklearn_kt.datasets._formats import simplify
from sklearn_kt.evaluation import Audit, ForwardSplit
from sklearn_kt.sequences import Coded, SkillRows, code_skills, skills_in

_NOT_CSV = ".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip"
_DEMO_SKILLS = "fractions decimals percentages ratios equations angles area probability"


def run(options: Namespace) -> int:
    """Run ``options.command``, and return the exit status."""
    if output := getattr(options, "output", None):
        model = [options.model] if options.command == "predict" else []
        _check_output(output, [*options.files, *model])
        if options.command in ("compare", "predict") and output.suffix.lower() in _NOT_CSV:
            raise ValueError(f"The output is CSV, not {output.suffix}. End its name in .csv.")
    commands = {
        "report": _report,
        "compare": _compare,
        "audit": _audit,
        "fit": _fit,
        "predict": _predict,
    }
    return commands[options.command](options) or 0


def _report(options: Namespace) -> None:
    from sklearn_kt.report import make_report

    log = _sample(_read(options), options)
    X, y, _ = _audited_table(log, options)
    report = make_report(X, y, title=_title(options), summary=summarize_log(log), **_plan(options))
    report.save(options.output)
    print(f"{report}\n\nWrote {options.output}")


def _compare(options: Namespace) -> None:
    X, y, _ = _audited_table(_sample(_read(options), options), options)
    result = kt.compare(X=X, y=y, **_plan(options))
    print(result)
    if options.output:
        table = result.scores.copy()
        for metric in result.resamples.columns.unique("metric"):
            table[[f"{metric}_low", f"{metric}_high"]] = result.intervals(metric)[["low", "high"]]
        _write_csv(table.reset_index(), options.output)


def _audit(options: Namespace) -> int:
    log = _read(options)
    found = _audited_table(log, options, remark=False)[2]
    print(f"{summarize_log(log)}\n\n{found}")
    return 3 if found.leaks else 0


def _fit(options: Namespace) -> None:
    model = make_models([options.model], options.seed)[options.model]
    settings = dict(options.set or ())
    if unknown := [name for name in settings if name not in model.get_params()]:
        known = ", ".join(model.get_params())
        raise ValueError(f"{options.model} has no parameter {unknown[0]!r}, only {known}.")
    model.set_params(**settings)
    X, y, _ = _audited_table(_read(options), options)
    kt.save(model.fit(X, y), options.output)
    print(f"Wrote {options.output}")


def _predict(options: Namespace) -> None:
    model, log = kt.load(options.model), _read(options, keep=True)
    columns = log.attrs["reading"]["columns"]
    if (order := columns.get("order")) and order != columns.get("response") and order not in log:
        # Reading sorts by this column and then drops it, but it is what identifies a row.
        numbers = _read(options, keep=[order])
        log[order] = numbers[numbers.columns[-1]]
    X = _questions(model, log, options.pass_mark)
    if folded := len(log) - len(X) + log.attrs["reading"]["rows_folded"]:
        warnings.warn(
            f"{folded:,} of the rows became part of an earlier one with the same answer id, or the "
            "same student, time, item and outcome. To keep questions apart, leave the item empty.",
            stacklevel=1,
        )
    chances = {"p_correct": model.predict_proba(X)[:, 1]}
    if hasattr(model, "predict_mastery"):
        chances["p_mastery"] = model.predict_mastery(X)
    table = log.loc[X.index].rename(columns={name: f"file_{name}" for name in chances})
    separator = options.skill_sep or "~~"
    table["skill"] = code_skills(X["skill"]).map(lambda cell: _joined(cell, separator)).values()
    # A gap turns whole numbers into floats, and an id of 7 must not come back as 7.0.
    floats = table.select_dtypes("float").columns
    table[floats] = table[floats].convert_dtypes()
    _write_csv(table.assign(**{name: x.round(6) for name, x in chances.items()}), options.output)
    if options.output:
        print(f"Wrote {len(table):,} predictions to {options.output}")


def _questions(model: Any, log: pd.DataFrame, pass_mark: float | None) -> pd.DataFrame:
    """The sequence table with the columns that the model, or its first step, reads."""
    vocabulary = getattr(model[0] if hasattr(model, "steps") else model, "vocabulary_", None)
    used = [*vocabulary.labels, *vocabulary.numbers] if vocabulary else []
    spelled = {simplify(name): name for name in used if name not in log}
    log = log.rename(columns=lambda name: spelled.get(simplify(name), name))
    absent = [name for name in ("item", "time") if name in used and name not in log]
    features = [name for name in used if name in log and name not in ("skill", "item", "time")]
    log = log.assign(**dict.fromkeys(absent, np.nan))
    X, _ = kt.make_sequences(log, features=features, unanswered="keep", pass_mark=pass_mark)
    for name in absent:
        message = f"The model reads each row's {name}, but the log has none, so it knows less."
        warnings.warn(message, stacklevel=1)
    asked = SkillRows.of(X["skill"]).skills
    if vocabulary and (new := [skill for skill in asked if skill not in vocabulary.codes["skill"]]):
        warnings.warn(
            f"The model was not fitted on {len(new):,} of these {len(asked):,} skills, such as "
            f"{new[0]!r}. They get the estimate for an average skill.",
            stacklevel=1,
        )
    return X


def _joined(cell: Any, separator: str) -> Any:
    return separator.join(map(str, cell)) if len(skills_in(cell)) > 1 else cell


def _title(options: Namespace) -> str:
    names = [os.fsencode(path.name).decode(errors="replace") for path in options.files]
    more = f" and {len(names) - 3} more" * (len(names) > 3)
    return ", ".join(names[:3]) + more or "Simulated students"


def _read(options: Namespace, keep: Any = None) -> pd.DataFrame:
    if options.files:
        keep = keep or options.features
        return read_log(options.files, keep=keep, **options.reading)
    if given := [name for name, value in options.reading.items() if value is not None]:
        option = given[0].replace("_", "-")
        raise ValueError(f"--{option} says how to read a file, but no FILE was given.")
    skills = np.array(_DEMO_SKILLS.split())
    log = make_students(
        400,
        len(skills),
        60,
        ability=0.7,
        items_per_skill=10,
        difficulty=0.5,
        stay=0.75,
        times=True,
        random_state=0,
    )
    return log.assign(skill=skills[log["skill"]])


def _sample(log: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    students = log["student"].drop_duplicates()
    if options.max_students is None or len(students) <= options.max_students:
        return log
    return log[
        log["student"].isin(students.sample(options.max_students, random_state=options.seed))
    ]


def _audited_table(
    log: pd.DataFrame, options: Namespace, remark: bool = True
) -> tuple[pd.DataFrame, pd.Series, Audit]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Neighbouring rows")  # the audit says it too
        X, y = kt.make_sequences(log, features=options.features, pass_mark=options.pass_mark)
    found = kt.audit(X, y)
    if remark:
        sizes = {"answers": len(X), "students": X["student"].nunique()}
        sizes["skills"] = len(SkillRows.of(X["skill"]).skills.dropna())
        counts = ", ".join(f"{n:,} {noun[:-1] if n == 1 else noun}" for noun, n in sizes.items())
        print(f"{_title(options)}: {counts}", file=sys.stderr)
        grave = found.findings.index.intersection([*found.leaks, "reversed_order"])
        for message in found.findings.loc[grave, "message"]:
            warnings.warn(message, stacklevel=1)
    return X, y, found


def _plan(options: Namespace) -> dict[str, Any]:
    by_student = options.split == "student"
    return {
        "models": make_models(options.models, options.seed),
        "cv": options.folds if by_student else ForwardSplit(options.folds, by=options.split),
        "n_jobs": options.jobs,
        "random_state": options.seed,
        "verbose": sys.stderr.isatty(),
    }


def _check_output(path: Path, inputs: list[Path]) -> None:
    """Refuse now what would fail, or do harm, after all the work."""
    if path.exists():
        if any(given.exists() and path.samefile(given) for given in inputs):
            raise ValueError(f"{path} is also an input, which would be lost. Choose another -o.")
        if not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Give -o the name of a file.")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"Cannot write {path}: its folder does not exist.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"Cannot write {path}: permission denied.")


def _write_csv(table: pd.DataFrame, path: Path | None) -> None:
    """Write a table in which a spreadsheet will find no formula."""
    cells = {
        as_cell(name): column
        if column.dtype.kind in "biufmM"
        else Coded.of(column).map(lambda label: "" if label is None else as_cell(label)).values()
        for name, column in table.reset_index(drop=True).items()
    }
    text = pd.DataFrame(cells).to_csv(index=False, lineterminator="\n")
    if path is None:
        sys.stdout.write(text)
    else:
        write_whole(path.resolve(), text.encode())
