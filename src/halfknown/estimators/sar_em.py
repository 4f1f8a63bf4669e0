"""SAR-EM: expectation maximisation of a classifier and of the propensities together."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from halfknown.core.arrays import Floats, Ints, Matrix
from halfknown.core.calibration import Curve, moments
from halfknown.core.errors import InputError, arg
from halfknown.core.labels import PULabels
from halfknown.core.sampling import Labeling
from halfknown.core.settings import check_count, generator
from halfknown.core.stored import a
from halfknown.count.estimate import Correction, Evidence
from halfknown.estimators.binary import BinaryClassifier
from halfknown.features.design import Design
from halfknown.features.formats import ColumnType
from halfknown.features.schema import Features
from halfknown.labeling.propensity import BENDS, Basis, design_of, propensity_model, with_floor
from halfknown.labeling.stated_bias import named
from halfknown.learners.cross_fitting import draw_folds, out_of_fold
from halfknown.learners.linear import Linear, regress
from halfknown.learners.targets import Examples

_PENALTY = 1.0  # of both logistic regressions
_SETTLED = 1e-4  # the mean change in a row's chance, from one round to the next
_TOLERANCE = 1e-7


class SAREMClassifier(BinaryClassifier):
    """The SAR-EM method, for labels that depended on some of the columns.

    The known positives are taken to be selected at random (SAR) among positives that are alike in
    the columns `biased_by`. One logistic regression gives a row's chance f of being positive, and
    another, on those columns alone, its propensity e: its chance of a label if it is. In turn, each
    unlabeled row gets the chance f(1 - e) / (1 - fe), and both are fitted again to those chances.

    It is right only where f really is a logistic curve of the columns. `PUClassifier` takes
    `biased_by` too, and needs no such shape. All rows are the population (censoring).

    Parameters
    ----------
    biased_by : list of names or positions
        Columns of numbers, dates or categories, on which it depended whether a positive got its
        label. It must name at least one.
    labeling : {"unknown", "random"}, default="unknown"
        Whether, among positives that are alike in those columns, the known ones are a random pick.
        The estimate takes them to be. "unknown" widens its interval, and those of the metrics.
    max_iter : int, default=300
        The most rounds. It stops sooner once the chances have settled.
    pos_label : optional
        The value of `y` that marks a known positive. Not needed for 1/0, 1/-1 or True/False.
    categorical_features : list of names or positions, or a mask, optional
        Columns to read as categories whatever their type.
    column_types : dict, optional
        From a column's name or position to "number", "date", "category" or "text", in place of
        the type that its cells suggest.
    random_state : int, Generator or RandomState, optional
        Seeds the folds. Give a whole number to get the same result each time.

    Attributes
    ----------
    propensity_ : ndarray of shape (n_rows,)
        Each training row's chance of having a label if it is positive.
    hidden_proba_ : ndarray of shape (n_rows,)
        Each training row's chance of being positive given its label. The last fit of f is repeated
        in five folds for this, so that no row is scored by a fit on itself.
    hidden_positives_, hidden_positives_interval_ : float, and (low, high)
        How many unlabeled rows are expected to be positive, with a 90% interval.
    prior_, prior_interval_, prior_upper_bound_ : float, (low, high), and float
        The positives' share of all rows. SAR-EM has no interval of its own. This one is that of
        `PUClassifier` for the same scores and propensities, widened to hold SAR-EM's estimate.
    has_signal_ : bool
        Whether the known positives differ from the unlabeled rows by more than chance.
    n_iter_ : int
        The number of rounds.
    cutoff_ : Cutoff or None
        What `choose_cutoff` chose since the last fit. `predict` applies it.
    classes_ : ndarray of shape (2,)
        The two values of `y`, sorted. `predict` gives one of them.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    References
    ----------
    Bekker, Robberechts and Davis (2019), "Beyond the selected completely at random assumption for
    learning from positive and unlabeled data", ECML PKDD.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import SAREMClassifier, hide_labels
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(3000) < 0.3
    >>> X = np.column_stack([rng.normal(4 * truth), rng.normal(size=3000)])
    >>> y = hide_labels(truth, keep=0.3, bias=np.where(X[:, 1] > 0, 4, 1), random_state=0)
    >>> round(SAREMClassifier(biased_by=[1], random_state=0).fit(X, y).prior_, 1)
    0.3
    """

    prior, sampling, method = "auto", "censoring", "sar-em"
    _stored = BinaryClassifier._stored | {
        "_design": a(Design),
        "_model": a(Linear),
        "n_iter_": a(int),
    }

    def __init__(
        self,
        biased_by: Any = None,
        *,
        labeling: Labeling = "unknown",
        max_iter: int = 300,
        pos_label: Any = None,
        categorical_features: Any = None,
        column_types: Mapping[Any, ColumnType] | None = None,
        random_state: Any = None,
    ) -> None:
        self.biased_by = biased_by
        self.labeling = labeling
        self.max_iter = max_iter
        self.pos_label = pos_label
        self.categorical_features = categorical_features
        self.column_types = column_types
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, known_negative: Any = None, groups: Any = None) -> Self:
        """Train on known positives and unlabeled rows.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_columns)
            A frame may hold numbers, dates, categories, text and missing values.
        y : array-like of shape (n_rows,)
            1, True or `pos_label` for a known positive. All other rows are unlabeled.
        known_negative : mask of shape (n_rows,), optional
            Rows that were checked and are not positive.
        groups : array-like of shape (n_rows,), optional
            Rows with the same value, such as one customer's, stay in one fold.

        Returns
        -------
        self
            The fitted model.
        """
        check_count("max_iter", self.max_iter)
        features, labels = self._learn_data(X, y, known_negative, None, groups)
        columns = self._read_bias(X, features, labels, None, None).biased_by
        if not columns:
            raise InputError(
                f"SAR-EM needs the columns that labelling depended on; name them with "
                f"{arg('biased_by')}."
            )
        table, self._design = (features.numbers, features.codes), Design.fit(features)
        bases = [
            Basis.fit(c, c.cells(*table), labels.weights, BENDS[-1]) for c in map(named, columns)
        ]
        for_class, for_label = self._design.transform(features), design_of(bases, *table)
        self._model, e, chances, self.n_iter_ = sar_em(for_class, for_label, labels, self.max_iter)

        model = propensity_model(bases, e.coefficients)
        model = replace(model, intercept=model.intercept + e.intercept)
        correction = Correction(self.labeling, with_floor(model, *table, labels, "censoring"))
        correction = self._with_edge(correction, features, labels)
        folds = draw_folds(labels, generator(self.random_state))
        log_odds = _held_out_log_odds(for_class, chances, folds)
        mean, spread = moments(log_odds, labels)
        scores = (log_odds - mean) / spread
        count = Evidence(scores, labels, correction, stacked=False).count()
        share = np.average(chances, weights=labels.unlabeled).clip(1e-9, 1 - 1e-9).item()
        offsets = correction.scaled(labels, share).offsets(labels, share)
        curve = Curve.straight(float(spread)).with_mean(
            share, scores, 1.0 * labels.unlabeled, offsets
        )
        interval = min(count.interval[0], share), max(count.interval[1], share)
        count = replace(count, unlabeled_prior=share, interval=interval, curve=curve, draws=None)
        self._set_count(count, correction, labels)
        everyone = np.ones(len(labels), dtype=bool)
        self._set_hidden(curve.log_odds(scores), labels, everyone, folds=folds)
        return self

    def _scores(self, features: Features, X: Any) -> Floats:
        return self._model(self._design.transform(features))


def sar_em(
    for_class: Matrix, for_label: Floats, labels: PULabels, max_iter: int
) -> tuple[Linear, Linear, Floats, int]:
    """The log-odds of f and of e, each row's chance of being positive, and the number of rounds."""
    everyone, shown = np.ones(len(labels)), labels.known.astype(float)
    # To start with, the known positives weigh as much as all other rows.
    balanced = np.where(labels.known, 1 - shown.mean(), shown.mean()) * 2
    f = regress(for_class, _PENALTY, _targets(shown, balanced))
    chances, e, n_iter, change = np.maximum(shown, expit(f(for_class))), None, 0, 1.0
    while n_iter < max_iter and change > _SETTLED:
        e = regress(for_label, _PENALTY, _targets(shown, chances), e, _TOLERANCE)
        # The odds of f(1 - e) / (1 - fe) are those of f, times 1 - e.
        hidden = expit(f(for_class) - np.logaddexp(0, e(for_label)))
        before, chances = chances, np.where(labels.unlabeled, hidden, shown)
        f = regress(for_class, _PENALTY, _targets(chances, everyone), f, _TOLERANCE)
        n_iter, change = n_iter + 1, np.abs(chances - before).mean()
    assert e is not None
    return f, e, chances, n_iter


def _held_out_log_odds(X: Matrix, chances: Floats, folds: Ints) -> Floats:
    def score(fold: int, rows: Ints) -> Floats:
        others = _targets(chances, (folds != fold) + 1e-12)
        return regress(X, _PENALTY, others, None, _TOLERANCE)(X[rows])

    return out_of_fold(folds, score)


def _targets(targets: Floats, weights: Floats) -> Examples:
    return Examples(np.arange(len(targets)), targets, weights, targets == 1)
