"""The numbers that plots show."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit

from halfknown.core.arrays import Floats, Ints
from halfknown.judging.cutoff import Cutoff
from halfknown.judging.estimate import Estimate
from halfknown.judging.ranking import Ranking

CONFIDENCE_BINS = _BINS = 20
_STEPS = 30


@dataclass(frozen=True)
class Training:
    history: list[dict[str, Any]]
    kept_epoch: int

    @classmethod
    def from_model(cls, model: Any) -> Self | None:
        """None unless the model is a network."""
        return cls(model.history_, model.best_epoch_) if hasattr(model, "history_") else None


def score_shares(ranking: Ranking) -> tuple[Floats, Floats]:
    """The known positives' and the unlabeled rows' shares in equal steps of probability."""
    scored = ranking.scores
    rows = scored.held_out if scored.can_judge else np.ones_like(scored.held_out)
    proba, labels = expit(scored.judged), ranking.mechanism.as_hidden(scored.labels)
    known, unlabeled = (
        np.histogram(proba, _BINS, (0, 1), weights=labels.weights * (rows & kind))[0]
        for kind in (labels.known, labels.unlabeled)
    )
    return known / known.sum(), unlabeled / unlabeled.sum()


def confidence_counts(proba: Floats) -> Ints:
    return np.histogram(proba, CONFIDENCE_BINS, (0, 1))[0]


def natural_length(ranking: Ranking, cutoff: Cutoff | None) -> int:
    """How far to read: to the cut-off, or else as many rows as there are positives."""
    length = cutoff.n_flagged if cutoff else round(ranking.length * _rate(ranking))
    return int(np.clip(length, 1, ranking.length))


def reading_down(ranking: Ranking, cutoff: Cutoff | None) -> tuple[Ints, Estimate]:
    """Round numbers of rows, the natural one and all of them, with the positives in each."""
    n_rows = ranking.length
    powers = 10.0 ** np.arange(len(str(n_rows)))
    rounds = np.outer(powers, [1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9]).ravel()
    rounds = rounds[(rounds < n_rows) & (rounds == rounds.round())].astype(int)
    lengths = np.unique([*rounds, natural_length(ranking, cutoff), n_rows])
    return lengths, ranking.finds(lengths)


@dataclass(frozen=True)
class Sweep:
    """The result under other priors."""

    priors: Floats
    hidden: Floats  # positives in the list
    length: int
    finds: Floats  # positives in its first `length` rows
    prior: Estimate  # the one in use
    upper_bound: float

    @classmethod
    def from_ranking(cls, ranking: Ranking, length: int, upper_bound: float) -> Self:
        population, unlabeled_prior = ranking.population, ranking.unlabeled_prior
        most = min(max(1.5 * unlabeled_prior.high, 2 * unlabeled_prior.estimate), 1 - 1e-6)
        most = min(
            most, max(1.1 * population.unlabeled_prior(upper_bound), 1.25 * unlabeled_prior.high)
        )
        shares = np.linspace(most / _STEPS, most, _STEPS)
        return cls(
            np.array([population.prior(each) for each in shares]),
            ranking.hidden_if(shares),
            length,
            ranking.finds_if(shares, length),
            Estimate(*map(population.prior, unlabeled_prior)),
            upper_bound,
        )


def _rate(ranking: Ranking) -> float:
    return ranking.hidden.estimate / ranking.scores.labels.total(ranking.scores.listed)
