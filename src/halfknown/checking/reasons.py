"""The words and cells of a row that are much commoner among the positives than in all rows.

Unlike `explain`, it asks no model, and so takes about a millisecond a row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from halfknown.checking.checks import Check, labels_with
from halfknown.checking.pool import Pool
from halfknown.core.arrays import Floats, Ints
from halfknown.features.predictor import ColumnFeatures, features_by_column
from halfknown.features.schema import Features
from halfknown.features.words import JoinedWords

MAX_ROWS = 3000  # of each set
MAX_WORDS, MAX_COLUMNS = 8, 3
MIN_LIFT = 1.8  # times as common
_NEAR = 0.1  # a number is like those within this share of all rows, on either side


class Reasons(NamedTuple):
    words: list[str]
    columns: dict[str, float]  # with how many times as common such a cell is among the positives


@dataclass(frozen=True)
class Contrast:
    features: Features
    columns: list[ColumnFeatures]
    words: list[str]  # of all text columns in turn
    joined: JoinedWords
    positives: Features
    everyone: Features
    word_shares: Floats  # (2, n_words): of the positives and of all rows, how many have each

    @classmethod
    def given(cls, checks: Sequence[Check], pool: Pool) -> Self:
        features, labels = pool.features, labels_with(checks, pool.labels)
        rng, shares = pool.rng(checks), labels.weights / labels.weights.sum()
        sets = (
            features[rng.permutation(np.flatnonzero(labels.known))[:MAX_ROWS]],
            features[rng.choice(len(labels), MAX_ROWS, p=shares)],
        )
        words = [word for each in features.vocabularies.values() for word in each]
        joined = JoinedWords.fit(features.vocabularies)
        have: Any = [joined.counts(s.blocks).sign().mean(axis=0) if words else [] for s in sets]
        return cls(features, features_by_column(pool.schema), words, joined, *sets, np.array(have))

    def reasons(self, row: int) -> Reasons:
        own = self.features[np.array([row])]
        shares = {c.name: self._shares(c, own) for c in self.columns if c.numbers or c.codes}
        names, both = list(shares), np.reshape(list(shares.values()), (-1, 2)).T
        best, lifts = self._strongest(both, MAX_COLUMNS)
        return Reasons(self._words(own), {names[j]: float(lifts[j]) for j in best})

    def _words(self, own: Features) -> list[str]:
        if not self.words:
            return []
        places = self.joined.counts(own.blocks).indices
        best, _ = self._strongest(self.word_shares[:, places], MAX_WORDS)
        return [self.words[np.argmax(self.joined.places == place)] for place in places[best]]

    def _shares(self, column: ColumnFeatures, own: Features) -> list[float]:
        """Of the positives and of all rows, how many have a cell like this one."""
        sets = own, self.positives, self.everyone
        if column.codes:
            [code], *coded = (each.codes[:, column.codes[0]] for each in sets)
            if code >= len(column.words):
                return [0.0, 0.0]
            return [float(np.mean(codes == code)) for codes in coded]
        [value], *others = (each.numbers[:, column.numbers[0]] for each in sets)
        usual = np.sort(others[1][~np.isnan(others[1])])
        if np.isnan(value) or not len(usual):
            return [float(np.isnan(values).mean()) for values in others]
        place = (usual.searchsorted(value) + usual.searchsorted(value, "right")) / 2
        ends = (place + np.array([-_NEAR, _NEAR]) * len(usual)).astype(int).clip(0, len(usual) - 1)
        low, high = min(usual[ends[0]], value), max(usual[ends[1]], value)
        return [float(np.mean((low <= values) & (values <= high))) for values in others]

    def _strongest(self, shares: Floats, most: int) -> tuple[Ints, Floats]:
        """One positive is left out of each share, as it may be the row itself, or mere chance."""
        n, (of_positives, of_all) = len(self.positives), shares
        of_positives = (of_positives * n - (n > 2)).clip(0) / n
        lifts = of_positives / (of_all + 1 / MAX_ROWS)
        order = np.argsort(-of_positives * np.log(lifts + 1e-9), kind="stable")
        return order[lifts[order] >= MIN_LIFT][:most], lifts
