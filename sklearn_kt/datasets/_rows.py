"""Turn one file's cells into rows of parsed values, and count the rows that are not answers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sklearn_kt.datasets import _labels
from sklearn_kt.datasets._clocks import as_dates, look_like_digits
from sklearn_kt.datasets._formats import TABLE, Format, simplify
from sklearn_kt.sequences import UnreadableCell, parse_outcomes, parse_times

LABEL_ROLES = "student", "skill", "correct", "item", "step", "attempt", "repeat", "mask"
KEPT = "kept "  # marks a column that the user asked for, whatever its name
_SHEET_ERRORS = "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"
_ROUNDED_ID = r"\d(?:[.,]\d{1,5})?E\+\d\d"
_SUMMARY = r"(?i)(?:.+ )?(?:(?:sub)?totals?|average|mean|sum|overall)"


@dataclass
class Rows:
    """The rows of one file, with a column a role. `locate` names the line of an index value."""

    frame: pd.DataFrame
    format: Format
    locate: Callable[[int], str]
    headers: dict[str, str] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    kc_model: str | None = None

    def drop(self, reason: str, which: pd.Series | np.ndarray) -> None:
        if count := int(which.sum()):
            self.dropped[reason] += count
            self.frame = self.frame[~np.asarray(which)]

    def refuse(self, which: pd.Series | np.ndarray, why: str) -> None:
        if which.any():
            raise ValueError(f"{self.locate(self.frame.index[which.argmax()])}: {why}")

    @contextmanager
    def reading(self, role: str) -> Iterator[pd.Series]:
        """Lend a column under its name in the file, and put the line on any error in it."""
        try:
            yield self.frame[role].rename(self.headers.get(role, role))
        except UnreadableCell as error:
            fix = f" To read another column instead, pass {role}=" + (
                "." if role == "correct" else f"; for none, {role}=False."
            )
            where = self.locate(self.frame.index[error.row])
            raise ValueError(
                f"{where}: {error}{fix * (role in ('correct', 'time', 'order'))}"
            ) from None

    def _set(self, **columns: pd.Series | np.ndarray) -> None:
        index = self.frame.index  # pandas would copy a bare array
        series = {name: pd.Series(x, index, copy=False) for name, x in columns.items()}
        self.frame = self.frame.assign(**series)

    def parse(self, skill_sep: str | None = None, day_first: bool | None = None) -> "Rows":
        """Leave `student`, `skill`, `correct` and any of `item`, `time`, `order` and the ids."""
        for role in self.frame.columns.intersection(LABEL_ROLES):
            self._set(**{role: _labels.clean(self.frame[role], self.format.missing)})
        first_row = self.frame.index[0]
        self._drop_non_answers()
        if self.frame.empty:
            raise ValueError(f"{self.locate(first_row)}: no row from here on holds an answer.")
        self._parse_outcomes()
        self._parse_times(day_first)
        frame = self.frame
        if "step" in frame:
            self._set(item=_labels.join([frame[c] for c in ("item", "step") if c in frame], " / "))
        if pattern := skill_sep or self.format.skill_sep:
            self._set(skill=_labels.mark_joints(frame["skill"], pattern))
        if "repeat" in frame and "response" not in frame:
            self._set(response=(frame["repeat"] != "1").cumsum())
        if "order" in frame:
            with self.reading("order") as column:
                self._set(order=parse_times(column, day_first))
            self.refuse(
                self.frame["order"].isna() & self.frame["correct"].notna(),
                f"{self.headers['order']!r} is empty, so the answer has no place in the order. "
                "Fill it in, or pass order=False to keep the order of the file.",
            )
            if self.frame["order"].dtype.kind == "f":
                self.refuse(
                    self.frame["order"] % 1 > 0,
                    f"{self.headers['order']!r} is not a whole number. Remove any thousands "
                    "separators, or pass order=False to keep the order of the file.",
                )
        spent = ["step", "attempt", "repeat", "mask", "clock", "time2", "time3"]
        self.frame = self.frame.drop(columns=spent, errors="ignore")
        return self

    def _is(self, role: str, labels: Sequence[str]) -> np.ndarray:
        """Say which rows have one of some labels, in any spelling."""
        column = self.frame[role].array
        short = (
            _labels.categories(self.frame[role]).str.lower().str.replace(r"[\W_]+", "", regex=True)
        )
        matches = np.append(short.isin(labels).to_numpy(bool), False)
        return matches[column.codes] if matches.any() else np.zeros(len(column), dtype=bool)

    def _drop_non_answers(self) -> None:
        if self.format.lists and "mask" in self.frame:
            self.drop("padding", self.frame["correct"] == "-1")
            self.drop("overlap between windows", self.frame["mask"] == "-1")
        self.drop("empty", self.frame["student"].isna() & self.frame["correct"].isna())
        if "student" in self.headers:
            again = self._is("student", [simplify(self.headers["student"])])
            if again.any():
                self.drop(
                    "repeated header",
                    again & self._is("correct", [simplify(self.headers["correct"])]),
                )
            total = self._is("student", ["total", "totals", "grandtotal"])
            if total[-1:].any() and total.sum() == 1:
                self.drop("total", total)
            sums = _labels.categories(self.frame["student"]).str.fullmatch(_SUMMARY).to_numpy(bool)
            if sums.any():
                named = np.append(sums, False)[self.frame["student"].array.codes]
                self.drop("total", named & self.frame["skill"].isna().to_numpy())
        if "attempt" in self.frame:
            self.drop("not an attempt at a step", self.frame["attempt"].isna())
            with self.reading("attempt") as column:
                self.drop("later attempt", parse_outcomes(column) > 1)
        self.refuse(
            self.frame["student"].isna(),
            "the row has an outcome but no student. Fill it in or remove the row.",
        )
        for role in self.frame.columns.intersection(["student", "skill", "item"]):
            labels = _labels.categories(self.frame[role])
            if errors := labels[labels.isin(_SHEET_ERRORS)].tolist():
                self.refuse(
                    self.frame[role].isin(errors),
                    f"the {role} is a spreadsheet's error, such as {errors[0]}. Mend its formula.",
                )
            if rounded := labels[labels.str.fullmatch(_ROUNDED_ID)].tolist():
                self.refuse(
                    self.frame[role].isin(rounded),
                    f"a spreadsheet has rounded the {role} to {rounded[0]}, so different ids look "
                    "the same. Export the file again, with the column formatted as text.",
                )

    def _parse_outcomes(self) -> None:
        with self.reading("correct") as column:
            if words := self.format.words:
                labels = [words.get(text.lower(), text) for text in _labels.categories(column)]
                column = _labels.relabel(column, labels)
            outcomes = parse_outcomes(column)
        if self.format.partial_is_wrong or self.format.kc_models or self.format.numbered:
            self.refuse(
                (outcomes < 0) | (outcomes > 1),
                f"the outcome is not between 0 and 1, as it must be in {self.format.name} files.",
            )
        self._set(correct=np.floor(outcomes) if self.format.partial_is_wrong else outcomes)

    def _parse_times(self, day_first: bool | None) -> None:
        if "clock" in self.frame:
            self._add_clock()
        if "time" not in self.frame:
            return
        with self.reading("time") as column:
            times = parse_times(column, day_first)
        for spare in self.frame.columns.intersection(["time2", "time3"]):
            if times.isna().any():
                with self.reading(spare) as column:
                    filling = parse_times(column, day_first)
                if filling.notna().any():
                    times = filling if times.isna().all() else times.fillna(filling)
        if times.isna().all():
            self.frame = self.frame.drop(columns="time")
        else:
            header = simplify(self.headers.get("time", ""))
            stamps = "timestamp" in header and self.format is TABLE
            dates = self.format.kc_models or "date" in header or stamps
            with self.reading("time") as column:
                times = times.rename(column.name)
                times = as_dates(times, self.format.epoch_seconds, dates, day_first)
                if "date" in header and look_like_digits(times):
                    raise UnreadableCell(
                        f"Column {column.name!r} seems to hold dates as digits, but some are no "
                        "date or lack a year of four digits. Write them as 2024-03-31.",
                        row=int(times.reset_index(drop=True).idxmin()),
                    )
            self._set(time=times.dt.as_unit("us") if times.dtype.kind == "M" else times)

    def check_time_is_a_clock(self) -> None:
        """Refuse a column called "time" that holds how long each answer took."""
        if self.format is not TABLE or simplify(self.headers.get("time", "")) != "time":
            return
        if "time" not in self.frame or self.frame["time"].dtype.kind not in "iuf":
            return
        rows = self.frame[:20_000]
        steps = rows.groupby("student", observed=True)["time"].diff().dropna()
        if len(steps) < 20 or rows["time"].max() > 1e8 or not 0.3 < (steps < 0).mean() < 0.7:
            return
        # Shuffled rows go up and down too, but then students are mixed and times rarely tie.
        students = rows["student"].array.codes
        grouped = (students[1:] == students[:-1]).mean() > 0.8 and len(set(students)) > 1
        rows = rows.drop_duplicates(rows.columns.intersection(["student", "time", "correct"]))
        if grouped or rows.duplicated(["student", "time"]).mean() > 0.03:
            name = self.headers["time"]
            self.refuse(
                self.frame.index == (steps < 0).idxmax(),
                f"{name!r} goes up and down like the time taken, not like a clock. Pass time=False "
                f"to keep the order of the file, or time={name!r} to sort by it.",
            )

    def _add_clock(self) -> None:
        """Beside a date, a column named "time" is a time of day, a full time or a duration."""
        clock = self.frame["clock"].astype(_labels.TEXT).str.strip()
        if clock.dropna().empty:
            return
        for seconds in "", r"[0-5]\d":
            if clock.dropna().str.fullmatch(r"(?:[01]\d|2[0-3])[0-5]\d" + seconds).all():
                clock = clock.str.replace(r"(\d\d)\B", r"\1:", regex=True)  # 0905 is 09:05
        if clock.dropna().str.match(r"(?:\d?\d:\d\d|$)").all():
            days = self.frame["time"].astype(_labels.TEXT).str.strip().str.removesuffix(" 00:00:00")
            self._set(time=(days + " " + clock).fillna(days))
        elif clock.dropna().str.match(r"(?:\d{9}|.*\d:\d\d|$)").all():
            self._set(time=clock)
