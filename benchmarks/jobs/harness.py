"""What every job shares. It runs in the peers' environments too, so it imports little of ours."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score


def timed(work, budget=1.0, most=15):
    """The median seconds of as many runs as fit in the budget, at least one, and the result."""
    seconds = []
    while not seconds or (sum(seconds) < budget and len(seconds) < most):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[(len(seconds) - 1) // 2], result


def memory_mb(field="VmHWM"):
    """This process's peak resident memory, or with "VmRSS" its present one. Linux only."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024


def scores(y, chances):
    return {"auc": roc_auc_score(y, chances), "log_loss": log_loss(y, chances)}


def serve(job):
    """Call `job` with the JSON arguments of the command line, and print its figures as JSON."""
    arguments = json.loads(sys.argv[1])
    logs = {name: pd.read_csv(arguments[name]) for name in ("train", "test") if name in arguments}
    print("\n" + json.dumps({**job(**arguments | logs), "peak_mb": memory_mb()}))
