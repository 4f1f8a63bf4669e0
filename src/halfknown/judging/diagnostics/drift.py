"""New data that is no longer like the training data.

References
----------
Massart (1990), "The tight constant in the Dvoretzky-Kiefer-Wolfowitz inequality", Annals of
Probability 18.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import logit

from halfknown.core.arrays import Floats
from halfknown.core.errors import Issue, listing
from halfknown.features.predictor import ColumnFeatures
from halfknown.features.profile import MAX_ROWS, TrainingProfile
from halfknown.features.schema import Features

_MATTERS = 0.12  # a share of the rows
_CHANCE = 0.01
_ODDS = 1.6
_ADVICE = "so the probabilities may be off; fit again on recent data, or check a sample."


def column_changes(
    profile: TrainingProfile, columns: list[ColumnFeatures], features: Features
) -> tuple[dict[str, float], float]:
    """Each column's largest change in a share, as by Kolmogorov and Smirnov, largest first.

    Also the change beyond which a column counts as drifted, which is larger for few rows.
    """
    sample = features[np.arange(0, len(features), len(features) // MAX_ROWS + 1)]
    numbers, codes, *blocks = (
        np.abs(now - then).max(axis=1, initial=0)
        for now, then in zip(profile.shares_in(sample), profile.shares, strict=True)
    )
    n_tests = sum(len(shares) for shares in profile.shares)
    # The bound of Dvoretzky, Kiefer and Wolfowitz.
    noise = np.sqrt(np.log(2 * n_tests / _CHANCE) / 2 * (1 / len(sample) + 1 / profile.n_rows))
    changes = {
        column.name: float(
            max(
                [
                    *numbers[column.numbers],
                    *codes[column.codes],
                    *(blocks[j][0] for j in column.blocks),
                ]
            )
        )
        for column in columns
        if column.kind != "category" or column.words
    }
    return dict(sorted(changes.items(), key=lambda item: -item[1])), float(_MATTERS + noise)


def drifted_columns(
    profile: TrainingProfile, columns: list[ColumnFeatures], features: Features
) -> Iterator[Issue]:
    others = [column for column in columns if column.kind != "date"]  # which are meant to be later
    changes, limit = column_changes(profile, others, features)
    moved = [name for name, change in changes.items() if change > limit]
    if moved:
        yield Issue(
            "column_drift",
            f"The new data has drifted from the training data in {listing(moved, 5)}, where "
            f"{changes[moved[0]]:.0%} of the rows or more have shifted, {_ADVICE}",
            *moved,
        )


def drifted_share(proba: Floats, mean: float, variance: float, n_rows: float) -> Iterator[Issue]:
    """Of the new rows' probabilities, against the moments of the training population's."""
    now, then = np.clip([proba.mean(), mean], 1e-9, 1 - 1e-9)
    noise = np.sqrt(max(proba.var(), variance) * (1 / len(proba) + 1 / n_rows))
    if abs(logit(now) - logit(then)) > np.log(_ODDS) and abs(now - then) > 5 * noise:
        yield Issue(
            "score_drift",
            f"The new data has drifted: its mean probability is {now:.2g}, against {then:.2g} in "
            "training. The model assumes that positives are as common as they were then, "
            f"{_ADVICE}",
        )
