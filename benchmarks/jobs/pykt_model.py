"""pyKT's model classes in a plain loop: padded windows of 200, batches of 64, Adam at 1e-3.

Every batch costs the same, so `n_batches` times a few and scales them up to the whole.
"""

import runpy
import time

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy, one_hot

from benchmarks.jobs.harness import scores, serve

WINDOW, BATCH = 200, 64


def windows(log):
    """Skills, outcomes and a mask, each (windows, WINDOW)."""
    step = log.groupby("student").cumcount()
    row = log.groupby([log["student"], step // WINDOW]).ngroup().to_numpy()
    table = np.zeros((3, row.max() + 1, WINDOW), np.int64)
    table[:, row, step % WINDOW] = log["skill"], log["correct"], np.ones(len(log))
    return torch.from_numpy(table)


def job(train, test, source, model, sizes, epochs, n_batches=None):
    torch.manual_seed(0)
    n_skills = int(max(train["skill"].max(), test["skill"].max())) + 1
    network = runpy.run_path(f"{source}/pykt/models/{model.lower()}.py")[model](n_skills, *sizes)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)

    def predict(batch):
        skills, correct, mask = batch
        if model == "DKT":
            every_skill = network(skills[:, :-1], correct[:, :-1])
            chances = (every_skill * one_hot(skills[:, 1:], n_skills)).sum(-1)
        else:
            chances = network(skills, correct)[:, 1:]
        scored = mask[:, 1:].bool()
        return chances[scored], correct[:, 1:][scored].float()

    def learn(batch):
        optimizer.zero_grad()
        binary_cross_entropy(*predict(batch)).backward()
        optimizer.step()

    def one_pass(work, table):
        batches = table[:, torch.randperm(table.shape[1])].split(BATCH, 1)[:n_batches]
        start = time.perf_counter()
        results = [work(batch) for batch in batches]
        share = sum(batch.shape[1] for batch in batches) / table.shape[1]
        return (time.perf_counter() - start) / share, results

    train, test = windows(train), windows(test)
    for _ in range(2):  # the first batches are slower
        learn(train[:, :BATCH])
    epoch = float(np.mean([one_pass(learn, train)[0] for _ in range(1 if n_batches else epochs)]))
    network.eval()
    with torch.no_grad():
        seconds, results = one_pass(predict, test)
    figures = {"fit": epoch * epochs, "epoch": epoch, "predict": seconds}
    chances, correct = map(torch.cat, zip(*results, strict=True))
    return figures if n_batches else figures | scores(correct.numpy(), chances.numpy())


if __name__ == "__main__":
    serve(job)
