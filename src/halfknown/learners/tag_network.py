"""One network for all tags: a shared hidden layer, and an output with a risk of its own for each.

Noise on the inputs and averaged weights keep it from learning the known rows by heart, so it needs
no rows to be held out for early stopping.

References
----------
Sansone (2017), "Learning neural networks with few labels", course notes.
"""

from dataclasses import dataclass

import numpy as np

from halfknown.core import threads
from halfknown.core.arrays import Floats, Ints, Mask
from halfknown.core.stored import stored
from halfknown.learners.network.backend import BackendConfig, NumpyBackend
from halfknown.learners.network.mlp import Network
from halfknown.learners.protocol import Model
from halfknown.learners.targets import Targets
from halfknown.risk.losses import logistic
from halfknown.risk.pu import SupervisedRisk
from halfknown.risk.terms import Risk, Roles

_HIDDEN, _RATE, _PENALTY = 128, 3e-3, 5e-3
_NOISE = 1.5  # times the usual spread of an input
_STEPS = 200
_POPULATION, _POSITIVES, MIN_OF_A_TAG = 96, 64, 2  # rows in a batch


@stored("tag-network")
@dataclass(frozen=True)
class TagNetwork(Model):
    network: Network

    def __call__(self, X: Floats) -> Floats:
        return self.network.exact_scores(X)


def fit_tag_network(
    X: Floats,
    folds: list[Targets],
    rng: np.random.Generator,
    risk: Risk | None = None,
    priors: Floats | None = None,
) -> list[TagNetwork]:
    """Without a PU `risk` and its `priors`, a tag's known rows and all rows weigh the same."""
    shares = np.full(folds[0].labels.n_tags, 0.5) if priors is None else priors
    centre, spread = X.mean(axis=0), max(float(np.sqrt(X.var(axis=0).mean())), 1e-6)
    inputs = (X - centre) / np.float32(spread)

    def train(job: tuple[Targets, np.random.Generator]) -> TagNetwork:
        network = _train(inputs, *job, risk or SupervisedRisk(logistic), shares)
        W, b = network.layers(network.theta)[0]  # the scaling is folded into the first layer
        W /= spread
        b -= centre @ W
        return TagNetwork(network)

    return list(threads.each(train, zip(folds, rng.spawn(len(folds)), strict=True)))


def _train(
    X: Floats, fold: Targets, rng: np.random.Generator, risk: Risk, priors: Floats
) -> Network:
    n_tags = fold.labels.n_tags
    config = BackendConfig(n_tags, [_HIDDEN], "adam", _RATE, _PENALTY, averaging=True)
    backend = NumpyBackend.build(X, config, rng, _NOISE)
    backend.network.layers(backend.network.theta)[-1][0][:] = 0
    batches, roles = _batches(fold, rng)
    at = risk.over(roles, priors.astype(np.float32))
    emphasis = (0.5 / (priors * (1 - priors))).astype(np.float32)  # a rare tag has little risk
    for rows in batches:
        backend.step(rows, lambda scores: emphasis * at(scores).gradient)
    return backend.model()


def _batches(fold: Targets, rng: np.random.Generator) -> tuple[Ints, Roles]:
    """Every batch has a few known rows of each tag, and then rows of the whole table."""
    labels, width = fold.labels, max(_POSITIVES // fold.labels.n_tags, MIN_OF_A_TAG)

    def drawn(rows: Mask, weights: Floats, width: int) -> Ints:
        among = np.flatnonzero(rows & fold.allowed if weights @ (rows & fold.allowed) else rows)
        return rng.choice(among, (_STEPS, width), p=weights[among] / weights[among].sum())

    each = (mechanism.as_positives(labels.of(k)) for k, mechanism in enumerate(labels.mechanisms))
    slots = [drawn(own.known, own.weights, width) for own in each]
    slots.append(drawn(np.ones(len(labels), dtype=bool), labels.weights, _POPULATION))
    own_tag = np.eye(labels.n_tags, dtype=np.float32).repeat(width, axis=0)
    positive = np.pad(own_tag, [(0, _POPULATION), (0, 0)])
    population = np.broadcast_to(1 - positive.max(axis=1, keepdims=True), positive.shape)
    return np.hstack(slots), Roles(positive, population, 0 * positive, population)
