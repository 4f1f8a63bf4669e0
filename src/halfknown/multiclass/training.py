"""Fitting the learners to the labels of each fold, and then to all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from halfknown.features.schema import Features
from halfknown.graph.spreading import Graph
from halfknown.learners.views import Views
from halfknown.multiclass.blend import (
    blend_weights,
    estimate_shares,
    evidence_of,
    offsets_for,
    soundness,
)
from halfknown.multiclass.cautions import caution
from halfknown.multiclass.forest import fit_forest
from halfknown.multiclass.geometry import Space
from halfknown.multiclass.mixture import fit_mixture
from halfknown.multiclass.models import Model, Opinion, normalised
from halfknown.multiclass.novelty import fit_novelty
from halfknown.multiclass.panel import Member, Panel
from halfknown.multiclass.spread import fit_spread
from halfknown.problem import progress, threads
from halfknown.problem.arrays import Floats, Ints, Matrix
from halfknown.problem.evidence import Evidence
from halfknown.problem.folds import deal_groups
from halfknown.problem.labels import UNLABELED

_N_FOLDS = 5
_MOST_UNLABELED = 100_000
# Each learner's weight before any label is tested. A graph that does as well as the forest on the
# labels mostly does better far from them.
_USUAL = {"forest": 0.3, "mixture": 0.15, "graph": 0.5, "adapted graph": 0.7}


@dataclass(frozen=True)
class Trained:
    panel: Panel
    shares: Floats  # of the unlabeled rows; they sum to less than 1 if there is another class
    learners: list[dict[str, Any]]


def train_panel(
    features: Features,
    codes: Ints,
    groups: Ints,
    shares: Floats | None,
    *,
    other: bool,
    rng: np.random.Generator,
) -> Trained:
    """`shares` are the labelled classes' shares of the unlabeled rows, if known."""
    pool = rng.permutation(len(codes))
    pool = pool[
        (codes[pool] != UNLABELED) | (np.cumsum(codes[pool] == UNLABELED) <= _MOST_UNLABELED)
    ]
    views = Views.learn(features[pool], rng)
    X, course = np.ascontiguousarray(views.dense), _Course(codes[pool], groups[pool], rng)

    states = [int(rng.integers(2**31)) for _ in range(_N_FOLDS + 1)]
    forest = course.add("forest", None, X, lambda seeds, k: fit_forest(X, seeds, states[k]))
    course.add(
        "mixture",
        None,
        X,
        lambda seeds, k: fit_mixture(X, seeds, normalised(forest[k](X).proba ** 2)),
    )
    plain = Space.plain(X, rng)
    course.add_graph("graph", plain)
    course.add_graph("adapted graph", plain.adapted(course.blend()[1].argmax(axis=1), rng))
    weights, scores = course.blend()

    unlabeled = course.codes == UNLABELED
    counted = (unlabeled if unlabeled.any() else ~unlabeled).astype(float)
    novelty, total = None, 1.0
    if other:
        known = course.evidence(estimate_shares(scores, counted) if shares is None else shares)
        held_out, final = (
            np.array([o.familiarity for o in part]) for part in (course.held_out, course.final)
        )
        novelty, familiar = fit_novelty(
            held_out, final, known, None if shares is None else shares.sum()
        )
        total, counted = float(familiar[unlabeled].mean()), counted * familiar
    estimate = None
    if shares is None:
        estimate = estimate_shares(scores, counted)
        shares = total * estimate
    caution(course.predicted, course.codes[course.tested], course.n_labels, estimate)
    offsets = offsets_for(shares / shares.sum(), scores, counted)
    return Trained(
        Panel(views.basis, course.members, weights, offsets, novelty),
        shares,
        course.report(weights),
    )


class _Course:
    """The learners trained so far, with their opinions of the training rows."""

    def __init__(self, codes: Ints, groups: Ints, rng: np.random.Generator) -> None:
        self.codes = codes
        self.folds = deal_groups(codes, groups, rng) % _N_FOLDS
        self.seeds = (codes[:, None] == np.arange(codes.max() + 1)).astype(np.float32)
        # A class's only label is never held out.
        self.n_labels = self.seeds[np.unique(groups, return_index=True)[1]].sum(axis=0)
        self.tested = self.seeds @ (self.n_labels > 1) > 0
        self.members: list[Member] = []
        self.held_out: list[Opinion] = []
        self.final: list[Opinion] = []

    def add(
        self, name: str, space: Space | None, X: Matrix, fit: Callable[[Floats, int], Model]
    ) -> list[Model]:
        """The last fit, which leaves out no label, is the one that is kept."""
        held_out = Opinion(np.empty(self.seeds.shape), np.empty(len(self.seeds)))

        def fit_fold(fold: int) -> Model:
            rows = np.flatnonzero(self.folds == fold)
            hidden = self.tested & (self.folds == fold)
            model = fit(self.seeds * ~hidden[:, None], fold)
            if len(rows):
                held_out.proba[rows], held_out.familiarity[rows] = model(X[rows])
            return model

        models, pending = [], threads.each(fit_fold, range(_N_FOLDS + 1))
        for fold in range(_N_FOLDS + 1):
            done = len(self.members) * (_N_FOLDS + 1) + fold
            progress.report(f"Training: {name}", done, len(_USUAL) * (_N_FOLDS + 1))
            models.append(next(pending))
        self.members.append(Member(name, space, models[-1]))
        self.held_out.append(held_out)
        self.final.append(models[-1](X))
        return models

    def add_graph(self, name: str, space: Space) -> None:
        links = space.own_links()
        graph = Graph.of(links)
        self.add(name, space, links, lambda seeds, _: fit_spread(graph, seeds))

    def blend(self) -> tuple[Floats, Floats]:
        """The members' weights, and every row's blended scores."""
        held_out = np.array([evidence_of(o.proba[self.tested]) for o in self.held_out])
        usual = np.array([_USUAL[member.name] for member in self.members])
        usual *= [soundness(opinion.proba, self.final[0].proba) for opinion in self.final]
        weights = blend_weights(held_out, self.codes[self.tested], usual)
        self.predicted = np.tensordot(weights, held_out, axes=1).argmax(axis=1)
        return weights, np.tensordot(weights, [evidence_of(o.proba) for o in self.final], axes=1)

    def evidence(self, shares: Floats) -> Evidence:
        """The held-out labels as known positives, weighted to be a random pick of their classes."""
        labeled = self.codes != UNLABELED
        counts = self.seeds.sum(axis=0)
        weights = np.where(
            labeled, self.seeds @ (shares / shares.sum() / counts * counts.sum()), 1.0
        )
        if self.tested.any():
            weights[labeled & ~self.tested] = 0
        return Evidence.read(labeled, sample_weight=weights)

    def report(self, weights: Floats) -> list[dict[str, Any]]:
        codes = self.codes[self.tested]
        hits = (o.proba[self.tested].argmax(axis=1) == codes for o in self.held_out)
        return [
            {
                "name": m.name,
                "weight": float(w / max(weights.sum(), 1e-12)),
                "accuracy": float(h.mean()) if len(h) else None,
            }
            for m, w, h in zip(self.members, weights, hits, strict=True)
        ]
