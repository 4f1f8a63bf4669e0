"""A model's list of the unlabeled rows, and what reading down it yields."""

from bisect import bisect_left
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.calibration import CurveDraws, shift_to_mean
from halfknown.core.errors import InputError, warn_of
from halfknown.core.labels import PULabels, check_lengths
from halfknown.core.mechanism import Edge, Mechanism
from halfknown.core.result import OutOfFoldScores, fit_result_of
from halfknown.core.sampling import PopulationCounts
from halfknown.core.targets import rows_equal_to, split_missing
from halfknown.features.predictor import predictor_of
from halfknown.judging.confusion import UNLABELED_ONLY, ConfusionDraws, ThresholdCounts
from halfknown.judging.diagnostics.uncorrected import uncorrected
from halfknown.judging.estimate import Estimate, from_draws
from halfknown.judging.hidden import HiddenPositives

# What a held-out label counts for, as the stack or the epoch, and the curve, were fitted to it too.
_EFFECTIVE_SIZE = 0.65
_EXACT = 1e9  # rows' worth
_SHIFTS = np.sinh(np.arange(-20, 21) / 5)  # of log-odds, closest together around 0


@dataclass(frozen=True)
class Ranking:
    scores: OutOfFoldScores
    population: PopulationCounts
    unlabeled_prior: Estimate  # of the unlabeled rows that are positive, checked ones included
    label_log_odds: float  # from the scale of the list to that of `predict_proba`
    is_random: bool  # see `FitResult`
    draws: CurveDraws | None = None  # of the count's posterior, if that is over these scores
    overlap: Mask | None = None
    mechanism: Mechanism = field(default_factory=Mechanism)
    later: OutOfFoldScores | None = None  # see `FitResult`
    edge: Edge | None = None

    @classmethod
    def from_model(cls, model: Any, X: Any = None, y: Any = None) -> Self:
        """Of the rows that the model was fitted on, or else of these, which it has not seen."""
        result = fit_result_of(model)
        prior = Estimate(result.prior, *result.prior_interval)
        if X is None and y is None:
            unlabeled_prior = unlabeled_prior_of(prior, result.population)
            own = result.scores, result.population, unlabeled_prior, result.label_log_odds
            draws = result.count.draws if result.count else None
            return cls(
                *own,
                result.is_random,
                draws,
                mechanism=result.mechanism,
                later=result.later,
                edge=result.edge,
            )
        if X is None:
            raise InputError("y is given without X; give both, or neither.")
        predictor = predictor_of(model)
        known = rows_equal_to(result.positive, *split_missing(y))
        log_odds = predictor.scores(predictor.read(X), X)
        check_lengths(len(log_odds), len(known))
        if not known.any():
            raise InputError("y has no known positive; give rows among which there are some.")
        if np.array_equal(known, result.scores.labels.known):
            raise InputError(
                "These seem to be the rows that the model was fitted on, whose scores flatter it; "
                "leave out X and y, or give other rows."
            )
        labels = PULabels.read(known)
        population = PopulationCounts.from_labels(labels, result.sampling)
        unlabeled_prior = unlabeled_prior_of(prior, population)
        shift, everyone = population.label_log_odds(unlabeled_prior.estimate), np.ones_like(known)
        mechanism = mechanism_of_new_rows(model, X)
        mechanism = mechanism.with_unlabeled_prior(unlabeled_prior.estimate, labels)
        log_odds += mechanism.offsets(labels, unlabeled_prior.estimate)
        scores = OutOfFoldScores(log_odds - shift, labels, everyone, ~known, ~everyone)
        return cls(
            scores,
            population,
            unlabeled_prior,
            shift,
            result.is_random,
            mechanism=mechanism,
            edge=result.edge,
        )

    def without(self, overlap: Mask) -> Self:
        """Less some unlabeled rows that are known positives too, as a random pick of them.

        The other rows' log-odds fall alike, until they add up to the positives that are left.
        """
        scores = self.scores
        scores = replace(scores, listed=scores.listed & ~overlap, found=scores.found | overlap)
        log_odds, weights = scores.log_odds[scores.listed], scores.labels.weights[scores.listed]
        left = np.clip(replace(self, scores=scores).hidden.estimate / weights.sum(), 1e-9, 1 - 1e-9)
        shift = -shift_to_mean(log_odds, weights, left)
        scores = replace(scores, log_odds=scores.log_odds - shift)
        later = self.later and replace(self.later, log_odds=self.later.log_odds - shift)
        draws = self.draws and replace(
            self.draws,
            chances=expit(logit(self.draws.chances) - shift),
            log_odds=self.draws.log_odds - shift,
        )
        shift += self.label_log_odds
        return replace(
            self, scores=scores, later=later, draws=draws, label_log_odds=shift, overlap=overlap
        )

    @property
    def searched(self) -> Mask:
        """The list as it was before any row was checked."""
        unlabeled = self.scores.labels.unlabeled
        return unlabeled if self.overlap is None else unlabeled & ~self.overlap

    @property
    def n_checked_positives(self) -> int:
        return int((self.scores.found & self.searched).sum())

    @cached_property
    def _unlabeled(self) -> Ints:
        rows = np.flatnonzero(self.scores.labels.unlabeled)
        return rows[np.argsort(-self.scores.log_odds[rows], kind="stable")]

    @cached_property
    def rows(self) -> Ints:
        """The list: likeliest positive first."""
        return self._unlabeled[self.scores.listed[self._unlabeled]]

    @cached_property
    def proba(self) -> Floats:
        """Along the list."""
        return expit(self.scores.log_odds[self.rows])

    @property
    def length(self) -> int:
        return len(self.rows)

    def first(self, length: int) -> Ints:
        return self.rows[:length]

    def log_odds_at(self, lengths: Ints) -> Floats:
        """Of the last row, for each of these numbers of rows from the top."""
        return self.scores.log_odds[self.rows[lengths - 1]]

    def threshold_like(self, length: int) -> float:
        """The log-odds of `predict_proba` that as many listed rows reach."""
        if not self.mechanism.biased:
            return self.log_odds_at(np.array([length]))[0] + self.label_log_odds
        weights = self.scores.labels.weights * self.scores.listed
        negated, share = -self._as_new(self.scores), (length - 0.5) / self.length
        return -float(np.quantile(negated, share, weights=weights, method="inverted_cdf"))

    def _as_new(self, scores: OutOfFoldScores) -> Floats:
        offsets = self.mechanism.offsets(scores.labels, self.unlabeled_prior.estimate)
        return scores.log_odds - offsets + self.label_log_odds

    def expected(self, lengths: Ints) -> Floats:
        """The sum of the probabilities, for each of these numbers of rows from the top."""
        return np.append(0, self.proba.cumsum())[lengths]

    def n_reaching(self, least: float, shift: float = 0.0) -> int:
        """How many rows have log-odds of at least this, once `shift` is added to them."""

        def falls_short(row: int) -> bool:
            return bool(self.log_odds_at(np.array([row + 1]))[0] + shift < least)

        return bisect_left(range(self.length), True, key=falls_short)

    @property
    def hidden(self) -> Estimate:
        """How many positives the list holds."""
        return Estimate(*self.hidden_if(np.array(self.unlabeled_prior)).tolist())

    def hidden_if(self, unlabeled_priors: Floats) -> Floats:
        total = self.scores.labels.total
        left = unlabeled_priors * self.population.unlabeled - total(self.scores.found)
        return left.clip(0, total(self.scores.listed))

    @cached_property
    def held_out(self) -> tuple[Floats, PULabels]:
        """The rows to judge the list by, in which the known positives stand for the hidden ones.

        Their log-odds are the list's, raised by `label_log_odds`.
        """
        if not self.scores.can_judge:
            raise InputError(
                "This model trained on all of its known positives, so their scores flatter it; "
                "judge it by rows that it has not seen, with evaluate(y, scores, prior=model) or "
                "choose_cutoff(model, X, y, ...)."
            )
        rows = np.flatnonzero(self.scores.held_out)
        labels = self.mechanism.as_hidden(self.scores.labels)
        return self.scores.judged[rows] + self.label_log_odds, labels[rows]

    def held_out_as_new(self, *, latest: bool) -> tuple[Floats, PULabels, Ints]:
        """The rows to judge `predict_proba` by: its log-odds, their labels, and their positions.

        The known positives stand for all positives. With dates, `latest` takes the latest rows.
        """
        _ = self.held_out  # which refuses a model that held nothing out
        scores = self.later if latest and self.later else self.scores
        rows = np.flatnonzero(scores.held_out)
        labels = self.mechanism.subset(rows).as_positives(scores.labels[rows])
        return self._as_new(replace(scores, log_odds=scores.judged))[rows], labels, rows

    @property
    def any_checked(self) -> bool:
        return bool((self.searched & ~self.scores.listed).any())

    @cached_property
    def by_posterior(self) -> HiddenPositives | None:
        """For the held-out rows. None if the known positives can stand in for the hidden ones."""
        if self.is_random and not self.any_checked:
            return None
        scores, rows = self.scores, np.flatnonzero(self.scores.held_out)
        if self.draws is None:
            log_odds, _ = self.held_out
            own = scores.labels[rows], self.mechanism.subset(rows), self.unlabeled_prior
            return HiddenPositives.from_scores(log_odds, *own)
        weights = scores.labels.weights
        return HiddenPositives(
            self.draws, scores.log_odds, weights * scores.listed, weights * scores.found
        )

    def _counts(self, log_odds: float) -> ThresholdCounts:
        return _discounted(ThresholdCounts.from_scores(*self.held_out, log_odds))

    def _confusion_as_new(self, log_odds: float) -> ConfusionDraws:
        scores, _, rows = self.held_out_as_new(latest=True)
        labels, mechanism = self.scores.labels[rows], self.mechanism.subset(rows)
        population, shares = self.population, np.array(self.unlabeled_prior)
        if self.later:  # few of whose positives have their label yet
            proba = expit(self.scores.log_odds[rows])
            shares *= np.average(proba, weights=labels.weights * labels.unlabeled) / shares[0]
            population = PopulationCounts.from_labels(labels, mechanism.sampling)
        prior = Estimate(*map(population.prior, shares.clip(max=1)))
        if self.by_posterior is not None:
            counts = self._with_own_noise(ThresholdCounts.from_scores(scores, labels, log_odds))
            hidden = self.by_posterior[rows] if self.later else self.by_posterior
            share = Estimate(*shares.clip(max=1))
            return ConfusionDraws.drawn(
                counts, population, share, hidden.passing(scores, counts.thresholds)
            )
        counts = ThresholdCounts.under_bias(scores, labels, mechanism, log_odds)
        return ConfusionDraws.drawn(_discounted(counts), UNLABELED_ONLY, prior)

    def confusion_at(self, log_odds: float) -> ConfusionDraws:
        """In the population, with this among the thresholds."""
        if self.mechanism.biased or self.by_posterior is not None:
            return self._confusion_as_new(log_odds)
        counts, population = self._counts(log_odds), self.population
        if self.scores.held_out.all() and np.ptp(self.scores.labels.weights) == 0:
            # Every row's score is known, so all that is in doubt is which are the hidden positives.
            hidden = max(self.unlabeled_prior.estimate * population.unlabeled, 1)
            variance = (1 / counts.n_known + 1 / hidden) / (1 + population.known / hidden) ** 2
            counts = replace(counts, n_known=1 / variance, n_unlabeled=_EXACT)
        return ConfusionDraws.drawn(counts, population, self.unlabeled_prior)

    @cached_property
    def _confusion(self) -> ConfusionDraws:
        counts, hidden = self._counts(0.0), None
        if self.by_posterior is not None:
            counts = self._with_own_noise(counts)
            hidden = self.by_posterior.passing(self.held_out[0], counts.thresholds)
        return ConfusionDraws.drawn(counts, self.population, self.unlabeled_prior, hidden)

    def _with_own_noise(self, counts: ThresholdCounts) -> ThresholdCounts:
        """If all rows were held out, the posterior's doubt is all that there is."""
        return replace(counts, n_unlabeled=_EXACT) if self.scores.held_out.all() else counts

    def finds(self, lengths: Ints) -> Estimate:
        """How many positives the list's first rows hold, for each of these numbers of rows.

        The estimate is the sum of their probabilities. The held-out rows give its interval.
        """
        rates, expected = self._rates(self._confusion, lengths), self.expected(lengths)
        # Sampling noise in where the positives stand, drawn alike for every length.
        noise = np.random.default_rng(0).normal(size=(len(rates), 1))
        everyone = np.array([len(self.rows)])
        hidden = everyone * self._rates(self._confusion, everyone)
        further_down = (1 - lengths * rates / np.maximum(hidden, 1e-9)).clip(0)
        draws = lengths * rates + noise * np.sqrt(lengths * rates * (1 - rates) * further_down)
        if not self.scores.held_out.all():
            # A network's few held-out rows can point far from the sum, and either may be right.
            draws[::2] += expected - np.median(draws, axis=0)
        draws = draws.round().clip(0, lengths)
        draws[0] = expected
        return from_draws(draws)

    def finds_if(self, unlabeled_priors: Floats, length: int) -> Floats:
        """The same for one number of rows, under each of these mixture proportions.

        Another proportion moves every row's log-odds alike, until they add up to its count.
        """
        log_odds, weights = self.scores.log_odds[self.rows], self.scores.labels.weights[self.rows]
        within = (length - (weights.cumsum() - weights)).clip(0, weights)
        sums = [np.stack([weights, within]) @ expit(log_odds + shift) for shift in _SHIFTS]
        return np.interp(self.hidden_if(unlabeled_priors), *np.transpose(sums))

    def _rates(self, confusion: ConfusionDraws, lengths: Ints) -> Floats:
        """Held-out rows at the same depth stand for the listed ones, less those already found."""
        depths, read, found = self._depths(lengths)
        read = np.maximum(read, 1e-12)
        curves = zip(confusion.unlabeled, confusion.hidden_finds, strict=True)
        draws = np.array([np.interp(read, *curve) for curve in curves]) / read * depths
        return ((draws - found) / np.maximum(lengths, 1)).clip(0, 1)

    def _depths(self, lengths: Ints) -> tuple[Ints, Floats, Ints]:
        """The unlabeled rows down to there, their share of all, and those already found."""
        order = self._unlabeled
        depths = np.append(0, 1 + np.flatnonzero(self.scores.listed[order]))[lengths]
        read = np.append(0, self.scores.labels.weights[order].cumsum())
        found = np.append(0, self.scores.found[order].cumsum())
        return depths, read[depths] / read[-1], found[depths]


def _discounted(counts: ThresholdCounts) -> ThresholdCounts:
    return replace(counts, n_known=_EFFECTIVE_SIZE * counts.n_known)


def mechanism_of_new_rows(model: Any, X: Any) -> Mechanism:
    """How labelled rows that the model has not seen are to be weighted."""
    mechanism = fit_result_of(model).mechanism
    if mechanism.model is None:
        warn_of(uncorrected(mechanism))
        return Mechanism()
    features = predictor_of(model).table(X).features
    return mechanism.for_rows(features.numbers, features.codes)


def unlabeled_prior_of(prior: Estimate, population: PopulationCounts) -> Estimate:
    return Estimate(*map(population.unlabeled_prior, prior))
