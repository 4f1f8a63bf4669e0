"""Several tags a row, where a tag that is not written may still apply."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.utils import Tags

from halfknown.core import threads
from halfknown.core.arrays import Floats, Mask
from halfknown.core.errors import InputError, check_choice, warn_of
from halfknown.core.labels import check_lengths, read_groups, read_weights
from halfknown.core.sampling import Labeling
from halfknown.core.settings import generator
from halfknown.core.stored import a, among, any_floats, anything, by_name, floats, ints, many
from halfknown.core.subsample import Subsample, equally_weighted
from halfknown.core.tags import TagLabels, tag_sets
from halfknown.core.targets import rows_equal_to, split_missing
from halfknown.count.tags import calibrate_tags
from halfknown.estimators.base import REPORT, Classifier
from halfknown.estimators.propensities import find_tag_corrections
from halfknown.estimators.tag_targets import WrittenTags, aligned, given_shares
from halfknown.features.design import Design
from halfknown.features.duplicates import MAX_COPIES, group_duplicates
from halfknown.features.formats import ColumnType
from halfknown.features.profile import TrainingProfile
from halfknown.features.schema import Features
from halfknown.judging.diagnostics.weak_tags import count_is_rough, every_row_tagged, weak_tags
from halfknown.labeling.stated_bias import StatedBias
from halfknown.learners.tag_model import TagModel
from halfknown.learners.tags import TAG_LEARNERS, cross_fit_tags, prepare_tags
from halfknown.risk.pu import risk_named

_LOSSES = {"nnpu": "logistic", "upu": "double-hinge"}
METHODS = ("auto", *_LOSSES)


class MultilabelPUClassifier(Classifier):
    """Learn several tags at once, where a tag that is not written may still apply.

    Each tag is a PU problem of its own: the rows on which it is written are its known positives,
    and all others are unlabeled. The tags share their features, folds, forests and network, so this
    is several times as quick as a `PUClassifier` for each, and a rare tag learns from the others.

    If some rows got more attention than others, say so with `biased_by`.

    A tag that is written on fewer than five rows is named in a warning and left out. It keeps its
    column in every output. Its prior is NaN, and its probability is the share of the rows on which
    it is written.

    Parameters
    ----------
    priors : "auto", dict or sequence, default="auto"
        Each tag's share of all rows, known ones included. A dict may name only some of the tags.
        The rest are estimated.
    method : {"auto", "nnpu", "upu"}, default="auto"
        "auto" stacks forests, splines, a network and a neighbour graph. The others use the network
        alone, with a shared hidden layer and a PU risk for each tag. "upu" is equation 8 of Sansone
        (2017), and "nnpu" keeps each tag's estimated risk on negatives from falling below zero.
    labeling : {"unknown", "random"}, default="unknown"
        "unknown" allows that a tag was likelier to be written where it is obvious. "random" says
        that each was written on a random pick of the rows that have it (SCAR), but for `biased_by`.
    biased_by : list of names or positions, optional
        Columns on which it depended whether a tag got written, such as a curator or a year.
    categorical_features : list of names or positions, or a mask, optional
        Columns to read as categories whatever their type.
    column_types : dict, optional
        From a column's name or position to "number", "date", "category" or "text", in place of
        the type that its cells suggest. It also keeps a column that looks like a row number.
    n_jobs : int, optional
        Threads for fitting and scoring: one by default, and -1 for every core. The result is the
        same for any number.
    random_state : int, Generator or RandomState, optional
        Seeds the random draws. Give a whole number to get the same result each time.

    Attributes
    ----------
    hidden_proba_ : ndarray of shape (n_rows, n_tags)
        Each training row's chance of having each tag, given its features and its other tags, from
        models that did not train on it: 1 where the tag is written, and 0 where it is ruled out.
    priors_ : ndarray of shape (n_tags,)
        Each tag's share of all rows.
    prior_intervals_ : ndarray of shape (n_tags, 2)
        A 90% interval for each.
    tags_ : list of dict
        For each tag that was learnt: its `name`, its held-out `auc` for known rows against the
        rest, whether that is beyond chance (`has_signal`), and whether its `count_is_rough`.
    learners_ : list of dict
        Each learner's `name`, and its mean `weight` and held-out `auc` over the tags.
    classes_ : ndarray of shape (n_tags,)
        The names of the columns of `Y` if it is a frame, and else their positions.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    References
    ----------
    Sansone (2017), "Learning neural networks with few labels", course notes.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import MultilabelPUClassifier
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(2000, 4))
    >>> truth = np.column_stack([X[:, 0] > 0.85, X[:, 0] + X[:, 1] > 0, X[:, 2] > 1.3])
    >>> Y = truth & (rng.random(truth.shape) < 0.4)
    >>> model = MultilabelPUClassifier(random_state=0).fit(X, Y)
    >>> model.priors_.round(1)
    array([0.2, 0.5, 0.1])
    >>> bool((model.predict(X) == truth).mean() > 0.95)
    True
    """

    sampling = "censoring"
    _kind = "tags"
    _stored = Classifier._stored | {
        "_model": a(TagModel),
        "_positive": among(None, 0, 1),
        "_learnt": ints("L"),
        "_written": floats("T"),
        "priors_": any_floats("T"),
        "prior_intervals_": any_floats("TI"),
        "hidden_proba_": floats("NT"),
        "tags_": many(by_name(anything), "L"),
        "learners_": REPORT,
    }

    def __init__(
        self,
        priors: Any = "auto",
        *,
        method: str = "auto",
        labeling: Labeling = "unknown",
        biased_by: Any = None,
        categorical_features: Any = None,
        column_types: Mapping[Any, ColumnType] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.priors = priors
        self.method = method
        self.labeling = labeling
        self.biased_by = biased_by
        self.categorical_features = categorical_features
        self.column_types = column_types
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        Y: Any,
        sample_weight: Any = None,
        *,
        known_negative: Any = None,
        groups: Any = None,
    ) -> Self:
        """Train on rows whose tags are only partly written.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            A frame may hold numbers, dates, categories, text and missing values.
        Y : array, frame or sparse matrix of shape (n_rows, n_tags)
            1 or True where a tag is written, and 0, False or a missing value elsewhere. A flat
            array is one tag, and the model then answers as a binary classifier does.
        sample_weight : array-like of shape (n_rows,), optional
            How many rows of the population each row stands for.
        known_negative : array, frame or sparse matrix of shape (n_rows, n_tags), optional
            1 or True where a tag was checked and does not apply.
        groups : array-like of shape (n_rows,), optional
            Rows with the same value, such as the sites of one district, stay in one fold.

        Returns
        -------
        self
            The fitted model.
        """
        check_choice("method", self.method, METHODS)
        X, sample_weight = (X.X, X.weights) if isinstance(X, Subsample) else (X, sample_weight)
        written = WrittenTags.read(Y)
        known, negative = written.known, written.negatives(known_negative)
        features = self._learn_features(X, len(known))
        weights = read_weights(sample_weight, len(known))
        learnt = written.learnable(negative, weights)
        groups = group_duplicates(
            features, tag_sets(known), read_groups(groups, len(known)), MAX_COPIES
        )
        labels = TagLabels.from_masks(known[:, learnt], negative[:, learnt], weights, groups)
        given = given_shares(self.priors, written.names, learnt, labels)
        settings = {
            "sampling": self.sampling,
            "labeling": self.labeling,
            "biased_by": self.biased_by,
        }
        cells = partial(self._cells, X)
        bias = StatedBias.read(settings, self._schema, features, cells, labels.of(0))

        self._learnt, self._positive = learnt, written.positive
        self._written = np.average(known, axis=0, weights=weights)
        self._profile = TrainingProfile.fit(features, equally_weighted(weights, weights > 0))
        with threads.working(self.n_jobs):
            log_odds = self._train(
                features, labels, bias, given, [written.names[k] for k in learnt]
            )
        self.hidden_proba_ = np.where(known | negative, known, expit(self._for_all_tags(log_odds)))
        self.classes_ = written.classes
        return self

    def _train(
        self,
        features: Features,
        labels: TagLabels,
        bias: StatedBias,
        given: Floats,
        names: list[Any],
    ) -> Floats:
        """Returns the rows' out-of-fold log-odds."""
        rng = generator(self.random_state)
        corrections = find_tag_corrections(bias, features, labels, names, rng)
        labels = replace(labels, mechanisms=tuple(each.mechanism for each in corrections))
        risk = None if self.method == "auto" else risk_named(self.method, _LOSSES[self.method])
        data, training = prepare_tags(features, labels, rng)
        fit = cross_fit_tags(data, training, TAG_LEARNERS, given, rng, risk)
        calibration = calibrate_tags(fit.out_of_fold, labels, given, corrections)
        self._model, log_odds = TagModel.from_fit(fit, calibration, data, training, labels.known)

        warn_of(weak_tags(names, calibration.counts, ~np.isnan(given)))
        estimated = np.flatnonzero(np.isnan(given)).tolist()
        blind = [names[tag] for tag in estimated if labels.to_count(tag) is None]
        warn_of(every_row_tagged(blind))
        priors = np.full((len(self._written), 3), np.nan)
        priors[self._learnt] = calibration.priors
        self.priors_, self.prior_intervals_ = priors[:, 0].copy(), priors[:, 1:].copy()
        self.learners_ = fit.learners
        self.tags_ = [
            {
                "name": name,
                "auc": count.histogram.auc,
                "has_signal": bool(count.has_signal),
                "count_is_rough": bool(np.isnan(share))
                and (count_is_rough(count) or name in blind),
            }
            for name, count, share in zip(names, calibration.counts, given, strict=True)
        ]
        return log_odds

    def _scaling(self) -> Design:
        return self._model.ensemble.stack.transforms.design

    def _scores(self, features: Features, X: Any) -> Floats:
        with threads.working(self.n_jobs):
            return self._for_all_tags(self._model.log_odds(features))

    def _for_all_tags(self, log_odds: Floats) -> Floats:
        left_out = logit(self._written.clip(1e-9, 1 - 1e-9)).astype(log_odds.dtype)
        full = np.tile(left_out, (len(log_odds), 1))
        full[:, self._learnt] = log_odds
        return full

    def _known(self, Y: Any, n_rows: int) -> Mask:
        if self._positive is None:
            known = aligned(Y, self.classes_.tolist(), "Y")
        else:
            known = rows_equal_to(self.classes_[self._positive], *split_missing(Y))[:, None]
        check_lengths(n_rows, len(known), "Y")
        return known

    def predict_proba(self, X: Any, Y: Any = None) -> Floats:
        """Estimate each row's chance of having each tag.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.
        Y : array, frame or sparse matrix of shape (n_rows, n_tags), optional
            The tags written on these rows, if they were tagged as the training rows were. The
            result is then what `hidden_proba_` is for those. Leave it out for rows that nobody has
            tagged yet.

        Returns
        -------
        ndarray of shape (n_rows, n_tags)
            A column for each of `classes_`. A row's chances need not sum to 1.
        """
        if Y is None:
            return super().predict_proba(X)
        features = self._read_features(X)
        known = self._known(Y, len(features))
        with threads.working(self.n_jobs):
            log_odds = self._model.hidden_log_odds(features, known[:, self._learnt])
        return self._rule.predict_proba(np.where(known, np.inf, self._for_all_tags(log_odds)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Estimate the mean accuracy over the tags, from partly written ones.

        It compares models fairly only if they have the same priors.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.
        y : array, frame or sparse matrix of shape (n_rows, n_tags)
            The tags written on them. One that is written on none of them does not count.
        sample_weight : array-like of shape (n_rows,), optional
            How many rows of the population each row stands for.

        Returns
        -------
        float
            The estimate is unbiased given `priors_`, so on few rows it can pass 1.
        """
        features = self._read_features(X)
        weights = read_weights(sample_weight, len(features))
        known = self._known(y, len(features))[:, self._learnt]
        positives = weights[:, None] * known / self._model.propensities(features)
        seen = positives.any(axis=0)
        if not seen.any():
            raise InputError("A score takes rows on which tags are written; give some.")
        flagged = self._rule.flagged(self._scores(features, X)[:, self._learnt[seen]])
        recalls = np.average(flagged, axis=0, weights=positives[:, seen])
        passed_over = np.average(~flagged, axis=0, weights=weights)
        return float(np.mean(self.priors_[self._learnt[seen]] * (2 * recalls - 1) + passed_over))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags
