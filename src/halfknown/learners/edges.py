"""Hard edges: values of one column beyond which there are no labels, though there should be.

Either nothing is positive there, or nobody looked. The data cannot tell which, so an edge leaves
the estimate as it is and widens its interval. Four tests keep ordinary columns out:

- The labels stop abruptly, where those of a column that bears on the class thin out.
- The edge cuts through the rows, and does not lie in a gap between two clusters of them.
- The other columns tell something of the labels within, or this one simply defines the class.
- By those other columns, the rows beyond look much like the rows within.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from halfknown.core.arrays import Floats, Mask
from halfknown.core.calibration import ScoreHistogram, shift_to_mean
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Edge
from halfknown.count.signal import MIN_SIGNAL, signal
from halfknown.features.design import Design
from halfknown.features.predictor import ColumnFeatures, blanked
from halfknown.features.schema import Features
from halfknown.learners.cross_fitting import draw_folds, out_of_fold
from halfknown.learners.linear import fit_linear
from halfknown.learners.targets import Targets, one_output

MIN_KNOWN = 30
MIN_MISSING = 20  # labels that the rows beyond should have had
MIN_MISSING_SHARE = 0.15  # of the known positives
_STRAYS = 0.02  # of the known positives may lie beyond
_ABRUPT = 0.5  # the label rate just within an edge, against that of the middle half of the labels
_GAP = 2.0
_ALIKE = 0.3  # the label rate that the other columns give the rows beyond, against that within
_FOLDS = 3
MAX_TRIED = 3  # columns
MAX_LABELED, MAX_UNLABELED = 5000, 10_000


class _Candidate(NamedTuple):
    column: ColumnFeatures
    beyond: Mask
    where: str


def find_edge(features: Features, columns: list[ColumnFeatures], labels: PULabels) -> Edge | None:
    """The edge that hides the most labels, if there is one."""
    if labels.effective(labels.known) < MIN_KNOWN:
        return None
    rng = np.random.default_rng(0)
    rows, labels = labels.thinned(MAX_LABELED, MAX_UNLABELED, rng)
    features = features[rows]
    candidates = [c for column in columns for c in _candidates(features, column, labels)]
    share = max(MIN_MISSING / labels.effective(labels.known), MIN_MISSING_SHARE)
    least = share * labels.total(labels.known)
    rate = labels.total(labels.known) / labels.weights.sum()
    sizes = [labels.total(c.beyond & labels.unlabeled) for c in candidates]
    edges = []
    for j in np.argsort(sizes)[::-1][:MAX_TRIED]:
        column, beyond, where = candidates[j]
        if sizes[j] * rate / (1 - sizes[j] / labels.weights.sum()) < least:
            break
        expected, within = _label_rates(blanked(features, [column]), beyond, labels, rng)
        n_known = labels.total(beyond & labels.known)
        if expected >= _ALIKE * within and expected * sizes[j] >= max(least, 10 * n_known):
            counts = round(sizes[j]), round(n_known), float(expected * sizes[j])
            edges.append(Edge(column.name, where, *counts))
    return max(edges, key=lambda edge: edge.n_expected, default=None)


def _candidates(
    features: Features, column: ColumnFeatures, labels: PULabels
) -> Iterator[_Candidate]:
    if column.kind == "category" and column.words:
        codes = features.codes[:, column.codes[0]]
        rows, known = (np.bincount(codes, labels.weights * of) for of in (1, labels.known))
        # Among many small categories, some lack a label by chance.
        due = rows * known.sum() / rows.sum()
        bare = np.flatnonzero(
            (due >= MIN_MISSING / 4 * labels.weights[labels.known].mean())
            & (known <= _STRAYS * due)
        )
        bare = bare[bare < len(column.words)]
        if len(bare):
            where = repr(column.words[bare[0]]) if column.words[bare[0]] else "blank"
            if len(bare) > 1:
                where += f" or {len(bare) - 1} other {'value' if len(bare) == 2 else 'values'}"
            yield _Candidate(column, np.isin(codes, bare), f"is {where}")
    elif column.kind in ("number", "date"):
        values = np.ascontiguousarray(features.numbers[:, column.numbers[0]])
        words = ("before", "after") if column.kind == "date" else ("below", "above")
        for sign, word in zip((1, -1), words, strict=True):
            edge = _lower_edge(sign * values, labels)
            if edge is not None:
                shown = column.shown(sign * edge, 6)
                yield _Candidate(column, sign * values < edge, f"is {word} {shown}")


def _lower_edge(values: Floats, labels: PULabels) -> float | None:
    known = np.sort(values[labels.known & ~np.isnan(values)])
    n, strays = len(known), int(_STRAYS * len(known))
    if n < MIN_KNOWN or (values < known[strays]).sum() < MIN_MISSING:
        return None
    others = np.sort(values[labels.unlabeled])

    def rate(low: float, high: float) -> float:
        k, u = (x.searchsorted(high, "right") - x.searchsorted(low) for x in (known, others))
        return k / (u + 1)

    # The edge is at the longest run of rows without a label, among the first few labels.
    first = int(np.diff(others.searchsorted(known[: strays + 1]), prepend=0).argmax())
    inner = rate(known[first], known[first + max(n // 10, 10)])
    abrupt = inner >= _ABRUPT * rate(*known[[n // 4, -n // 4]])
    return float(known[first]) if abrupt and not _in_gap(values, known[first]) else None


def _in_gap(values: Floats, edge: float) -> bool:
    """Whether the rows lie much further apart at the edge than in the middle of either side."""
    values = np.sort(values[~np.isnan(values)])
    at = values.searchsorted(edge)
    sides = np.split(values, [at])
    reach = min(map(len, sides)) // 20
    if not reach:
        return False
    usual = max(2 * np.ptp(np.quantile(side, [0.25, 0.75])) / len(side) for side in sides)
    step = np.diff(np.unique(values)).min()  # whole numbers cannot lie closer
    return bool((values[at + reach - 1] - values[at - reach] - step) / (2 * reach) > _GAP * usual)


def _label_rates(
    features: Features, beyond: Mask, labels: PULabels, rng: np.random.Generator
) -> tuple[float, float]:
    """The share of labels that the rows beyond would have by their features, and that within.

    The first is zero if the features say nothing of the labels.
    """
    within, weights = ~beyond, labels.weights
    rate = np.average(labels.known, weights=weights * within)
    if rate == 1:
        return 0.0, rate
    X = Design.fit(features).transform(features)
    folds = draw_folds(labels, rng, _FOLDS)
    targets = [Targets(one_output(labels), within & (folds != fold)) for fold in range(_FOLDS)]
    models = fit_linear(X, targets, rng, penalty=5)
    scores = out_of_fold(folds, lambda fold, rows: models[fold](X[rows]))
    inside = np.flatnonzero(within)
    if signal(ScoreHistogram.from_scores(scores[inside], labels[inside])) < MIN_SIGNAL:
        return 0.0, rate
    shift = shift_to_mean(scores, weights * within, rate)
    return np.average(expit(scores + shift), weights=weights * beyond), rate
