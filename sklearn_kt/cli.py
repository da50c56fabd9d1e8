"""The ``sklearn-kt`` command: its options, and how it reports trouble.

The work is in ``_commands``, which is imported only once the options make sense.
"""

import argparse
import ast
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from sklearn_kt import __version__
from sklearn_kt._catalogue import DEFAULT_MODELS, MODELS

_EXAMPLES = """examples:
  sklearn-kt report                        try it on simulated students
  sklearn-kt report log.csv -o log.html    audit, compare and probe your own log
  sklearn-kt compare log.csv --models bkt,pfa --skill "KC name"
  sklearn-kt fit log.csv --model bkt --set forget=True -o bkt.safetensors
  sklearn-kt predict bkt.safetensors new.csv -o predictions.csv

exit status: 0 done, 1 bad input, 2 bad options, 3 audit found a leak, 130 interrupted"""

_FILE = "the log: separated text, a workbook, Parquet, or a format of the public data sets"
_COLUMNS = {
    "student": "who answered",
    "skill": "the skill or skills asked",
    "correct": "the outcome",
    "item": "the question's id",
    "time": "when it was answered",
    "response": "the answer's id; rows that share one are folded",
    "order": "sequence numbers that order a student's rows",
}
_OPTIONAL = ("item", "time", "response", "order")
_READING = {
    "skill_sep": ("TEXT", "what separates several skills in one cell"),
    "kc_model": ("NAME", "which KC model of a DataShop or KDD Cup file gives the skills"),
    "member": ("NAME", "which file of a zip, or sheet of a workbook"),
    "encoding": ("NAME", "needed only if the text is not UTF-8, UTF-16 or Windows-1252"),
}
# The library's messages name Python's parameters; here they name the options.
_RESPELLINGS = [
    (r" Pass unanswered='keep'[^.]*\.", ""),
    (r"Give it to make_sequences as item=, time= or features=", "Add it to the file"),
    (r"which X lacks", "which the log lacks"),
    (rf"(?<![\w'])({'|'.join(_OPTIONAL)})=(?:False|None)", r"--no-\1"),
    (rf"(?<![\w'])({'|'.join([*_COLUMNS, *_READING, 'pass_mark'])})=", r"--\1 "),
    (r"--(skill|kc|pass)_", r"--\1-"),
    (r"(--[a-z-]+) ([ ,.;]\B|[ ])", r"\1\2"),
    (r"day_first=True or day_first=False", "--day-first or --month-first"),
    (r"given to make_sequences as --item or features=", "given as --item or --features"),
    (r"Ask for fewer", "Lower --folds"),
    (r"split by 'step'", "use --split step"),
]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See {self.prog} --help.\n")


def _model(text: str) -> str:
    for name in MODELS:
        if name.lower() == text.strip().lower():
            return name
    raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(MODELS).lower()}")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _models(text: str) -> list[str]:
    return [_model(name) for name in _names(text)]


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    with suppress(ValueError, SyntaxError):
        return name, ast.literal_eval(value.title() if value.isalpha() else value)
    return name, value


def _at_least(lowest: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not lowest <= int(text) < 2**32:
            raise argparse.ArgumentTypeError(f"it must lie between {lowest} and {2**32 - 1:,}")
        return int(text)

    return integer


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _add_reading(parser: argparse.ArgumentParser, simulated: bool) -> None:
    text = _FILE + "; several become one" + "; by default, simulated students" * simulated
    parser.add_argument(
        "files", metavar="FILE", nargs="*" if simulated else "+", type=_path, help=text
    )
    group = parser.add_argument_group("reading the log", "Columns with usual names are found.")
    for role, meaning in _COLUMNS.items():
        group.add_argument(f"--{role}", metavar="COLUMN", help=meaning)
    for role in _OPTIONAL:
        text = f"use no {role} column"
        group.add_argument(f"--no-{role}", dest=role, action="store_const", const=False, help=text)
    for name, (metavar, meaning) in _READING.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=meaning)
    for name, example in ("day", "1 February"), ("month", "2 January"):
        flag: dict[str, Any] = {
            "dest": "day_first",
            "action": "store_const",
            "const": name == "day",
        }
        group.add_argument(f"--{name}-first", help=f"01/02/2024 is {example}", **flag)
    text = "the lowest score that counts as right, for partial credit"
    group.add_argument("--pass-mark", metavar="SCORE", type=float, help=text)


def _add_comparing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("comparing").add_argument
    text = f"any of {','.join(MODELS)} (default: {','.join(DEFAULT_MODELS)})".lower()
    add("--models", metavar="A,B", type=_models, default=DEFAULT_MODELS, help=text)
    add("--folds", metavar="N", type=_at_least(2), default=5, help="how many (default: 5)")
    text = "test on new students (the default), on later times, or on each student's later steps"
    add("--split", choices=["student", "time", "step"], default="student", help=text)
    text = "use a random sample of at most this many students"
    add("--max-students", metavar="N", type=_at_least(2), help=text)
    text = "fits to run at once (default: 1, which uses all cores)"
    add("--jobs", metavar="N", type=_at_least(1), default=1, help=text)


def _make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="sklearn-kt",
        description="Knowledge tracing, from a log of answers to a verdict.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sklearn-kt {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    report, compare, audit, fit, predict = parsers = [
        commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        for name, text in {
            "report": "audit a log, compare and probe models, and write one HTML page",
            "compare": "cross-validate models, and print their scores",
            "audit": "look for leaks and thin data in a log",
            "fit": "fit one model to a whole log, and save it",
            "predict": "write each row's chance of a right answer, also where it has no outcome",
        }.items()
    ]
    predict.add_argument("model", metavar="MODEL", type=_path, help="a file from sklearn-kt fit")
    output: dict[str, Any] = {"metavar": "PATH", "type": _path}
    report.add_argument(
        "-o", "--output", default="report.html", help="default: %(default)s", **output
    )
    compare.add_argument("-o", "--output", help="also write scores and intervals as CSV", **output)
    fit.add_argument("-o", "--output", required=True, help="the model's file", **output)
    predict.add_argument("-o", "--output", help="a CSV file (default: standard output)", **output)
    text = f"one of {', '.join(MODELS).lower()} (default: boosted)"
    fit.add_argument("--model", metavar="NAME", type=_model, default="Boosted", help=text)
    text = "a parameter of the model, such as forget=True; may be repeated"
    fit.add_argument("--set", metavar="NAME=VALUE", type=_setting, action="append", help=text)
    for command in parsers:
        if command in (report, compare):
            _add_comparing(command)
        if command in (report, compare, fit):
            command.add_argument(
                "--seed", metavar="N", type=_at_least(0), default=0, help="default: 0"
            )
        if command is not predict:
            text = "other columns for the models to read, such as hints or a class"
            command.add_argument("--features", metavar="A,B", type=_names, default=[], help=text)
        _add_reading(command, simulated=command in (report, compare, audit))
        command.add_argument("--debug", action="store_true", help="show an error's traceback")
    return parser


def _say(kind: str, message: Any) -> None:
    text = " ".join(str(message).split())
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    print(f"{kind}: {text}", file=sys.stderr)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use a smaller log; compare and report take --max-students."
    if isinstance(error, ValueError | TypeError | OSError):
        return " ".join([str(error), *getattr(error, "__notes__", [])])
    return f"Unexpected {type(error).__name__}: {error}. Add --debug for the traceback."


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _make_parser()
    options = parser.parse_args(argv)
    if options.command is None:
        parser.print_help()
        return 2
    options.reading = {name: getattr(options, name) for name in (*_COLUMNS, *_READING, "day_first")}
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    said: set[str] = set()

    def show_once(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in said:  # every fold would repeat it
            said.add(str(message))
            _say("warning", message)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_once
            from sklearn_kt import _commands

            status = _commands.run(options)
            sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        _say("error", "Interrupted.")
        return 130
    except BrokenPipeError:  # as after `| head`; Python must not flush into it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if options.debug:
            raise
        _say("error", _explain(error))
        return 1
