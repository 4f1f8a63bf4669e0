import numpy as np
import pytest
from scipy.spatial.distance import cdist

from halfknown.learners.neighbours import ExactIndex


@pytest.mark.parametrize("n_points", [5, 17, 1000])
def test_the_neighbours_are_the_nearest_up_to_the_grid(n_points):
    rng = np.random.default_rng(0)
    points, queries = rng.normal(size=(n_points, 6)), rng.normal(size=(300, 6)) / 3
    grid, distances = ExactIndex.fit(points), cdist(queries, points)
    found = np.sort(np.take_along_axis(distances, grid.nearest(queries, 4), axis=1))
    assert found == pytest.approx(np.sort(distances)[:, :4], abs=5 * grid.step)


def test_ties_and_far_rows_do_not_depend_on_the_batch():
    points = np.random.default_rng(0).integers(3, size=(500, 3)) / 7
    queries, grid = np.vstack([points[:40], 1e6 * points[:5]]), ExactIndex.fit(points)
    singly = np.vstack([grid.nearest(query[None], 13) for query in queries])
    np.testing.assert_array_equal(singly, grid.nearest(queries, 13))
