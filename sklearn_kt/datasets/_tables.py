"""Give text, workbooks and Parquet one face: offer headers, read columns, locate rows."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from python_calamine import CalamineError

from sklearn_kt.datasets._delimited import TOP_ROWS, DelimitedText
from sklearn_kt.datasets._files import Bytes, as_text, check_unpacked_size, is_workbook, unpack
from sklearn_kt.datasets._labels import JOINT


class Table(Protocol):
    name: str
    skipped: int  # blank rows that `read` left out

    def headers(self) -> Iterator[list[str]]: ...

    def read(self, labels: set[int], others: set[int]) -> pd.DataFrame: ...

    def locate(self, row: int) -> str: ...


def open_tables(path: Path, member: str | None = None, encoding: str | None = None) -> list[Table]:
    """Return the tables in a file: one, or one a sheet. The content decides, not the suffix."""
    data = unpack(path, member)
    try:
        if data[:4] == b"PAR1":
            return [_Parquet(data, path)]
        if is_workbook(data):
            return _open_sheets(data, path, member)
    except (pa.ArrowException, CalamineError, OSError) as error:
        raise ValueError(f"{path} is damaged ({error}). Get a new copy.") from error
    return [DelimitedText(as_text(data, str(path), encoding), str(path))]


def _open_sheets(data: Bytes, path: Path, member: str | None) -> list[Table]:
    with pd.ExcelFile(io.BytesIO(data), engine="calamine") as book:
        names = [name for name in book.sheet_names if member in (None, name)]
        if not names:
            raise ValueError(f"{path} has no sheet {member!r}, only {book.sheet_names}.")
        return [
            _Sheet(
                pd.read_excel(
                    book, name, header=None, dtype=str, keep_default_na=False, na_values=[""]
                ),
                f"{path}, sheet {name!r}",
            )
            for name in names
        ]


class _Sheet:
    skipped = 0

    def __init__(self, cells: pd.DataFrame, name: str) -> None:
        self.cells, self.name = cells, name

    def headers(self) -> Iterator[list[str]]:
        for number, row in enumerate(self.cells[:TOP_ROWS].fillna("").to_numpy(), 1):
            self.start = number
            yield list(row)

    def read(self, labels: set[int], others: set[int]) -> pd.DataFrame:
        return self.cells.iloc[self.start :, sorted(labels | others)].reset_index(drop=True)

    def locate(self, row: int) -> str:
        return f"{self.name}, row {self.start + row + 1}"


class _Parquet:
    skipped = 0

    def __init__(self, data: Bytes, path: Path) -> None:
        self.file, self.name = pyarrow.parquet.ParquetFile(pa.BufferReader(data)), str(path)
        groups = map(self.file.metadata.row_group, range(self.file.num_row_groups))
        # Constant columns take almost no room in Parquet, so each row counts as a byte too.
        check_unpacked_size(path, sum(group.total_byte_size + group.num_rows for group in groups))

    def headers(self) -> Iterator[list[str]]:
        yield self.file.schema_arrow.names

    def read(self, labels: set[int], others: set[int]) -> pd.DataFrame:
        names = {i: self.file.schema_arrow.names[i] for i in labels | others}
        try:
            table = self.file.read(list(names.values()))
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"{self.name} is damaged ({error}). Get a new copy.") from error
        columns = {}
        for i, name in names.items():
            column = table[name]
            if i in labels:
                if hasattr(column.type, "value_field"):  # a list of skills
                    lists = column.cast(pa.list_(pa.string()))
                    column = pc.binary_join(lists, JOINT)
                column = column.dictionary_encode().cast(pa.dictionary(pa.int32(), pa.string()))
            columns[i] = column.to_pandas()
        return pd.DataFrame(columns)

    def locate(self, row: int) -> str:
        return f"{self.name}, row {row + 1}"
