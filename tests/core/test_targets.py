import numpy as np
import pandas as pd
import polars as pl
import pytest

from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.core.targets import read_binary, read_classes


@pytest.mark.parametrize(
    "y",
    [
        [1, 0, 0, 1],
        [1, -1, -1, 1],
        [True, False, False, True],
        [1.0, np.nan, 0.0, 1.0],
        [1, None, None, 1],
        pd.Series([1, pd.NA, 0, 1], dtype="Int64"),
        pd.Series([True, pd.NA, False, True], dtype="boolean"),
        pl.Series([1, None, 0, 1]),
    ],
)
def test_usual_pairs_need_no_pos_label(y):
    labels = read_binary(y)
    assert labels.known.tolist() == [True, False, False, True]
    assert len(labels.classes) == 2
    assert labels.classes[labels.positive] == 1


def test_other_pairs_take_the_greater_and_warn():
    with pytest.warns(HalfknownWarning, match="'unknown' was taken.*pos_label"):
        assert read_binary(["fraud", "unknown"]).known.tolist() == [False, True]


def test_pos_label_names_the_positive():
    labels = read_binary(["fraud", "unknown", None], pos_label="fraud")
    assert labels.known.tolist() == [True, False, False]
    assert labels.positive == 0


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 0, 0], "no known positive"),
        ([None, None], "no known positive"),
        ([1, 1], "Every row"),
        ([0, 1, 2], "Only binary"),
        ([0.5, 1.0], "continuous"),
        ([1, "a"], "mixes"),
    ],
)
def test_unusable_binary_labels(y, message):
    with pytest.raises(InputError, match=message):
        read_binary(y)


@pytest.mark.parametrize(
    "y",
    [[7, -1, 3, 7], [7, np.nan, 3, 7], ["b", None, "a", "b"], np.array(["b", "-1", "a", "b"])],
)
def test_classes_are_numbered_in_sorted_order(y):
    assert read_classes(y).codes.tolist() == [1, -1, 0, 1]


def test_one_class_points_to_find():
    with pytest.raises(InputError, match="halfknown find"):
        read_classes(["a", None, "a"])


def test_classes_spelled_alike_are_reported():
    with pytest.warns(HalfknownWarning, match="'Cat', 'cat ' differ only"):
        read_classes(["Cat", "cat ", "dog"])
