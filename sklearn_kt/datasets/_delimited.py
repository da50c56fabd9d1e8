"""Read separated text with Arrow, and find the line of whatever is wrong with it."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sklearn_kt._compute.threads import run_parallel
from sklearn_kt.datasets._files import MAX_LINE, MIB, Bytes, first_byte, line_at

TOP_ROWS = 100  # how far down the header may be
_SEPARATORS = ",\t;|"
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_BLANK = re.compile(r'[\s,;|"`\x00\x1a]*')


class DelimitedText:
    """A CSV-like file in UTF-8 whose header and separator are yet to be chosen."""

    def __init__(self, data: Bytes, name: str) -> None:
        self.data, self.name = data, name
        self.skipped = 0

    def headers(self) -> Iterator[list[str]]:
        """Yield each way to read a line as the header. The last one yielded is in force."""
        for line in islice(_LINE.finditer(self.data, first_byte(self.data)), TOP_ROWS):
            text = line[1].decode(errors="replace")
            if len(text) > MIB or (len(text) > 1000 and text.lower() == text.upper()):
                continue  # too long for a header, or a long list of numbers
            for self.separator in sorted(_SEPARATORS, key=text.count, reverse=True):
                if self.separator in text:
                    self.start, self.names = line.end(), self._split(text)
                    yield self.names

    def _split(self, line: str) -> list[str]:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])
        return []

    def read(self, labels: set[int], others: set[int]) -> pd.DataFrame:
        """Return columns by position: `labels` as categorical text, `others` as plain text."""
        body = pa.py_buffer(self.data)[self.start :]
        self.quoted = self.data.find(b'"', self.start) >= 0 and self._check_quotes(body)
        self.width = len(self.names)
        first_row = self._split(next(_LINE.finditer(self.data, self.start))[1].decode("latin-1"))
        if len(first_row) == self.width + 1 and not first_row[-1]:
            self.width += 1  # a separator ends every row but the header
        elif first_row and len(first_row) == self.width - 1 and not self.names[-1]:
            self.width -= 1
        types = {str(i): pa.string() for i in labels | others}
        skipped: list[str] = []
        wrong: list[pyarrow.csv.InvalidRow] = []

        def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
            if _BLANK.fullmatch(row.text):
                skipped.append(row.text)
                return "skip"
            wrong.append(row)
            return "error"

        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body if body.size else b"\n"),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(self.width))), block_size=MAX_LINE
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char='"' if self.quoted else False,
                    newlines_in_values=self.quoted,
                    invalid_row_handler=skip_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid as error:
            raise ValueError(self._explain(wrong, error)) from None
        self.skipped = len(skipped)
        as_text = {pa.string(): pd.StringDtype("pyarrow")}.get

        def convert(i: int) -> pd.Series:
            # One dictionary for the column is faster than the reader's one for each block.
            column = text.pop(str(i))  # frees the text, so that the next column reuses its memory
            if i not in labels:
                return column.to_pandas(types_mapper=as_text)
            chunks = column.dictionary_encode().chunks
            del column
            if not chunks:
                return pd.Series([], dtype="category")
            codes = pa.chunked_array([chunk.indices for chunk in chunks]).fill_null(-1).to_numpy()
            found = chunks[-1].dictionary.to_pandas(types_mapper=as_text)
            return pd.Series(pd.Categorical.from_codes(codes, found, validate=False), copy=False)

        positions, text = (
            sorted(labels | others),
            dict(zip(table.column_names, table.columns, strict=True)),
        )
        del table
        columns = zip(positions, run_parallel(convert, positions), strict=True)
        pa.default_memory_pool().release_unused()  # or NumPy could not reuse it
        return pd.DataFrame(dict(columns), copy=False)

    def _explain(self, wrong: list[pyarrow.csv.InvalidRow], error: Exception) -> str:
        if not wrong:
            return (
                f"{self.name} cannot be read ({error}). Name its encoding with encoding=, and see "
                "that no quoted cell runs on for megabytes."
            )

        def find(row: pyarrow.csv.InvalidRow) -> int:
            ending = rb"(?![^\r\n])" if len(row.text) <= 1000 else b""
            pattern = re.compile(re.escape(row.text[:1000].encode()) + ending)
            starts = (match.start() for match in pattern.finditer(self.data, self.start))
            return next((s for s in starts if self.data[s - 1] in b"\r\n"), self.start)

        row = min(wrong, key=find)
        return (
            f"{self._at(find(row))}: {row.actual_columns} fields where the header has "
            f"{row.expected_columns}: {row.text[:80]!r}. The file is truncated, or this line is a "
            f"note to remove, or a cell with {self.separator!r} in it needs quotes."
        )

    def _record(self, repeat: str) -> str:
        """Return the pattern of one well-quoted row; `repeat` is how the engine says "any"."""
        separator = f"\\x{ord(self.separator):02x}"
        # Between tabs, quotes that span both lines and cells are two stray ones.
        bans = [r"\t", r"\r\n"] if self.separator == "\t" else [""]
        quoted = "|".join(f'"(?:[^"{ban}]|""){repeat}" *' for ban in bans)
        field = rf'(?:{quoted}|[^"{separator}\r\n][^{separator}\r\n]{repeat}|)'
        return rf"{field}(?:{separator}{field}){repeat}"

    def _check_quotes(self, body: pa.Buffer) -> bool:
        """Say whether quotes enclose cells. Arrow would let an open one swallow the next rows."""
        offsets = pa.py_buffer(np.array([0, body.size], dtype=np.int64))
        text = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
        record = self._record("*")
        if pc.match_substring_regex(text, rf"\A(?:{record}[\r\n])*{record}\z")[0].as_py():
            return True
        if self.separator == "\t":
            return False  # DataShop's exports do not quote, so a quote is an ordinary letter.
        rows = re.compile(rf"(?:{self._record('*+')}[\r\n])*+".encode()).match(
            self.data, self.start
        )
        raise ValueError(
            f"{self._at(rows.end() if rows else self.start)}: a quote opens a cell but does not "
            'close it. The file is truncated, or a quote inside a cell needs doubling ("").'
        )

    def _at(self, offset: int) -> str:
        return f"{self.name}, line {line_at(self.data, offset)}"

    def locate(self, row: int) -> str:
        """Name the line where a row of the table starts."""
        pattern = rf"({self._record('*+')})(?:[\r\n]|\Z)".encode() if self.quoted else _LINE
        records = re.compile(pattern).finditer(self.data, self.start)
        rows = (record for record in records if self._is_row(record[1].decode("latin-1")))
        found = next(islice(rows, row, None), None)
        return self._at(found.start()) if found else self.name

    def _is_row(self, text: str) -> bool:
        return not _BLANK.fullmatch(text) or text.count(self.separator) + 1 == self.width
