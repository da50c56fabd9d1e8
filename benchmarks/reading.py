"""Time the readers against pandas, on files written for the purpose."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.jobs.harness import timed
from sklearn_kt.datasets import read_ednet, read_log
from sklearn_kt.sequences import make_sequences


def write_log(path: Path, n_rows: int, text: bool) -> None:
    """Write answers in order of time, 100 a student, with students interleaved."""
    rng = np.random.default_rng(0)
    items = rng.integers(20_000, size=n_rows)
    table = {
        "student": rng.integers(max(n_rows // 100, 1), size=n_rows),
        "skill": items % 200,
        "item": items,
        "time": 1_700_000_000 + np.arange(n_rows),
        "correct": rng.integers(2, size=n_rows),
    }
    if text:
        for name in "student", "skill", "item":
            labels = [f"{name}-{number}" for number in range(table[name].max() + 1)]
            table[name] = pa.array(labels).take(table[name])
        table["time"] = table["time"].astype("datetime64[s]")
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def write_ednet(folder: Path, n_files: int) -> None:
    """Write files as skewed in length as EdNet's: a median of 11 answers and a mean near 120."""
    rng = np.random.default_rng(0)
    questions = [f"q{i},{'abcd'[i % 4]},{i % 150};{150 + i % 37}\n" for i in range(13_169)]
    (folder / "questions.csv").write_text("question_id,correct_answer,tags\n" + "".join(questions))
    lines = [
        f"{1_565_000_000_000 + 30_000 * i},{i + 1},q{question},{'abcd'[question % 3]},21000\n"
        for i, question in enumerate(rng.integers(13_169, size=60_000))
    ]
    (folder / "KT1").mkdir()
    lengths = rng.lognormal(np.log(11), 2.2, n_files).clip(1, 30_000).astype(int)
    for student, length in enumerate(lengths):
        start = rng.integers(30_000)
        (folder / "KT1" / f"u{student}.csv").write_text(
            "timestamp,solving_id,question_id,user_answer,elapsed_time\n"
            + "".join(lines[start : start + length])
        )


def read_csv_loop(folder: Path) -> pd.DataFrame:
    """Read and stack the files only: the peer does not join the questions or mark answers."""
    return pd.concat({path.stem: pd.read_csv(path) for path in folder.iterdir()})


def run(n_rows: int = 10_000_000, n_files: int = 50_000) -> list[dict]:
    results = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = folder / "log.csv"
        for text, kind in (False, "numbers"), (True, "text ids and dates"):
            write_log(path, n_rows, text)
            results.append(
                {
                    "work": f"CSV to X, y: {n_rows:,} rows of {kind}",
                    "ours_seconds": timed(lambda: make_sequences(read_log(path)), budget=5)[0],
                    "peer": "pandas.read_csv alone",
                    "peer_seconds": timed(lambda: pd.read_csv(path), budget=5)[0],
                }
            )
        write_ednet(folder, n_files)
        kt1, questions = folder / "KT1", folder / "questions.csv"
        results.append(
            {
                "work": f"EdNet: {n_files:,} files",
                "ours_seconds": timed(lambda: read_ednet(kt1, questions, progress=False), budget=5)[
                    0
                ],
                "peer": "pandas.read_csv loop",
                "peer_seconds": timed(lambda: read_csv_loop(kt1), budget=5)[0],
            }
        )
    return results
