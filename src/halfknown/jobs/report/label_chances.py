"""How the chance of a label varies with each named column, as the report shows it."""

from dataclasses import dataclass

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.mechanism import NamedColumn
from halfknown.features.predictor import ColumnFeatures, FeatureTable
from halfknown.judging.estimate import written

_BINS, MAX_CATEGORIES = 12, 12
_TICKS = np.array([0.1, 0.5, 0.9])


@dataclass(frozen=True)
class LabelChances:
    """The mean propensity of the positives in each range, or each category, of one column."""

    column: str
    chances: Floats
    # For numbers and dates: the share of the positives below the middle of each range.
    places: Floats | None
    names: dict[float, str]  # of some such places, or of the categories by their index
    n_left_out: int = 0  # the rarer categories


def label_chances(
    columns: list[NamedColumn], table: FeatureTable, propensity: Floats, positives: Floats
) -> list[LabelChances]:
    """`positives` says for how many positives each row stands."""
    shown, features = {column.name: column for column in table.columns}, table.features
    return [
        _along(
            shown[c.name], c.cells(features.numbers, features.codes), propensity, positives + 1e-12
        )
        for c in columns
    ]


def _along(
    column: ColumnFeatures, cells: Floats, propensity: Floats, weights: Floats
) -> LabelChances:
    filled = ~np.isnan(cells)
    cells, propensity, weights = cells[filled], propensity[filled], weights[filled]
    values, groups = np.unique(cells, return_inverse=True)
    mass = np.bincount(groups, weights)
    if column.kind == "category":
        common = np.argsort(-mass, kind="stable")[:MAX_CATEGORIES]
        words = [word or "blank" for word in column.words] + ["any rare value"]
        chances = np.bincount(groups, weights * propensity)[common] / mass[common]
        names = {float(j): words[int(code)] for j, code in enumerate(values[common])}
        return LabelChances(column.name, chances, None, names, len(values) - len(common))
    ranks = (mass.cumsum() - mass / 2) / mass.sum()
    bins = np.unique((ranks * _BINS).astype(int), return_inverse=True)[1][groups]
    chances, places = (
        np.bincount(bins, weights * each) / np.bincount(bins, weights)
        for each in (propensity, ranks[groups])
    )
    ticks = np.searchsorted(mass.cumsum() / mass.sum(), _TICKS)
    names = dict(zip(ranks[ticks].tolist(), _tick_names(column, values[ticks]), strict=True))
    return LabelChances(column.name, chances, places, names)


def _tick_names(column: ColumnFeatures, values: Floats) -> list[str]:
    """With the fewest digits that tell them apart."""
    show = column.shown if column.kind == "date" else written
    for digits in range(4, 16):
        names = [show(value, digits) for value in values]
        if len(set(names)) == len(set(values)):
            break
    return names
