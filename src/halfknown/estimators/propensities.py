"""From a stated bias to a labelling mechanism, by way of a quick fit without the named columns."""

from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from halfknown.core import threads
from halfknown.core.arrays import Floats
from halfknown.core.calibration import Z_90, ScoreHistogram
from halfknown.core.errors import InputError, arg, collecting_issues, listing, warn
from halfknown.core.labels import PULabels
from halfknown.core.mechanism import Mechanism
from halfknown.core.tags import TagLabels
from halfknown.count.estimate import Correction, Evidence
from halfknown.count.signal import upper_bound
from halfknown.features.label_dates import for_delays
from halfknown.features.predictor import blanked
from halfknown.features.schema import Features
from halfknown.labeling.delays import Delays
from halfknown.labeling.propensity import fit_propensity
from halfknown.labeling.stated_bias import StatedBias, named
from halfknown.learners.binary import cross_fit, prepare
from halfknown.learners.catalogue import QUICK, suitable
from halfknown.learners.cross_fitting import Deadline
from halfknown.learners.tags import QUICK_FOR_TAGS, cross_fit_tags, prepare_tags

_WEAK = 0.65  # an AUC of the known positives against the unlabeled rows
_FAR = 1.5
_MATTERS = 0.2  # in the logarithm of the number of positives


def find_correction(
    bias: StatedBias,
    features: Features,
    labels: PULabels,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Correction:
    if bias.propensity is not None:
        return Correction(bias.labeling, Mechanism("given", bias.sampling, bias.propensity))
    if not bias.columns:
        return Correction(bias.labeling, Mechanism(sampling=bias.sampling))
    try:
        data = prepare(blanked(features, bias.columns), labels, rng)
    except InputError:
        raise _nothing_else(bias) from None
    scores = cross_fit(data, labels, suitable(QUICK, labels), rng, deadline=deadline).out_of_fold
    return _correction(bias, features, labels, scores, rng)


def find_tag_corrections(
    bias: StatedBias,
    features: Features,
    labels: TagLabels,
    names: list[Any],
    rng: np.random.Generator,
) -> list[Correction]:
    """One for each tag, since one tag may be written more evenly than another."""
    if not bias.columns:
        return [Correction(bias.labeling, Mechanism())] * labels.n_tags
    try:
        data, own = prepare_tags(blanked(features, bias.columns), labels, rng)
    except InputError:
        raise _nothing_else(bias) from None
    scores = cross_fit_tags(data, own, QUICK_FOR_TAGS, np.full(len(names), np.nan), rng).out_of_fold

    def correct(job: tuple[int, np.random.Generator]) -> tuple[Correction | None, bool]:
        with collecting_issues() as doubts, suppress(InputError):
            return _correction(
                bias, features, labels.of(job[0]), scores[:, job[0]].astype(float), job[1]
            ), bool(doubts)
        return None, True

    found, doubtful = zip(*threads.each(correct, enumerate(rng.spawn(len(names)))), strict=True)
    if not any(found):
        raise _nothing_else(bias)
    if any(doubtful):
        columns = [column.name for column in bias.biased_by]
        warn(
            "correction_doubtful",
            f"The other columns say little of the tags {listing(compress(names, doubtful))}, so it "
            f"is unclear whether {listing(columns)} decided where those were written, or marks the "
            "rows that have them. Their counts may be far off; add columns that bear on the tags.",
            *columns,
        )
    return [correction or Correction(bias.labeling, Mechanism()) for correction in found]


def _correction(
    bias: StatedBias, features: Features, labels: PULabels, scores: Floats, rng: np.random.Generator
) -> Correction:
    """`scores` are out-of-fold, by the columns that are not named."""
    others = Evidence(
        scores, labels, Correction("random", Mechanism(sampling=bias.sampling))
    ).count()
    columns, delays = list(map(named, bias.biased_by)), None
    if bias.time:
        time = replace(named(bias.time), kind="time")
        dates = for_delays(bias.time, features.numbers[:, time.place], bias.label_dates)
        if dates:
            delays = Delays.fit(time, *dates, rng)
        elif bias.time not in bias.biased_by:
            columns.append(time)
    table, log_odds = (features.numbers, features.codes), others.curve.log_odds(scores)
    elapsed, to_come = (delays.elapsed, delays.to_come) if delays else (None, None)
    mechanism, error = fit_propensity(
        columns, *table, log_odds, labels, bias.sampling, elapsed, rng
    )

    propensity = mechanism.propensity(labels, 0)
    of_named = ScoreHistogram.from_scores(propensity, labels).auc
    effect = _whole_correction(propensity[labels.known])
    if bias.biased_by and effect > _MATTERS and others.histogram.auc < min(of_named, _WEAK):
        if not others.has_signal:
            raise _nothing_else(bias)
        names = [column.name for column in bias.biased_by]
        warn(
            "correction_doubtful",
            f"The other columns say little of which rows are positive, so it is unclear whether "
            f"{listing(names)} biased the labels or marks the positives. It was mostly taken for a "
            "bias, and the count's interval allows for either. If the labels did not depend on "
            f"it, leave out {arg('biased_by')}; an audit would tell.",
            *names,
        )
        error = max(error, effect / Z_90)
    if to_come is not None and _beyond_the_scores(to_come, mechanism, scores, labels):
        warn(
            "label_dates_doubtful",
            "The labels' dates imply more labels still to come than there are rows that look "
            "positive, so the count does not go by them. If they are not the dates on which each "
            f"positive was confirmed, leave out {arg('labeled_at')}.",
        )
        to_come = None
    return Correction(bias.labeling, mechanism, error, to_come)


def _beyond_the_scores(
    to_come: Floats, mechanism: Mechanism, scores: Floats, labels: PULabels
) -> bool:
    """The bound takes late labels to be like early ones, which real ones are only roughly."""
    least = to_come[1] * labels.total(labels.known) / labels.total(labels.unlabeled)
    bound = upper_bound(ScoreHistogram.from_scores(scores, mechanism.as_hidden(labels)))
    return mechanism.sampling == "censoring" and least > _FAR * bound


def uncorrected_share(features: Features, labels: PULabels, bias: StatedBias, seed: int) -> float:
    """The mixture proportion by a quick fit that is not told of the named columns."""
    rng = np.random.default_rng(seed)
    fit = cross_fit(prepare(features, labels, rng), labels, suitable(QUICK, labels), rng)
    correction = Correction(bias.labeling, Mechanism(sampling=bias.sampling))
    return Evidence(fit.out_of_fold, labels, correction).count().unlabeled_prior


def _whole_correction(of_known: Floats) -> float:
    """The logarithm of the factor by which these propensities raise the number of positives."""
    return float(np.log(np.quantile(of_known, 0.9) * np.mean(1 / of_known)))


def _nothing_else(bias: StatedBias) -> InputError:
    return InputError(
        f"It takes other columns than {listing(c.name for c in bias.columns)} to tell where "
        "positives are rare from where they lack labels, and none here does; add columns that bear "
        f"on being positive, give the chances with {arg('propensity')}, or name fewer columns."
    )
