import numpy as np
import pytest
from sklearn.datasets import make_blobs

from halfknown import MulticlassPUClassifier, hide_labels
from halfknown.problem.errors import HalfknownWarning

X, CODES = make_blobs(600, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
TRUTH = np.array(["cat", "dog", "hare"])[CODES]
Y = hide_labels(TRUTH, 10, per_class=True, random_state=0)


def fit(X, y, **settings):
    quick = {"hidden_layer_sizes": (32,), "max_epochs": 40, "learning_rate": 0.01}
    return MulticlassPUClassifier(random_state=0, **quick, **settings).fit(X, y)


@pytest.mark.parametrize("method", ["upu", "nnpu", "aapu", "supervised"])
def test_each_method_separates_blobs(method):
    assert np.mean(fit(X, Y, method=method).predict(X) == TRUTH) > 0.95


def test_priors_follow_the_order_of_classes():
    model = fit(X, Y, priors={"hare": 0.5, "cat": 0.2, "dog": 0.3})
    assert model.priors_.tolist() == [0.2, 0.3, 0.5]


def test_one_label_a_class_is_enough():
    y = hide_labels(TRUTH, 1, per_class=True, random_state=0)
    assert np.mean(fit(X, y).predict(X) == TRUTH) > 0.85


def test_fully_labelled_data_warns():
    with pytest.warns(HalfknownWarning, match="No row is unlabeled"):
        fit(X, TRUTH)
