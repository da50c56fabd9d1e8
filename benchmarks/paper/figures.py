"""Figures 1 to 7, from the models of the first fold."""

import joblib
from matplotlib.figure import Figure

from benchmarks.paper.runs import CLAIMS_DATA, Run
from sklearn_kt.probes import ActivationProbe, MemoryProbe, OracleSimulator, prediction_changes

_DKT = Run(CLAIMS_DATA, "DKT (paper)", 0)
_EDNET_DKT = Run("EdNet", "DKT", 0)
_EDNET_DKVMN = Run("EdNet", "DKVMN (50 slots)", 0)


def draw_figures(source, folder):
    """Save each figure that the data at hand allows. Figures 2 and 3 show a student's answers."""

    def model(run):
        return joblib.load(run.path(folder, ".pkl"))

    def save(number, *panels, size=(5.6, 4.2)):
        figure = Figure((size[0] * len(panels), size[1]), layout="constrained")
        for draw, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
            draw(ax=ax)
        figure.savefig(folder / f"figure{number}.png", dpi=100)

    def changes(run, n_steps, n_skills):
        X, y = run.split(source)[1]
        first = X.groupby("student").head(n_steps)
        by_student = first.groupby("student")["skill"].agg(["size", "nunique"])
        # The first student with enough answers, on a few skills.
        student = (by_student - [n_steps, 5]).abs().sum(axis=1).idxmin()
        fitted = model(run)
        own = first.loc[first["student"] == student, "skill"]
        skills = [*fitted.skills_[:n_skills], *own[own.isin(fitted.skills_)]]
        return prediction_changes(fitted, first, y[first.index], student, skills=skills).plot

    has_ednet = source.has("EdNet")
    save(1, *(ActivationProbe(model(run)).plot for run in [_DKT, *[_EDNET_DKT] * has_ednet]))
    save(2, changes(_DKT, 23, None), size=(9, 5))
    oracle = OracleSimulator(model(_DKT)).run([7, 8, 24], 100)
    spaces = {"the activation vector": oracle, "h alone": oracle.within("h")}
    for number, kind in {4: "trajectories", 5: "distances"}.items():
        save(number, *(_titled(run, kind, f"In {name}") for name, run in spaces.items()))
    save(6, lambda ax: oracle.plot("predictions", ax, n_steps=20), size=(9, 3.6))
    if has_ednet:
        save(3, changes(_EDNET_DKT, 18, 100), size=(9, 5))
        probe = MemoryProbe(model(_EDNET_DKVMN))
        save(7, probe.changes(77).plot, probe.changes("77;179").plot)


def _titled(run, kind, title):
    return lambda ax: run.plot(kind, ax).ax_.set_title(title, loc="left", fontsize="medium")
