"""The numbers taken from one fitted model."""

import numpy as np

from sklearn_kt import evaluation, probes
from sklearn_kt.sequences import code_skills

N_ORACLE_SKILLS = 21


def scores(model, X, y):
    chances = model.predict_proba(X)[:, 1]
    return {
        "AUC": evaluation.pooled_auc(y, chances),
        "skill AUC": evaluation.mean_skill_auc(y, chances, skills=X["skill"]),
        "r2": evaluation.squared_correlation(y, chances),
        "RMSE": evaluation.rmse(y, chances),
    }


def first_steps(model, X, y):
    steps = probes.ActivationProbe(model).first_steps()
    return {
        "outcome share": steps.explained["outcome"],
        "skill share": steps.explained["skill"],
        "same-outcome neighbour": steps.neighbours["outcome"],
    }


def oracle(model, X, y):
    simulator, skills, found = probes.OracleSimulator(model), _common_skills(model, X), {}
    right, wrong = (simulator.run(skills, 100, correct) for correct in (True, False))
    for name, run in {"oracle": right, "anti-oracle": wrong}.items():
        moves = run.within("predictions").step_distances.mean(axis=1)
        found[f"{name} spillover"] = run.spillover
        found[f"{name} separation"] = run.separation
        found[f"{name} step 20 / step 2"] = moves[20] / moves[2] if moves[2] else np.nan
    for step in (0, 20):
        found[f"above 0.5 at step {step}"] = (right.after(step) > 0.5).mean(axis=None)
    for part in ["predictions", *["h"] * (right.states is not right.predictions)]:
        ends = [run.within(part).states.xs(100, level="step") for run in (right, wrong)]
        by_outcome = np.linalg.norm(ends[0] - ends[1], axis=1).mean()
        found[f"separation in {part}"] = right.within(part).separation
        found[f"skill / outcome in {part}"] = right.within(part).skill_distances[100] / by_outcome
    return found


def updates(model, X, y):
    found = probes.update_diagnostics(model, X, y)
    own = found.wrong_way["answered skill"]
    return {
        "wrong way": own["either"],
        "right lowers": own["right answer lowers"],
        "wrong raises": own["wrong answer raises"],
        "wrong way, others": found.wrong_way.loc["either", "other skills"],
        "waviness L1": found.waviness["l1"],
        "waviness L2": found.waviness["l2"],
    }


def order(model, X, y):
    real, skills = probes.order_sensitivity(model, X, y, max_rows=500), _common_skills(model, X)
    triples = [skills[first : first + 3] for first in range(0, len(skills) - 2, 3)]
    tries = [probes.order_scenarios(model, triple).predictions.loc[6] for triple in triples]
    return {
        "reordering change": real.mean_change,
        "scenario 2 - 1": np.mean([row["reordered"] - row["original"] for row in tries]),
    }


def memory(model, X, y):
    """Joint skills and native sets are judged on the same parts: the tags that occur alone."""
    probe, cells = probes.MemoryProbe(model), code_skills(X["skill"]).labels
    pairs = probe.containment(cells).pairs
    pairs = pairs[pairs["part"].isin(cells)]
    found = {"pairs": len(pairs)} | pairs.drop(columns=["joint", "part"]).mean().to_dict()
    example = pairs[(pairs["part"] == 77) & pairs["joint"].isin(["77;179", (77, 179)])]
    sizes = [probe.changes(skill).sizes for skill in _common_skills(model, X)]
    return found | {
        "77 in 77;179": example["contained"].mean(),
        "77 by chance": example["contained_by_chance"].mean(),
        "right-wrong correlation": np.mean([size["right"].corr(size["wrong"]) for size in sizes]),
        "top weight": probe.clusters()["weight"].mean(),
    }


def _common_skills(model, X):
    """A random few of the more often answered half of the skills."""
    counts = X["skill"].explode().value_counts()
    counts = counts[counts.index.isin(model.skills_)]
    common = counts[: max(len(counts) // 2, N_ORACLE_SKILLS)]
    return common.sample(min(N_ORACLE_SKILLS, len(common)), random_state=0).index.tolist()
