"""Training that gives the same results in any number of processes.

torchrun --nproc-per-node 2 tests/torch/training_script.py FOLDER
"""

import sys
from pathlib import Path

import torch
from torch import distributed, nn

from halfknown.torch import MulticlassPULoss, PositiveSelector, PUBatchSampler, PULoss

ROWS = torch.arange(120)
X = torch.randn(120, 20, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
BINARY, CLASSES = (ROWS < 12).long(), torch.where(ROWS < 12, ROWS % 3, -1)


def train(n_classes, sampling, lopsided, rank, count):
    """If `lopsided`, the first process has all labelled rows, and fewer rows than the second."""
    labels, prior = (BINARY, 0.4) if n_classes == 1 else (CLASSES, [0.3] * 3)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = nn.Sequential(nn.Linear(20, 16), nn.Tanh(), nn.Linear(16, n_classes)).double()
    model = nn.parallel.DistributedDataParallel(module) if count > 1 else module
    loss = (PULoss if n_classes == 1 else MulticlassPULoss)(prior, method="aapu", sampling=sampling)
    selector = PositiveSelector(labels, prior, n_select=2, sampling=sampling)
    sampler = PUBatchSampler(labels, 40 // count, selector=selector, min_labeled=5)
    own = ROWS if count == 1 else ROWS.tensor_split([35])[rank]
    risks = []
    for _ in range(6):
        for rows in [own] * 3 if lopsided else sampler:
            risk = loss(model(X[rows]), labels[rows], selector(rows), sampler.weights(rows))
            model.zero_grad()
            risk.backward()
            for parameter in module.parameters():
                parameter.data -= 2 * parameter.grad
            risks.append(torch.stack([risk.detach(), loss.negative_risk]))
        selector.update(module(X[own]), own)
    return {"risks": torch.stack(risks), "S": selector.rows, "weights": module.state_dict()}


def results(rank=0, count=1):
    cases = [(1, "censoring", True), (1, "case-control", False), (3, "censoring", True)]
    return [train(*case, rank, count) for case in cases]


if __name__ == "__main__":
    distributed.init_process_group("gloo")
    rank = distributed.get_rank()
    found = results(rank, distributed.get_world_size())
    if rank == 0:  # would wait for ever if it involved the other process
        PULoss(0.4, distributed=False)(X[:, 0], BINARY)
    torch.save(found, Path(sys.argv[1], f"{rank}.pt"))
    distributed.destroy_process_group()
