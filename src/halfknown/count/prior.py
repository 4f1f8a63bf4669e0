"""The prior over curves, learnt from many real tables with true labels (empirical Bayes).

The labels cannot tell a pure top from an impure one, or a random pick from a tilted one. Real
tables can tell what is usual. The logarithm of a curve's prior is that of a standard normal, plus a
weighted sum of the curve's *traits*. The weights stand in prior.csv, with a column for each of the
`Assumptions`, and `python -m benchmarks.count learn` writes that file.
"""

import csv
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.sampling import Labeling, Sampling
from halfknown.count import terms
from halfknown.count.curves import MIN_VARIANCE, Curves

# These have no meaning where the positives were collected separately.
OF_FREQUENCY = "log frequency", "log missed", "hidden per known squared", "purity by labels"
# These take each class's scores to be roughly normal, as those of a stack of learners are.
OF_SHAPE = "gap", "relative gap", "overlap", "spread ratio", "spread ratio squared"
OF_TILT = "tilt", "has tilt", "tilt by level"


class Assumptions(NamedTuple):
    labeling: Labeling
    sampling: Sampling
    stacked: bool = True  # False for one model's scores, which may have any shape

    @property
    def column(self) -> str:
        return f"{self.labeling} {self.sampling} {'stack' if self.stacked else 'other'}"


@cache
def learnt_weights(assumptions: Assumptions) -> dict[str, float]:
    rows = csv.DictReader((files(__package__) / "prior.csv").read_text("utf-8").splitlines())
    cells = {row["trait"]: row[assumptions.column] for row in rows}
    return {trait: float(cell) for trait, cell in cells.items() if cell}


def log_prior(curves: Curves, weights: Mapping[str, float]) -> Floats:
    """With the labels' term, whose weight is learnt too, as the scores were fitted to them."""
    values = traits(curves)
    usual = -np.sum(curves.parameters**2, axis=1) / 2
    return usual + sum(weight * values[trait] for trait, weight in weights.items())


def traits(curves: Curves) -> dict[str, Floats]:
    """Each has one value for each curve."""
    bins, histogram = curves.bins, curves.bins.histogram
    hidden_per_known = curves.hidden / bins.n_known
    share = curves.summed(histogram.unlabeled).clip(1e-12, 1 - 1e-6)
    purity = curves.summed(histogram.known).clip(max=0.999)
    slopes = dict(zip(["slope", "bend 1", "bend 2", "bend 3"], curves.slopes.T, strict=True))
    return {
        "labels": terms.labels(curves),
        **frequency_traits(hidden_per_known),
        "log share": np.log(share),
        "log rest": np.log1p(-share),
        "level": curves.level,
        "level squared": curves.level**2,
        "log impurity": np.log1p(-purity),
        "purity by labels": purity * np.log(histogram.n_known / 50),
        **slopes,
        **{f"{name} squared": values**2 for name, values in slopes.items()},
        "log ceiling": -curves.impurity,
        "has ceiling": np.sign(curves.impurity),
        **_shape_traits(curves, share),
        "tilt": curves.tilt,
        "has tilt": np.sign(curves.tilt),
        "tilt by level": curves.tilt * curves.level,
    }


def frequency_traits(hidden_per_known: Floats) -> dict[str, Floats]:
    """Of the label frequency, which is the share of all positives that are known."""
    return {
        "log frequency": -np.log1p(hidden_per_known),
        "log missed": -np.log1p(1 / hidden_per_known),
        "hidden per known squared": np.log(hidden_per_known) ** 2,
    }


def _shape_traits(curves: Curves, share: Floats) -> dict[str, Floats]:
    """How well each curve splits the unlabeled rows' scores into two normal distributions.

    The *gap* is what that gains over one normal: the evidence lower bound, for one row, of the
    mixture with r as its responsibilities. It shows hidden positives that stand apart as a bump,
    however few of those were labelled.
    """
    histogram = curves.bins.histogram
    r = curves.chances.clip(1e-7, 1 - 1e-6)
    entropy = -(r * np.log(r) + (1 - r) * np.log1p(-r)) @ histogram.unlabeled
    most_entropy = -share * np.log(share) - (1 - share) * np.log1p(-share)

    def variance(sums: Floats) -> Floats:
        total, first, second = sums.T
        return (second / total - (first / total) ** 2).clip(0) + MIN_VARIANCE

    powers = histogram.unlabeled[:, None] * histogram.scores[:, None] ** np.arange(3)
    of_all, of_positives = powers.sum(axis=0), r @ powers
    whole, positive, negative = (
        np.log(variance(of_all)),
        *(np.log(variance(sums)) for sums in (of_positives, of_all - of_positives)),
    )
    gap = entropy - most_entropy + (whole - share * positive - (1 - share) * negative) / 2
    return {
        "gap": gap,
        "relative gap": (gap / (most_entropy + 0.01)).clip(-3, 3),
        "overlap": entropy / (most_entropy + 0.003),
        "spread ratio": positive - negative,
        "spread ratio squared": (positive - negative) ** 2,
    }
