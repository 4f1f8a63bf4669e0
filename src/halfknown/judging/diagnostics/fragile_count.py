"""A count that hangs on one column, or on rows that are nearly copies of each other.

Whatever gives the label away makes the known positives look like all the positives there are, and
the count collapses. So where the count is low, each suspect is taken away in turn: a column is left
out, or rows that belong together are held out together. A quick model then counts again. Without an
honest column the count only gets vaguer, whereas without a leak even its lower end is far higher.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import logit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.calibration import Count, standardised
from halfknown.core.errors import Issue, arg, listing
from halfknown.core.labels import PULabels
from halfknown.count.estimate import random_pick
from halfknown.features.design import Design
from halfknown.features.predictor import ColumnFeatures, blanked
from halfknown.features.schema import Features
from halfknown.learners.cross_fitting import draw_folds, out_of_fold

MIN_KNOWN, MAX_KNOWN, MAX_UNLABELED, MAX_LEFT_OUT = 20, 1500, 3500, 4
_LOW_COUNT = 2.5  # hidden positives for each known one. A higher count has not collapsed
_TIMES = 2  # by which the count must rise
_MATTERS = 0.25  # hidden positives for each known one, which it must reach
_MIN_GAIN = 0.5  # nats for each known positive. A column that says less cannot halve the count
_MIN_TOGETHER = 0.25  # of the known positives
_BINS, _FOLDS, _TREES, _NEIGHBOURS = 10, 4, 20, 12


class _Suspect(NamedTuple):
    columns: list[ColumnFeatures]
    groups: Ints | None = None  # to hold out together. None to leave the columns out


def fragile_count(
    features: Features, columns: list[ColumnFeatures], labels: PULabels, count: Count
) -> Iterator[Issue]:
    n_known, n_unlabeled = labels.total(labels.known), labels.total(labels.unlabeled)
    collapsed = (share := count.unlabeled_prior) * n_unlabeled < _LOW_COUNT * n_known
    if not (collapsed and count.has_signal) or labels.known.sum() < MIN_KNOWN:
        return
    rows, sample = labels.thinned(MAX_KNOWN, MAX_UNLABELED, np.random.default_rng(0))
    trial = _Trial(features[rows], sample)
    for suspect in (*trial.groupings(columns), *trial.strong_columns(columns)):
        other = trial.count(suspect)
        low = other.interval[0] if other.has_signal else 0
        clear = low > max(_TIMES * share, count.interval[1], _MATTERS * n_known / n_unlabeled)
        # The quick model may count higher just for being cruder, so it is asked both ways.
        if clear and min(low, other.unlabeled_prior / (_TIMES + 0.5)) > trial.usual:
            counts = (round(n_unlabeled * each) for each in (share, other.unlabeled_prior))
            yield _issue(suspect, *counts)
            return


def _issue(suspect: _Suspect, count: int, other: int) -> Issue:
    change = f"a quick fit counts about {other:,} hidden positives, and not {count:,}"
    names = [column.name for column in suspect.columns]
    if not names:
        return Issue(
            "rows_not_independent",
            "Many rows are nearly copies of another with the same label, and give that label "
            f"away. If they are held out together, {change}. Name a column that such rows share "
            f"with {arg('group')}, or keep one row of each.",
        )
    if suspect.groups is not None:
        [name] = names
        return Issue(
            "rows_not_independent",
            f"Rows with the same {name!r} share their label, and so give it away to each other. If "
            f"they are held out together, {change}. Give {arg('group', name)}, or whichever column "
            "says which rows belong together.",
            name,
        )
    return Issue(
        "label_leak",
        f"The count hangs on {listing(names)}, without which {change}. If such a column was filled "
        f"in after the check, or numbers the rows, leave it out ({arg('ignore')}). If it decided "
        f"which rows were checked, name it with {arg('biased_by')}. If it truly marks the "
        "positives, the count stands.",
        *names,
    )


@dataclass(frozen=True)
class _Trial:
    features: Features
    labels: PULabels

    @cached_property
    def usual(self) -> float:
        return self.count(_Suspect([], self.labels.groups)).unlabeled_prior

    def count(self, suspect: _Suspect) -> Count:
        features, labels = self.features, self.labels
        if suspect.groups is not None:
            labels = replace(labels, groups=suspect.groups)
        else:
            gone = {j for column in suspect.columns for j in column.blocks}
            blocks = (block for j, block in enumerate(features.blocks) if j not in gone)
            features = replace(
                blanked(features, suspect.columns), blocks=tuple(blocks), vocabularies={}
            )
        scores = standardised(_quick_scores(features, labels), labels)
        return random_pick(scores, labels, stacked=False).count()

    def strong_columns(self, columns: list[ColumnFeatures]) -> list[_Suspect]:
        """The one that by itself says most about the label. Then more, as leaks come in sets."""
        gains = [_gain(self._binned(column), self.labels.known) for column in columns]
        order = np.argsort(gains)[::-1][: min(MAX_LEFT_OUT, len(columns) - 1)]
        best = [columns[j] for j in order if gains[j] >= max(_MIN_GAIN, max(gains) / 2)]
        alone = [_Suspect([column]) for column in best[:2]]
        return alone + [_Suspect(best[:n]) for n in range(2, len(best) + 1)]

    def _binned(self, column: ColumnFeatures) -> Ints:
        known = self.labels.known
        if column.blocks:  # by whether a row has any term, and the one that is most telling
            has = self.features.blocks[column.blocks[0]] != 0
            k, u = (np.ravel(has[rows].mean(axis=0)) for rows in (known, ~known))
            telling = np.argsort(k * np.log((k + 0.01) / (u + 0.01)))[-1:]
            return np.sign(has.sum(axis=1)) + has[:, telling].sum(axis=1)
        values = self._values(column)
        if column.codes or np.isnan(values[known]).all():
            return np.unique(values, return_inverse=True)[1]
        cuts = np.unique(np.nanquantile(values[known], np.linspace(0, 1, _BINS + 1)))
        bins = cuts.searchsorted(values) + cuts.searchsorted(values, "right")
        return np.where(np.isnan(values), 2 * len(cuts) + 1, bins)

    def _values(self, column: ColumnFeatures) -> Floats:
        if column.codes:  # values that were seen only once share a code, and count as blank
            codes = self.features.codes[:, column.codes[0]]
            return np.where(codes < len(column.words), codes, np.nan)
        return self.features.numbers[:, column.numbers[0]]

    def groupings(self, columns: list[ColumnFeatures]) -> Iterator[_Suspect]:
        """By the column whose repeated values most often share a label, and then by closeness."""
        known, plain = self.labels.known, [c for c in columns if c.codes or c.numbers]
        groups = [
            np.unique(self._values(c), return_inverse=True, equal_nan=False)[1] for c in plain
        ]
        shares = [_together(each, known, self.labels.groups) for each in groups]
        if max(shares, default=0) >= _MIN_TOGETHER:
            best = int(np.argmax(shares))
            yield _Suspect([plain[best]], groups[best])
        if (close := self._close_rows()) is not None:
            yield _Suspect([], close)

    def _close_rows(self) -> Ints | None:
        """Rows are linked if they are far closer to each other than to their other neighbours."""
        X, known = Design.fit(self.features).transform(self.features), self.labels.known
        index = NearestNeighbors(n_neighbors=_NEIGHBOURS, algorithm="brute").fit(X)

        def links(rows: Ints) -> tuple[Ints, Ints]:
            distances, others = index.kneighbors(X[rows])
            close = (distances < 0.6 * distances[:, -1:]) & (others != rows[:, None])
            return rows[close.nonzero()[0]], others[close]

        one, other = links(tried := np.flatnonzero(known)[:200])
        apart = self.labels.groups[one] != self.labels.groups[other]
        if len(np.setdiff1d(one[apart], one[~known[other]])) < _MIN_TOGETHER * len(tried):
            return None
        ends = links(np.arange(len(known)))
        graph = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(len(known),) * 2)
        return connected_components(graph, directed=False)[1]


def _gain(bins: Ints, known: Mask) -> float:
    """How unlike the other rows the known ones fall into these bins (the KL divergence)."""
    k, u = (np.bincount(bins[rows], minlength=bins.max() + 1) for rows in (known, ~known))
    of_others = (u + 0.5) / u.sum()
    return float(
        k @ np.log((k - 1 + k.sum() * of_others / 10).clip(1e-9) / k.sum() / of_others) / k.sum()
    )


def _together(groups: Ints, known: Mask, held_together: Ints) -> float:
    """The share of the known rows in small groups that are all known, and are split over folds."""
    sizes, n_known = np.bincount(groups), np.bincount(groups, known)
    n_parts = np.bincount(np.unique([groups, held_together], axis=1)[0])
    alike = (n_parts > 1) & (n_known >= 0.8 * sizes) & (sizes <= known.sum() / 5)
    return float(n_known[alike].sum() / known.sum())


def _quick_scores(features: Features, labels: PULabels) -> Floats:
    """Extra trees on the dense columns, and a linear model on any sparse ones."""
    parts, known = Design.fit(features).parts(features), labels.known
    folds = draw_folds(labels, np.random.default_rng(0), _FOLDS)
    forest = ExtraTreesRegressor(_TREES, min_samples_leaf=4, max_features=0.4, random_state=0)
    models = [(forest, parts.dense), (Ridge(100, tol=1e-2), parts.thin)]

    def score(fold: int, rows: Ints) -> Floats:
        scores, others = np.zeros(len(rows)), folds != fold
        for model, X in models:
            if X.shape[1] and others.any():
                scores += model.fit(X[others], known[others]).predict(X[rows]) - known.mean()
        return scores

    return logit((out_of_fold(folds, score) + known.mean()).clip(0.003, 0.997))
