import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from benchmarks.paper import runs
from benchmarks.paper.__main__ import main
from benchmarks.paper.data import Source, load
from sklearn_kt import PFAClassifier, StudentKFold


def test_the_command_builds_everything_and_resumes(tmp_path, monkeypatch):
    arguments = ["--simulated", "--folds", "1", "--jobs", "1", "--output", str(tmp_path)]
    main(arguments)
    folder = tmp_path / "simulated"
    assert len(list(folder.glob("figure[1-7].png"))) == 7
    results = pd.read_csv(folder / "results.csv", index_col=["data", "model"])
    X, y = load(Source(simulated=True), "09-10 (b)")
    expected = cross_val_score(PFAClassifier(), X, y, cv=StudentKFold(5), scoring="roc_auc")[0]
    assert results.loc[("09-10 (b)", "PFA"), "AUC"] == pytest.approx(expected)
    assert f"| 09-10 (b) | {expected:.3f} (0.73) |" in (folder / "tables.md").read_text("utf-8")

    # Only the runs that are missing, or whose model has changed, are made again.
    made, execute = [], runs.Run.execute
    monkeypatch.setattr(runs.Run, "execute", lambda *a: (made.append(a[0]), execute(*a)))
    monkeypatch.setattr("benchmarks.paper.__main__.draw_figures", lambda *_: None)
    monkeypatch.setitem(runs.MODELS, "PFA", PFAClassifier("raw"))
    runs.Run("EdNet", "BKT", 0).path(folder, ".json").unlink()
    main(arguments)
    assert sorted((run.data, run.model) for run in made) == [
        ("09-10 (b)", "PFA"),
        ("EdNet", "BKT"),
        ("EdNet", "PFA"),
    ]
