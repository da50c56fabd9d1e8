"""Open a file, packed or not, as UTF-8 bytes within the size limits."""

import bz2
import codecs
import gzip
import lzma
import math
import mmap
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from charset_normalizer import from_bytes

MIB = 2**20
MAX_LINE = 16 * MIB
# Logs pack 5 to 30 times. A file may unpack to the larger of these, but not past the ceiling.
MAX_UNPACKED, MAX_RATIO, UNPACKED_CEILING = 256 * MIB, 200, 64 * 1024 * MIB

Bytes = bytes | mmap.mmap

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


@contextmanager
def reporting_damage(path: object) -> Iterator[None]:
    """Turn what the unpackers raise for a cut-off, corrupt or locked file into one error."""
    try:
        yield
    except (
        EOFError,
        OSError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
    ) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise ValueError(
            f"{path} cannot be unpacked ({error}). It may be truncated: get a new copy."
        ) from error


def check_unpacked_size(path: Path, size: int) -> None:
    limit = min(max(MAX_UNPACKED, MAX_RATIO * path.stat().st_size), UNPACKED_CEILING)
    if size > limit:
        raise ValueError(
            f"{path} unpacks to more than {limit // MIB:,} MiB, the limit for a file of its size. "
            "If you trust it, unpack it yourself and read the result."
        )


def list_members(archive: zipfile.ZipFile, path: Path) -> list[zipfile.ZipInfo]:
    """Return the files of a zip, without the hidden ones that macOS adds."""
    check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
    return [
        member
        for member in archive.infolist()
        if not member.is_dir() and not member.filename.rpartition("/")[2].startswith(".")
    ]


def is_workbook(data: Bytes) -> bool:
    return data[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def unpack(path: Path, member: str | None = None) -> Bytes:
    """Return a file's content. It is mapped, not loaded, so its size costs no memory."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise ValueError(f"{path} is a pipe or a device. Save the log as a file first.")
    with path.open("rb") as file, reporting_damage(path):
        magic = file.peek(8)
        if not magic:
            raise ValueError(f"{path} is empty.")
        if magic.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(file) as archive:
                names = [member.filename for member in list_members(archive, path)]
                if "[Content_Types].xml" not in names and "mimetype" not in names:
                    with archive.open(_choose_member(path, names, member)) as stream:
                        return _spool(_blocks(stream, path))
        for start, opener in _UNPACKERS.items():
            if magic.startswith(start):
                with opener(file) as stream:
                    return _spool(_blocks(stream, path))
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _choose_member(path: Path, names: list[str], member: str | None) -> str:
    if member is None:
        found = [
            n for n in names if not PurePosixPath(n.lower()).stem.startswith(("readme", "licen"))
        ]
    else:
        found = [name for name in names if member in (name, PurePosixPath(name).name)]
    if len(found) != 1:
        raise ValueError(
            f"{path} holds {len(names):,} files: {names[:10]}. Choose one with member=, or, for "
            "EdNet, use read_ednet."
        )
    return found[0]


def _blocks(stream: Any, path: Path) -> Iterator[bytes]:
    size = 0
    while block := stream.read(MIB):
        size += len(block)
        check_unpacked_size(path, size)
        yield block


def _spool(blocks: Iterable[bytes]) -> Bytes:
    with tempfile.TemporaryFile() as file:
        file.writelines(blocks)
        file.flush()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""


def as_text(data: Bytes, name: str, encoding: str | None = None) -> Bytes:
    """Return the content in UTF-8, with no line past the limit."""
    _check_line_lengths(data, name)
    try:
        codecs.lookup(encoding or "utf_8")
    except LookupError:
        raise ValueError(
            f"encoding={encoding!r} is unknown. Windows' ANSI is 'cp1252' in western Europe and "
            "the Americas."
        ) from None
    if encoding is None and (sample := _non_ascii_sample(data)):
        matches = from_bytes(
            sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        # Not the best match: mathematical signs look messier in UTF-8 than their mojibake does.
        possible = {name for match in matches for name in match.could_be_from_charset}
        if not possible:
            raise ValueError(
                f"{name} is not text in UTF-8, UTF-16 or Windows-1252. If it is text in another "
                "encoding, name that with encoding=."
            )
        encoding = min(possible, key=_ENCODINGS.index)
    if encoding in (None, "utf_8"):
        return data
    blocks = (data[start : start + MIB] for start in range(0, len(data), MIB))
    return _spool(text.encode() for text in codecs.iterdecode(blocks, encoding, "backslashreplace"))


def _non_ascii_sample(data: Bytes) -> bytes:
    """Return the stretch around the first byte that tells encodings apart, in whole letters."""
    step = 2**16
    for start in range(0, len(data), step):
        if not data[start : start + step].isascii():
            sample = data[start : start + 3 * step]
            ends = (end for end in range(2 * step, len(sample), 2) if sample[end] < 128)
            return sample[: next(ends, None)]
    return b""


def _check_line_lengths(data: Bytes, name: str) -> None:
    start = 0
    while (end := start + MAX_LINE) < len(data):
        line_end = data.rfind(b"\n", start, end)
        if line_end < 0:
            line_end = data.rfind(b"\r", start, end)
        if line_end < 0:
            raise ValueError(
                f"{name}, line {line_at(data, start)}: the line is longer than the limit of "
                f"{MAX_LINE // MIB} MiB. A log has one answer, or one student, a line."
            )
        start = line_end + 1


def line_at(data: Bytes, offset: int) -> int:
    """Return the number of the line that holds a byte."""
    line = 1
    for start in range(0, offset, MIB):
        end = min(start + MIB, offset)
        block = data[start:end]
        line += block.count(b"\n") + block.count(b"\r") - data[start : end + 1].count(b"\r\n")
    return line


def first_byte(data: Bytes) -> int:
    """Return where the text starts, after any byte-order mark."""
    return len(codecs.BOM_UTF8) if data[:3] == codecs.BOM_UTF8 else 0
