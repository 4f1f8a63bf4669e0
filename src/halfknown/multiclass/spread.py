"""Classes from the graph."""

from dataclasses import dataclass

import numpy as np

from halfknown.graph.spreading import Graph
from halfknown.multiclass.models import Opinion, normalised
from halfknown.problem.arrays import Floats, Matrix

_REACH, _FAR_REACH = 0.92, 0.99
_ROUNDS, _STEPS = 3, 8


@dataclass(frozen=True)
class Spread:
    nodes: Opinion

    def __call__(self, links: Matrix) -> Opinion:
        totals = links.sum(axis=1)
        return Opinion(
            links @ self.nodes.proba / totals[:, None], links @ self.nodes.familiarity / totals
        )


def fit_spread(graph: Graph, seeds: Floats) -> Spread:
    """Spread the labels, then let neighbours vote until borders lie where links are few."""
    density = graph.spread(seeds / seeds.sum(axis=0), _REACH)
    # A small class's labels lie closer together, so unchecked it wins rows from the large ones.
    # The root of the sizes checks that; the sizes themselves would let one class snowball.
    sizes: Floats = np.ones(seeds.shape[1])
    for _ in range(_ROUNDS):
        sizes = 1.0 + np.bincount((density * np.sqrt(sizes)).argmax(axis=1), minlength=len(sizes))
    votes = normalised(normalised(density * np.sqrt(sizes)) ** 4)
    labeled = seeds.sum(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        proba = graph.smooth(np.where(labeled, seeds, votes), _STEPS)
        votes = normalised(proba**2)
    # Seen from afar, a labelled class's outskirts differ from a cluster that has no label.
    far = graph.spread(labeled, _FAR_REACH)[:, 0]
    return Spread(Opinion(normalised(proba), np.log(far + far.mean() / 100)))
