"""Time and memory up to the size of all EdNet. Memory is the peak over that after start-up."""

from benchmarks.processes import run_job

_EPOCH = {"max_epochs": 1, "random_state": 0}
_ONE_STUDENT = {"n_answers": 100_000, "n_students": 1}
_ITEMS = {"items_per_skill": 67}  # 100,165 items
CASES = [
    *({"model": m, "n_answers": n * 10**6} for m in ("BKT", "PFA") for n in (1, 10, 95)),
    *({"model": m, "n_answers": n * 10**6, **_EPOCH} for m in ("DKT", "DKVMN") for n in (1, 10)),
    {"model": "BoostedKT", "n_answers": 10**7, **_ITEMS},
    {"model": "DKT", "n_answers": 10**6, "use_items": True, **_ITEMS, **_EPOCH},
    *({"model": m, **_ONE_STUDENT} for m in ("BKT", "PFA", "DKT", "DKVMN", "BoostedKT")),
]


def run():
    for case in CASES:
        shape = (
            "one student"
            if "n_students" in case
            else "items"
            if _ITEMS.items() <= case.items()
            else ""
        )
        labels = {"model": case["model"], "answers": case["n_answers"], "shape": shape}
        yield labels | run_job("scale", **case)
