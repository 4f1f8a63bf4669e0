"""A kernel model trained on the convex double-hinge risk."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from halfknown.core.arrays import Floats
from halfknown.core.calibration import Curve
from halfknown.core.errors import check_choice, warn
from halfknown.core.mechanism import Mechanism
from halfknown.core.sampling import Labeling, Sampling
from halfknown.core.settings import check_amount, check_count, generator, is_auto
from halfknown.core.stored import a, number, or_none
from halfknown.count.estimate import Correction
from halfknown.estimators.base import REPORT
from halfknown.estimators.binary import BinaryClassifier
from halfknown.features.design import Design
from halfknown.features.formats import ColumnType
from halfknown.features.schema import Features
from halfknown.learners.kernel.kernels import KERNELS, Expansion, Kernel, Points
from halfknown.learners.kernel.objective import Objective
from halfknown.learners.kernel.search import GridSearch, alphas_to_try, kernels_to_try
from halfknown.learners.kernel.solver import Limits, Solution, solve

MIN_GAIN = 1e-6  # over a constant f; with less, the differences in f are the solver's noise


class KernelPUClassifier(BinaryClassifier):
    """Train a kernel model, much like an SVM, on known positives and unlabeled rows.

    The problem, equation 7 of Sansone (2017), is convex, and is solved exactly. With l the double
    hinge loss, it finds the f(x) = w . phi(x) + b that minimises

        mean_population l(-f) - prior * mean_P f + alpha * |w|^2

    `margin` gives f. The log-odds are a rising linear function of f, fitted on held-out rows, and
    `decision_function`, `predict_proba` and `predict` all follow from them. So `predict` cuts
    where the probability is one half, which need not be where f is zero.

    It assumes that the known positives were selected completely at random from all positives
    (SCAR). If only the obvious ones were found, say, it will count too few positives.

    Parameters
    ----------
    prior : float or "auto", default="auto"
        The positives' share of the population, known ones included. "auto" first estimates it,
        as `estimate_prior` does.
    kernel : {"rbf", "linear"}, default="rbf"
        Either one sees the columns after they are scaled and encoded.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population.
    labeling : {"unknown", "random"}, default="unknown"
        How the known positives were picked. "unknown" allows that the obvious ones were likelier to
        get a label. "random" says that they are a random pick of all positives (SCAR), but for any
        bias that is named. Only then are a bound on the prior and a recall guaranteed.
    alpha : float or "auto", default="auto"
        The weight of the penalty, the paper's lambda. "auto" tries five values on a sample of the
        rows, and keeps the best by a held-out Brier score that needs no negatives.
    gamma : float or "auto", default="auto"
        The RBF kernel is exp(-gamma * |x - z|^2). "auto" tries three values, along with `alpha`.
    tol : float, default=1e-6
        The duality gap at which to stop.
    max_iter : int, default=1_000_000
        The most pairwise updates. Stopping short of `tol` gives a warning.
    cache_size : float, default=200
        The megabytes of kernel values to keep.
    pos_label : optional
        The value of `y` that marks a known positive. Not needed for 1/0, 1/-1 or True/False.
    categorical_features : list of names or positions, or a mask, optional
        Columns to read as categories whatever their type.
    column_types : dict, optional
        From a column's name or position to "number", "date", "category" or "text", in place of
        the type that its cells suggest. It also keeps a column that looks like a row number.
    random_state : int, Generator or RandomState, optional
        Seeds the sample and its folds. With `prior`, `alpha` and `gamma` given, f is not random.

    Attributes
    ----------
    hidden_proba_ : ndarray of shape (n_rows,)
        Each training row's chance of being positive given its label: 1 for a known positive,
        and 0 for a known negative. The model has trained on these rows.
    hidden_positives_, hidden_positives_interval_ : float, and (low, high)
        How many unlabeled rows are expected to be positive, with a 90% interval.
    prior_, prior_interval_ : float, and (low, high)
        The prior with a 90% interval. An estimate assumes that the rows that look most positive
        really all are (the positive subdomain assumption). Both ends of a given prior's interval
        are that prior.
    prior_upper_bound_ : float
        The most that the prior can be, with 95% confidence and without that assumption. With a
        given prior nothing is estimated, and this is only what known negatives leave.
    has_signal_ : bool or None
        Whether the known positives differ from the unlabeled rows by more than chance. None with a
        given prior.
    cutoff_ : Cutoff or None
        What `choose_cutoff` chose since the last fit. `predict` applies it.
    objective_ : float
        The value of the formula above.
    duality_gap_ : float
        No f has an objective lower by more than this.
    n_iter_ : int
        The pairwise updates made.
    alpha_, gamma_ : float
        The settings used. `gamma_` is None for the linear kernel.
    trials_ : list of dict
        Each `gamma` and `alpha` tried, with its held-out `brier` score.
    classes_ : ndarray of shape (2,)
        The two values of `y`, sorted. `predict` gives one of them.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any.

    References
    ----------
    du Plessis, Niu and Sugiyama (2015), "Convex formulation for learning from positive and
    unlabeled data", ICML.

    Sansone, De Natale and Zhou (2016), "Efficient training for positive unlabeled learning",
    arXiv:1608.06807.

    Sansone (2017), "Learning neural networks with few labels", course notes.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import KernelPUClassifier, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = KernelPUClassifier(prior=0.37, random_state=0).fit(X, y)
    >>> model.duality_gap_ <= 1e-6
    True
    >>> bool((model.predict(X) != benign).mean() > 0.9)
    True
    """

    _stored = BinaryClassifier._stored | {
        "_design": a(Design),
        "_model": a(Expansion),
        "_curve": a(Curve),
        "alpha_": number,
        "gamma_": or_none(number),
        "trials_": REPORT,
        "n_iter_": a(int),
        "objective_": number,
        "duality_gap_": number,
    }

    def __init__(
        self,
        prior: float | str = "auto",
        *,
        kernel: str = "rbf",
        sampling: Sampling = "censoring",
        labeling: Labeling = "unknown",
        alpha: float | str = "auto",
        gamma: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 1_000_000,
        cache_size: float = 200,
        pos_label: Any = None,
        categorical_features: Any = None,
        column_types: Mapping[Any, ColumnType] | None = None,
        random_state: Any = None,
    ) -> None:
        self.prior = prior
        self.kernel = kernel
        self.sampling = sampling
        self.labeling = labeling
        self.alpha = alpha
        self.gamma = gamma
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.pos_label = pos_label
        self.categorical_features = categorical_features
        self.column_types = column_types
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, known_negative: Any = None, groups: Any = None) -> Self:
        """Train on known positives and unlabeled rows.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            A frame may hold numbers, dates, categories, text and missing values.
        y : array-like of shape (n_rows,)
            1, True or `pos_label` for a known positive. All other rows are unlabeled.
        known_negative : mask of shape (n_rows,), optional
            Rows that were checked and are not positive.
        groups : array-like of shape (n_rows,), optional
            Rows with the same value, such as one customer's, are not independent. They are held out
            together, and count for less in an interval.

        Returns
        -------
        self
            The fitted model.
        """
        check_choice("kernel", self.kernel, KERNELS)
        alpha, gamma = _given("alpha", self.alpha), _given("gamma", self.gamma)
        limits = Limits(
            check_amount("tol", self.tol, zero=False),
            check_count("max_iter", self.max_iter),
            check_amount("cache_size", self.cache_size),
        )
        features, labels = self._learn_data(X, y, known_negative, None, groups)
        self._settle_prior(
            features, labels, Correction(self.labeling, Mechanism(sampling=self.sampling))
        )
        self._design, matrix = Design.learn(features)
        points, population, prior = Points.from_matrix(matrix), self._population, self.prior_

        if self.kernel == "linear":
            kernels = [Kernel(None)]
        else:
            kernels = [Kernel(gamma)] if gamma else kernels_to_try(points)
        alphas = [alpha] if alpha else alphas_to_try(kernels[0], points, prior)
        rng = generator(self.random_state)
        search = GridSearch(points, labels, population, prior, limits.megabytes, rng)
        trials = list(search.trials(kernels, alphas))
        best = min(trials, key=lambda trial: trial.brier)
        self.alpha_, self.gamma_ = best.alpha, best.kernel.gamma
        self.trials_ = [
            {"gamma": trial.kernel.gamma, "alpha": trial.alpha, "brier": trial.brier}
            for trial in trials
        ]

        objective = Objective.from_labels(labels, population, prior, best.alpha)
        solution = solve(best.kernel, points, objective, limits)
        self._keep(solution, limits)
        if solution.objective - solution.gap > objective.constant_model_value - MIN_GAIN:
            warn(
                "constant_scores",
                "The best f is a constant, so every row gets the same probability; "
                "use the RBF kernel with a lower alpha, or PUClassifier.",
            )
            best = replace(best, curve=Curve.straight(0.0))
        unlabeled_f = solution.fitted[labels.unlabeled]
        self._curve = best.curve_for(population.unlabeled_prior(prior), unlabeled_f)
        held_out = np.zeros(len(labels), dtype=bool)
        self._set_hidden(self._curve.log_odds(solution.fitted), labels, held_out)
        return self

    def margin(self, X: Any) -> Floats:
        """Compute each row's f, the model's output before calibration.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        ndarray of shape (n_rows,)
            Higher for positives, whichever of `classes_` they are.
        """
        return self._margin(self._read_features(X))

    def _margin(self, features: Features) -> Floats:
        return self._model(Points.from_matrix(self._design.transform(features)))

    def _scores(self, features: Features, X: Any) -> Floats:
        return self._curve.log_odds(self._margin(features)) + self._label_log_odds

    def _keep(self, solution: Solution, limits: Limits) -> None:
        self._model, self.n_iter_ = solution.model, solution.steps
        self.objective_, self.duality_gap_ = solution.objective, solution.gap
        if solution.gap > limits.gap:
            spent = solution.steps >= limits.steps
            cause, cure = ("at max_iter", "max_iter") if spent else ("by rounding error", "tol")
            warn(
                "not_converged",
                f"The solver was stopped {cause}, with a duality gap of {solution.gap:.3g} where "
                f"tol is {limits.gap:g}, so the model is not quite the best; raise {cure} or "
                "alpha.",
            )


def _given(setting: str, value: Any) -> float | None:
    return None if is_auto(value) else check_amount(setting, value, zero=False)
