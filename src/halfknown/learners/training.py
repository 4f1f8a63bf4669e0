"""Cross-fitting the learners, in two rounds."""

from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np
from scipy.special import expit

from halfknown.features.schema import Features
from halfknown.learners.blend import blend_weights
from halfknown.learners.catalogue import Learner
from halfknown.learners.deadline import Deadline
from halfknown.learners.ensemble import Ensemble, Member, take_rows
from halfknown.learners.lessons import Lesson
from halfknown.learners.views import Views
from halfknown.prior.assessment import assess, moments
from halfknown.prior.histogram import Histogram
from halfknown.problem import progress, threads
from halfknown.problem.arrays import Floats, Ints
from halfknown.problem.evidence import Evidence
from halfknown.problem.folds import deal_groups

N_FOLDS = 5
_MOST_LABELED, _MOST_UNLABELED = 20_000, 50_000  # rows to train on; every row is scored
_COMMON_ROWS = 2000  # unlabeled ones, on which the folds' models are brought to one scale


@dataclass(frozen=True)
class Trained:
    ensemble: Ensemble
    held_out: Floats  # each row's score by the models that did not train on it
    learners: list[dict[str, Any]]  # each one's name, weight and held-out AUC
    left_out: list[str]  # for lack of time
    folds: Ints  # the fold whose models did not train on each row


def cross_fit(
    features: Features,
    X: Any,
    evidence: Evidence,
    learners: list[Learner],
    share: float | None,
    rng: np.random.Generator,
    deadline: Deadline | None = None,
) -> Trained:
    """`share` is the hidden share, if known. Scores have unit spread over the unlabeled rows."""
    folds = deal_groups(evidence.codes, evidence.groups, rng) % N_FOLDS
    pool = _training_rows(evidence, rng)
    views = Views.learn(features[pool], rng, take_rows(X, pool))
    course = _Course(views, evidence[pool], folds[pool])
    learners = [learner for learner in learners if learner.suits(evidence)]
    deadline, rest = deadline or Deadline(), np.delete(np.arange(len(evidence)), pool)
    for done, learner in enumerate(learners):
        if not deadline.allows_another():
            break
        progress.report(f"Training: {learner.name}", done, len(learners))
        start = monotonic()
        scoring = course.add(learner, share, rng)
        deadline.charge(monotonic() - start, scoring * len(rest) / len(pool))

    weights, scale = course.blend()
    used = np.flatnonzero(weights)
    ensemble = Ensemble(views.basis, [course.members[j] for j in used], scale * weights[used])
    held_out = np.empty(len(evidence))
    held_out[pool] = scale * course.held_out() @ weights
    for fold in range(N_FOLDS):
        rows = rest[folds[rest] == fold]
        held_out[rows] = ensemble.scores(features, X, rows, [fold])
    report = [
        {"name": member.name, "weight": float(w), "auc": Histogram.of(z, course.evidence).auc}
        for member, w, z in zip(course.members, weights, course.held_out().T, strict=True)
    ]
    left_out = [left.name for left in learners[len(report) :]]
    return Trained(ensemble, held_out, report, left_out, folds)


def _training_rows(evidence: Evidence, rng: np.random.Generator) -> Ints:
    """In random order, but that labelled rows come early enough to be nodes of the graph."""
    known, negative, unlabeled = evidence.sample(_MOST_LABELED, _MOST_UNLABELED, rng)
    others = rng.permutation(np.append(negative, unlabeled))
    early = np.append(known[:4000], others[:8000])
    return np.append(
        rng.permutation(early), rng.permutation(np.append(known[4000:], others[8000:]))
    )


class _Course:
    """The learners trained so far, with their standardised scores."""

    def __init__(self, views: Views, evidence: Evidence, folds: Ints) -> None:
        self.views, self.evidence, self.folds = views, evidence, folds
        self.members: list[Member] = []
        self.scores: list[Floats] = []  # (rows, folds) for each member of the first round
        self.columns: list[Floats] = []  # the held-out ones, for each member
        self.guesses: Floats | None = None

    def add(self, learner: Learner, share: float | None, rng: np.random.Generator) -> float:
        """Train it, and say about how many seconds one of its models takes to score the rows."""
        start = monotonic()
        X = getattr(self.views, learner.view)
        viewing = monotonic() - start
        models = list(
            learner.fit(X, [self._lesson(learner, k, share) for k in range(N_FOLDS)], rng)
        )
        start, rows = monotonic(), np.arange(len(self.folds))
        if learner.against == "guesses":
            # Nothing is guessed from these, so beyond its own fold a model scores only a sample.
            common = np.cumsum(self.evidence.unlabeled) <= _COMMON_ROWS
            needed = common[:, None] | (self.folds[:, None] == np.arange(N_FOLDS))
            raw = np.zeros(needed.shape)
            parts = threads.each(lambda k: models[k](X[rows[needed[:, k]]]), range(N_FOLDS))
            raw.T[needed.T] = np.concatenate(list(parts))
            means, spreads = moments(raw[common], self.evidence[rows[common]])
            passes = needed.sum() / len(rows)
        else:
            raw = np.column_stack(list(threads.each(lambda model: model(X), models)))
            means, spreads = moments(raw, self.evidence)
            self.scores.append((raw - means) / spreads)
            passes = N_FOLDS
        self.members.append(Member(learner.name, learner.view, models, means, spreads))
        self.columns.append((raw[rows, self.folds] - means[self.folds]) / spreads[self.folds])
        return viewing + (monotonic() - start) / passes

    def held_out(self) -> Floats:
        """(rows, members)."""
        return np.column_stack(self.columns)

    def blend(self) -> tuple[Floats, float]:
        """The members' weights, and the factor that gives their blend unit spread."""
        weights = blend_weights(self.held_out(), self.evidence)
        return weights, float(1 / moments(self.held_out() @ weights, self.evidence)[1])

    def _lesson(self, learner: Learner, fold: int, share: float | None) -> Lesson:
        evidence, allowed = self.evidence, self.folds != fold
        if learner.against != "guesses":
            others = evidence.negative if learner.against == "negatives" else ~evidence.known
            return Lesson.against(others, evidence, allowed)
        if self.guesses is None:
            self.guesses = self._guess(share)
        return Lesson.guessed(self.guesses[:, fold], evidence, allowed)

    def _guess(self, share: float | None) -> Floats:
        """Each fold is guessed for by its own models.

        Held-out scores would not do: they come from the other folds' models, which have seen this
        fold's labels and would pass them on.
        """
        weights, scale = self.blend()
        curve = assess(scale * self.held_out() @ weights, self.evidence, share).curve
        return expit(curve.log_odds(scale * np.tensordot(weights, self.scores, axes=1)))
