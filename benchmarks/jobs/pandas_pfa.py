"""PFA as people write it: counts by pandas, weights by LogisticRegression."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.jobs.harness import scores, serve, timed


def design(log, n_skills):
    earlier = log.groupby(["student", "skill"])["correct"]
    wins = earlier.cumsum() - log["correct"]
    values = np.column_stack(
        [np.ones(len(log)), np.log1p(wins), np.log1p(earlier.cumcount() - wins)]
    )
    columns = 3 * log["skill"].to_numpy()[:, None] + np.arange(3)
    rows = np.arange(0, values.size + 1, 3)
    return sparse.csr_array((values.ravel(), columns.ravel(), rows), shape=(len(log), 3 * n_skills))


def job(train, test):
    n_skills = max(train["skill"].max(), test["skill"].max()) + 1
    model = LogisticRegression(max_iter=1000)
    fit, _ = timed(lambda: model.fit(design(train, n_skills), train["correct"]))
    predict, chances = timed(lambda: model.predict_proba(design(test, n_skills)))
    return {"fit": fit, "predict": predict, **scores(test["correct"], chances[:, 1])}


if __name__ == "__main__":
    serve(job)
