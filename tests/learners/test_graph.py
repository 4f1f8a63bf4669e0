import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve
from sklearn.datasets import make_swiss_roll
from sklearn.neighbors import NearestNeighbors

from halfknown.learners.neighbours import IVFIndex
from halfknown.learners.spreading import Graph, links_to


@pytest.mark.parametrize("n", [30, 6000])
def test_the_index_finds_nearly_all_true_neighbours(n):
    rng = np.random.default_rng(0)
    points, queries = rng.normal(size=(n, 6)), rng.normal(size=(300, 6))
    squares, found = IVFIndex.fit(points, rng).nearest(queries, 5)
    exact = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(queries)[1]
    assert np.mean([np.isin(a, b) for a, b in zip(found, exact, strict=True)]) > 0.97
    assert squares == pytest.approx(((points[found] - queries[:, None]) ** 2).sum(axis=2), abs=0.01)


def test_spreading_solves_its_linear_system():
    index = IVFIndex.fit(make_swiss_roll(500, random_state=0)[0], np.random.default_rng(0))
    links = links_to(index, index.points, among_them=True)
    graph, sources = Graph.from_links(links), np.eye(500)[:, :3]
    assert not links.diagonal().any()
    assert graph.matrix.nnz <= 20 * 500
    exact = spsolve((sparse.eye_array(500) - 0.92 * graph.matrix).tocsc(), sources)
    assert graph.spread(sources, 0.92) * graph.roots == pytest.approx(exact, abs=1e-4)
    assert graph.smooth(np.ones((500, 1)), 5) == pytest.approx(1, abs=1e-4)
