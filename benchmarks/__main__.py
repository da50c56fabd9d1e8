"""Run benchmarks and print a table for each. The peers are installed into .peers/ on first use."""

import argparse
import warnings
from importlib import import_module

import pandas as pd
from tqdm import tqdm

from benchmarks.data import NAMES

SECTIONS = [
    "accuracy",
    "splits",
    "peers",
    "live",
    "reading",
    "startup",
    "kernels",
    "interfaces",
    "scale",
]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument(
        "--data",
        nargs="+",
        choices=[*NAMES, "50 students"],
        help="only these sets of the folder SKLEARN_KT_DATA, for peers and accuracy",
    )
    parser.add_argument("--full", action="store_true", help="run all of pyKT's 17 DKT epochs")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()!r}")
    warnings.filterwarnings("ignore", "Neighbouring rows")
    for section in arguments.sections or SECTIONS:
        options = {"full": arguments.full} if section == "peers" else {}
        if arguments.data and section in ("peers", "accuracy"):
            options["data"] = arguments.data
        module = import_module(f"benchmarks.{section}")
        table = pd.DataFrame(list(tqdm(module.run(**options), section, leave=False, disable=None)))
        if "peer_seconds" in table:
            ratio = table["peer_seconds"] / table["ours_seconds"]
            table.insert(table.columns.get_loc("peer_seconds") + 1, "times faster", ratio)
        print(f"\n{module.__doc__}\n")
        print(table.to_string(index=False, na_rep="", float_format="{:.4g}".format), flush=True)


if __name__ == "__main__":
    main()
