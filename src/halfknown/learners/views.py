"""The same rows, in the form that suits each kind of learner."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from halfknown.features.design import Design, Parts
from halfknown.features.schema import Features
from halfknown.learners.bases import Landmarks, Nodes, Ramps
from halfknown.learners.projection import Projection
from halfknown.problem.arrays import Floats, Ints, Matrix

_OBLIQUE = 12  # principal components that let trees cut across the axes
_TOPICS = 100
_TOPIC_LENGTH = 4.0  # so that a text weighs as much as 16 columns of numbers
_DIMENSIONS = 200
_MOST_SPARSE_COLUMNS = 500  # for boosting


@dataclass
class Basis:
    """What the views have learnt from the training rows. Each part is fitted on first use."""

    design: Design
    topics: Projection | None = None
    oblique: Projection | None = None
    geometry: Projection | None = None
    ramps: Ramps | None = None
    kernel: Landmarks | None = None
    nodes: Nodes | None = None
    common: Ints | None = None


@dataclass
class Views:
    """Each view is worked out once, when a learner first asks for it.

    The training rows come in random order, and with a generator.
    """

    basis: Basis
    features: Features
    source: Any = None  # X as the user gave it
    rng: Any = None

    @classmethod
    def learn(cls, features: Features, rng: np.random.Generator, source: Any = None) -> Self:
        """Of the training rows, with a basis of their own."""
        views = cls(Basis(Design.fit(features)), features, source, rng)
        views.parts.check_varied()
        return views

    @cached_property
    def parts(self) -> Parts:
        return self.basis.design.parts(self.features)

    @cached_property
    def design(self) -> Matrix:
        return self.parts.joined()

    @cached_property
    def dense(self) -> Floats:
        """The dense columns, and the main topics of any text or wide sparse matrix."""
        counts = self.parts.counts
        if not counts.shape[1]:
            return self.parts.dense
        self.basis.topics = self.basis.topics or Projection.principal(counts, _TOPICS, self.rng)
        topics = _TOPIC_LENGTH * normalize(self.basis.topics(counts.astype(float)))
        return np.hstack([self.parts.dense, topics], dtype=np.float32)

    @cached_property
    def numbers(self) -> Floats:
        return self.parts.dense[:, : self.parts.n_numbers]

    @cached_property
    def table(self) -> Floats:
        if self.numbers.shape[1] < 2:
            return np.ascontiguousarray(self.dense)
        basis = self.basis
        basis.oblique = basis.oblique or Projection.principal(self.numbers, _OBLIQUE, self.rng)
        table = np.hstack([self.dense, basis.oblique(self.numbers)], dtype=np.float32)
        return np.ascontiguousarray(table)

    @cached_property
    def columns(self) -> Matrix:
        """The dense columns and the commonest sparse ones, for trees that pick among them."""
        thin = self.parts.thin
        if not thin.shape[1]:
            return self.dense
        if self.basis.common is None:
            counts = np.bincount(thin.indices, minlength=thin.shape[1])
            self.basis.common = np.argsort(-counts, kind="stable")[:_MOST_SPARSE_COLUMNS]
        return sparse.hstack([self.dense, thin[:, self.basis.common]], format="csr")

    @cached_property
    def splines(self) -> Matrix:
        self.basis.ramps = self.basis.ramps or Ramps.fit(self.numbers)
        dense = np.hstack([self.parts.dense / 2, self.basis.ramps(self.numbers)])
        thin = self.parts.thin
        return sparse.hstack([dense, thin], format="csr") if thin.shape[1] else dense

    @cached_property
    def geometry(self) -> Floats:
        """Points whose distances mean something.

        Half-way whitening keeps a bundle of correlated columns from drowning the others, without
        raising noise to their level as full whitening does.
        """
        if self.basis.geometry is None:
            axes = Projection.principal(self.dense, _DIMENSIONS, self.rng)
            variances = axes(self.dense).var(axis=0)
            self.basis.geometry = axes.scaled((variances + variances.mean() / 20 + 1e-12) ** -0.25)
        return self.basis.geometry(self.dense)

    @cached_property
    def kernel(self) -> Floats:
        self.basis.kernel = self.basis.kernel or Landmarks.fit(self.geometry)
        return self.basis.kernel(self.geometry)

    @cached_property
    def neighbours(self) -> Matrix:
        self.basis.nodes = self.basis.nodes or Nodes.fit(self.geometry, self.rng)
        return self.basis.nodes(self.geometry)
