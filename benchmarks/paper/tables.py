"""The results as Markdown tables."""

import pandas as pd

from benchmarks.paper.data import NAMES
from benchmarks.paper.runs import CLAIMS_DATA, COLUMNS, CURES

# The paper's Tables 1 and 2, in hundredths: PFA, BKT, DKT, spread and untrained.
PAPER = {
    "AUC": [
        [70, 60, 81, 72, 79],
        [73, 63, 82, 72, 79],
        [73, 63, 75, 71, 73],
        [69, 64, 70, 67, 68],
        [71, 62, 79, 76, 76],
        [None, None, 70, 68, 67],
    ],
    "r2": [
        [11, 4, 29, 15, 25],
        [14, 7, 31, 14, 26],
        [14, 7, 18, 14, 15],
        [9, 6, 10, 8, 9],
        [10, 5, 21, 17, 17],
        [None, None, 11, 9, 8],
    ],
}
CLAIMS = {
    "First steps": ["AUC", "outcome share", "skill share", "same-outcome neighbour"],
    "Oracle students": [
        "oracle spillover",
        "anti-oracle spillover",
        "above 0.5 at step 0",
        "above 0.5 at step 20",
        "oracle step 20 / step 2",
    ],
    "One state": [
        "oracle separation",
        "anti-oracle separation",
        "separation in h",
        "separation in predictions",
        "skill / outcome in predictions",
    ],
    "Updates": ["right lowers", "wrong raises", "wrong way, others", "waviness L1", "waviness L2"],
    "Order": ["scenario 2 - 1", "reordering change"],
}
MEMORY = [
    "AUC",
    "pairs",
    "contained",
    "contained_by_chance",
    "complete",
    "complete_by_chance",
    "overlap",
    "overlap_by_chance",
    "77 in 77;179",
    "77 by chance",
    "right-wrong correlation",
    "top weight",
]


def write_tables(results, path):
    """``results`` has a row for each (data, model, fold) and a column for each measure."""
    tables = {
        "Table 1: AUC (the paper's in brackets)": _beside_paper(results, "AUC"),
        "Table 2: r² (the paper's in brackets)": _beside_paper(results, "r2"),
        "Mean AUC of a skill": _beside_paper(results, "skill AUC"),
        "RMSE": _beside_paper(results, "RMSE"),
    }
    data, model = (results.index.get_level_values(name) for name in ("data", "model"))
    for title, names in CLAIMS.items():
        chosen = results[((data == CLAIMS_DATA) & ~model.isin(CURES)) | (model == "DKT")]
        tables[title] = _spread(chosen.dropna(subset=names[1])[names])
    if "pairs" in results:
        tables["Memory"] = _spread(results.dropna(subset="pairs")[MEMORY])
    tables["Cures"] = _cures(results)
    path.write_text("".join(f"## {t}\n\n{_markdown(x)}\n" for t, x in tables.items()), "utf-8")


def _beside_paper(results, measure):
    groups = results[measure].groupby(["data", "model"])
    means, n_folds = groups.mean().unstack(), groups.size().unstack()[list(COLUMNS)].min(axis=1)
    cells = means.loc[[name for name in NAMES if name in means.index], list(COLUMNS)]
    cells = cells.map("{:.3f}".format)
    for data, row in zip(NAMES, PAPER.get(measure, ()), strict=False):
        for model, value in zip(COLUMNS, row, strict=False):
            if value is not None and data in cells.index:
                cells.loc[data, model] += f" ({value / 100:.2f})"
    return cells.assign(folds=n_folds.astype(int))


def _spread(results):
    """The mean and standard deviation over the folds."""

    def cell(values):
        if values.isna().all():
            return ""
        digits = 0 if values.name == "pairs" else 2 if "separation" in values.name else 3
        spread = f" ± {values.std():.{digits}f}" if len(values) > 1 else ""
        return f"{values.mean():.{digits}f}{spread}"

    groups = results.groupby(["data", "model"], sort=False)
    return groups.agg(cell).assign(runs=groups.size())


def _cures(results):
    """Each cure beside the plain DKT of the same folds and seeds."""
    names = [
        "wrong way",
        "wrong way, others",
        "waviness L1",
        "oracle spillover",
        "reordering change",
    ]
    rows = {}
    for (data, model), runs in results.groupby(["data", "model"]):
        if model in CURES:
            own, plain = runs.mean(), results.loc[data, "DKT"].iloc[: len(runs)].mean()
            rows[data, model] = {
                "AUC change": f"{own['AUC'] - plain['AUC']:+.4f}",
                "wrong way cut": f"{1 - own['wrong way'] / plain['wrong way']:.0%}",
                **{name: f"{plain[name]:.3f} → {own[name]:.3f}" for name in names},
                "runs": len(runs),
            }
    return pd.DataFrame.from_dict(rows, "index").rename_axis(["data", "model"])


def _markdown(table):
    table = table.reset_index()
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
