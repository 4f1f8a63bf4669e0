"""The density of known positives about a row, in a graph of nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from halfknown.graph.spreading import Graph
from halfknown.learners.lessons import Lesson
from halfknown.problem.arrays import Floats, Matrix

_STEPS = 12
_REACH = 0.9  # the share of a node's value that comes from its neighbours
_FLOOR = 0.05


@dataclass(frozen=True)
class Spread:
    density: Floats  # of positives about each node, relative to the mean

    def __call__(self, neighbours: Matrix) -> Floats:
        return np.log(_FLOOR + neighbours @ self.density)


def fit_graph(neighbours: Matrix, lessons: list[Lesson], rng: np.random.Generator) -> list[Spread]:
    """`neighbours` averages over each row's nearest nodes. The first rows are the nodes."""
    n_nodes = neighbours.shape[1]
    links = neighbours[:n_nodes]
    links.setdiag(0)
    graph = Graph.of(links)
    sources: Floats = np.column_stack(
        [np.bincount(one.rows, one.weights * one.targets, n_nodes)[:n_nodes] for one in lessons]
    )
    sources *= (1 - _REACH) * graph.roots / np.maximum(sources.mean(axis=0), 1e-12)
    densities = graph.spread(sources, _REACH, _STEPS)
    return [Spread(density) for density in densities.T.astype(float, order="C")]
