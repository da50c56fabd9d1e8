"""Rebuild the paper's tables and figures, test its claims and measure its cures.

The data comes from the folder that SKLEARN_KT_DATA names, or else from the fetchers, which have
no EdNet. Stop it at any time: the same command carries on from the finished runs.
"""

import argparse
import os
import time
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from benchmarks.paper.data import Source
from benchmarks.paper.figures import draw_figures
from benchmarks.paper.runs import N_FOLDS, plan
from benchmarks.paper.tables import write_tables


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/paper"))
    parser.add_argument("--folds", type=int, default=N_FOLDS, choices=range(1, N_FOLDS + 1))
    parser.add_argument("--thorough", action="store_true", help="give every model all the folds")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one a core")
    parser.add_argument("--simulated", action="store_true", help="a quick try without real data")
    options = parser.parse_args(arguments)

    data = os.environ.get("SKLEARN_KT_DATA")
    source, folder = Source(Path(data) if data else None, options.simulated), options.output
    folder = folder / "simulated" if options.simulated else folder
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    if not source.has("EdNet"):
        print("Leaving out EdNet: SKLEARN_KT_DATA names no folder that has ednet/.")

    runs = plan(source, options.folds, options.thorough)
    waiting = [run for run in runs if run.stored(source, folder) is None]
    parallel = Parallel(options.jobs, return_as="generator_unordered", batch_size=1)
    finished = parallel(delayed(run.execute)(source, folder) for run in waiting)
    for _ in tqdm(finished, "Fitting", len(runs), initial=len(runs) - len(waiting), smoothing=0):
        pass

    began = time.process_time()
    found = {(r.data, r.model, r.fold): r.stored(source, folder)["measures"] for r in runs}
    results = pd.DataFrame(found.values(), pd.MultiIndex.from_tuples(found))
    results = results.rename_axis(["data", "model", "fold"]).sort_index()
    results.to_csv(folder / "results.csv")
    write_tables(results, folder / "tables.md")
    draw_figures(source, folder)
    minutes = (results["CPU seconds"].sum() + time.process_time() - began) / 60
    print(f"Wrote results.csv, tables.md and the figures to {folder}: {minutes:.1f} CPU-minutes.")


if __name__ == "__main__":
    main()
