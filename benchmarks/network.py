"""The built-in network's speed: beside PyTorch, beside the matrix product alone, and under aaPU.

Times are CPU seconds on one thread. The contestants take turns, and each gets its best round.
"""

import argparse
from copy import deepcopy
from itertools import pairwise
from random import randrange
from time import process_time

import numpy as np
import torch
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits
from torch.nn.functional import softplus
from torch.utils.data import DataLoader, TensorDataset

from halfknown import NeuralPUClassifier, hide_labels
from halfknown.core.sampling import Problem
from halfknown.learners.network.backend import BackendConfig, NumpyBackend
from halfknown.learners.network.training import TrainingRun
from halfknown.risk.pu import risk_named

ROWS, BATCH, PRIOR, ALPHA, NOISE = 10_240, 256, 0.5, 0.005, 0.5


def data(width):
    X, truth = make_classification(ROWS, width, n_informative=20, random_state=0)
    return X.astype(np.float32), hide_labels(truth, 0.3, random_state=0)


def ours(X, y, hidden):
    """A whole epoch: the steps, the scores of all rows, the history's entry and a snapshot."""
    rng, rows = np.random.default_rng(0), np.arange(len(y))
    config = BackendConfig(1, hidden, "adam", 1e-3, ALPHA, averaging=True)
    backend = NumpyBackend.build(X, config, rng, NOISE)
    problem = Problem(y - 1, np.array([PRIOR]), "censoring")
    return TrainingRun(
        backend, problem, risk_named("nnpu", "logistic"), (rows, rows[:0]), BATCH, rng
    ).train_epoch


def pytorch(X, y, hidden, *, tuned, scoring):
    sizes = [X.shape[1], *hidden, 1]
    layers = [
        part for pair in pairwise(sizes) for part in (torch.nn.Linear(*pair), torch.nn.ReLU())
    ]
    network, X, y = torch.nn.Sequential(*layers[:-1]), torch.tensor(X), torch.tensor(y).float()
    adam = torch.optim.Adam(network.parameters(), weight_decay=2 * ALPHA, fused=tuned)
    loader = DataLoader(TensorDataset(X, y), BATCH, shuffle=True)
    averaged = deepcopy(network)
    means, weights = list(averaged.parameters()), list(network.parameters())
    drawn = NOISE * torch.randn(2**16 + BATCH * X.shape[1])

    def noisy(rows):
        """Tuned, it reads from one long draw, as ours does."""
        if not tuned:
            return rows + NOISE * torch.randn_like(rows)
        return rows.add_(drawn[randrange(2**16) :][: rows.numel()].view_as(rows))

    def epoch():
        in_memory = ((X[rows], y[rows]) for rows in torch.randperm(len(y)).split(BATCH))
        for rows, known in in_memory if tuned else loader:
            g, share = network(noisy(rows))[:, 0], PRIOR * known / known.sum().clamp(min=1)
            as_negative = softplus(g)
            a, b = share @ softplus(-g), as_negative.mean() - share @ as_negative
            adam.zero_grad()
            (-b if b < 0 else a + b).backward()
            adam.step()
            with torch.no_grad():
                torch._foreach_lerp_(means, weights, 0.01)
        if scoring:
            with torch.no_grad():
                for rows in X.split(2048) if tuned else (rows for rows, _ in loader):
                    averaged(rows)

    return epoch


def best(contestants, rounds):
    seconds = dict.fromkeys(contestants, np.inf)
    for _ in range(rounds):
        for name, work in contestants.items():
            start = process_time()
            work()
            seconds[name] = min(seconds[name], process_time() - start)
    return seconds


def beside_pytorch():
    X, y = data(57)
    contestants = {"halfknown, whole epoch": ours(X, y, [100, 100])} | {
        f"{style} PyTorch, {work}": pytorch(X, y, [100, 100], tuned=style == "tuned", scoring=s)
        for style in ("usual", "tuned")
        for work, s in (("steps and scores", True), ("steps alone", False))
    }
    seconds = best(contestants, 12)
    for name, time in seconds.items():
        print(f"{name:32} {1000 * time:6.1f} ms  {time / seconds['halfknown, whole epoch']:.2f}")


def beside_sgemm():
    X, y = data(784)
    square = np.ones((2000, 2000), dtype=np.float32)
    seconds = best({"epoch": ours(X, y, [300, 300]), "sgemm": lambda: square @ square}, 8)
    weights = [n_in * n_out for n_in, n_out in pairwise([784, 300, 300, 1])]
    # Forward, the weights' gradient and the scoring pass; the first layer passes nothing back.
    useful = 2 * ROWS * (3 * sum(weights) + sum(weights[1:]))
    rate, peak = useful / seconds["epoch"] / 1e9, 2 * 2000**3 / seconds["sgemm"] / 1e9
    print(f"784-300-300-1: {rate:.0f} of {peak:.0f} GFLOP/s, {rate / peak:.0%}")


def aapu():
    X, y = data(57)
    fixed = {"prior": PRIOR, "max_epochs": 40, "early_stopping": False, "random_state": 0}
    models = {
        "nnPU": NeuralPUClassifier(method="nnpu", **fixed),
        "aaPU, n_select=80": NeuralPUClassifier(selection_start=10, n_select=80, **fixed),
        "aaPU, choosing by itself": NeuralPUClassifier(**fixed),
    }
    seconds = best({name: lambda m=model: m.fit(X, y) for name, model in models.items()}, 3)
    for name, time in seconds.items():
        print(f"{name:32} {time:6.2f} s  {time / seconds['nnPU']:.2f}")


if __name__ == "__main__":
    tables = {"pytorch": beside_pytorch, "sgemm": beside_sgemm, "aapu": aapu}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for table in parser.parse_args().tables:
            tables[table]()
