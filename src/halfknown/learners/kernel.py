"""Logistic regression on Nystroem's approximation of a Gaussian kernel."""

import numpy as np

from halfknown.learners.lessons import Lesson
from halfknown.learners.linear import Linear, fit_linear
from halfknown.problem.arrays import Floats

_PENALTY = 0.3
_LEAST_EIGENVALUE = 1e-4


def fit_kernel(kernel: Floats, lessons: list[Lesson], rng: np.random.Generator) -> list[Linear]:
    """`kernel` has each row's values against the landmarks, which are the first rows.

    The whitening is folded into the coefficients, which spares every new row a matrix product.
    """
    gram = kernel[: kernel.shape[1]]
    values, vectors = np.linalg.eigh(gram)
    kept = values > _LEAST_EIGENVALUE
    whitening, means = vectors[:, kept] / np.sqrt(values[kept]), gram.mean(axis=0)
    centred = np.subtract(kernel, means, out=np.empty(kernel.shape, np.float32))
    models = fit_linear(centred @ whitening.astype(np.float32), lessons, rng, _PENALTY)
    folded = [(whitening @ model.coefficients, model.intercept) for model in models]
    return [Linear(weights, intercept - means @ weights) for weights, intercept in folded]
