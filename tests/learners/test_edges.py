import numpy as np
import pytest

from halfknown.core.labels import PULabels
from halfknown.features.predictor import features_by_column
from halfknown.features.schema import Schema
from halfknown.learners.edges import find_edge


def edge_in(X, y):
    schema, features = Schema.learn(X)
    return find_edge(features, features_by_column(schema), PULabels.read(y == 1))


@pytest.mark.parametrize(
    ("looked", "column", "where"),
    [
        ("amount > 100", "amount", "is below 10"),
        ("amount < 100", "amount", "is above 9"),
        ("region != 'east'", "region", "is 'east'"),
        ("opened < '2024-03-01'", "opened", "is after 2024-02-2"),
        ("flag == 1", "flag", "is below 1"),
    ],
)
def test_labels_that_stop_at_a_value(claims, looked, column, where):
    data = claims()
    X = data.X.assign(flag=data.rng.integers(2, size=4000))
    inside = X.eval(looked).to_numpy()
    edge = edge_in(X, data.labels(0.4 * inside))
    assert (edge.column, edge.n_known) == (column, 0)
    assert edge.where.startswith(where)
    assert edge.n_expected == pytest.approx(0.4 * data.truth[~inside].sum(), rel=0.3)


def test_labels_that_thin_out_or_are_random_have_no_edge(claims):
    data = claims()
    assert [edge_in(data.X, data.labels(e)) for e in (0.3, data.by_amount)] == [None, None]


def test_a_column_that_defines_the_class_is_no_edge(claims):
    data = claims()
    data.truth = data.X["amount"].to_numpy() > 200
    assert edge_in(data.X, data.labels(0.4)) is None


def test_a_gap_between_the_classes_is_no_edge(claims):
    data = claims()
    for seed in range(5):
        apart = np.random.default_rng(seed).normal(5 * data.truth)
        assert edge_in(data.X.drop(columns="b").assign(apart=apart), data.labels(0.4)) is None
