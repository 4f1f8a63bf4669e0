"""The default's out-of-fold scores on each problem, which are slow and so are kept in files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.count.problems import problems
from halfknown import PUClassifier
from halfknown.core.labels import PULabels
from halfknown.count.curves import Bins
from halfknown.estimators.default import evidence_of


class Scored(NamedTuple):
    family: str
    pick: str
    scores: np.ndarray
    known: np.ndarray
    groups: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(cls, family, pick, X, known, truth):
        evidence = evidence_of(PUClassifier(random_state=0), X, known)
        return cls(family, pick, evidence.scores, known, evidence.labels.groups, truth)

    @property
    def labels(self):
        return PULabels.read(self.known, groups=self.groups)

    @property
    def bins(self):
        labels = self.labels
        return Bins.of(self.scores, labels, labels, labels)


def scored(folder: Path, seeds: range) -> list[Scored]:
    """Several processes may fill one folder, each with seeds of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        if not (done := folder / f"{seed}.done").exists():
            drawn = (problem for biased in (False, True) for problem in problems(seed, biased))
            for j, p in enumerate(drawn):
                one = Scored.of(p.family, p.pick, p.X, p.known, p.truth)
                np.savez_compressed(folder / f"{seed}-{j}.npz", **one._asdict())
            done.touch()
    return [read(path) for seed in seeds for path in sorted(folder.glob(f"{seed}-*.npz"))]


def read(path: Path) -> Scored:
    with np.load(path) as arrays:
        return Scored(**{**arrays, "family": str(arrays["family"]), "pick": str(arrays["pick"])})
